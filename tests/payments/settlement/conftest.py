from functools import partial

import pytest

from tests.support.providers import set_scene


@pytest.fixture
def stage(start, world):
    """`await stage("mpesa", ...)` starts a gateway with a merchant whom that provider serves."""
    return partial(set_scene, start, world)
