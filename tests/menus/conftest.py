import pytest

from menus.service import build_dialogues
from tests.support.dialling import Call


@pytest.fixture
def dial():
    """`await dial(stack, msisdn)` gives a Call on its first screen, served by the real flows."""

    async def dial(stack, msisdn, code="*384*1#", **options):
        dialogues = build_dialogues(stack.core.settings, stack.process.redis, stack.core)
        call = Call(dialogues, msisdn, **options)
        await call.dial(code)
        return call

    return dial
