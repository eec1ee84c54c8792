import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from gateway.cli.embedded import embedded_servers
from simulators.server import loopback_socket, run_world

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def servers():
    with (
        tempfile.TemporaryDirectory(prefix="dialpay-tests-") as directory,
        embedded_servers(Path(directory), durable=False) as running,
    ):
        yield running


@pytest.fixture
def gateway_socket():
    with loopback_socket() as listener:
        yield listener


@pytest.fixture
async def world(tmp_path, gateway_socket):
    gateway_url = f"http://127.0.0.1:{gateway_socket.getsockname()[1]}"
    async with run_world(loopback_socket(), gateway_url, tmp_path / "world") as running:
        yield running
