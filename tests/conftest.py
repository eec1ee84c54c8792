import asyncio
import tempfile
import uuid
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp
import asyncpg
import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from config.settings import exact_settings
from gateway.cli.embedded import embedded_servers
from gateway.cli.process import run_process
from gateway.cli.sandbox import merged, sandbox_settings
from payments.migrations import migrate
from simulators.server import loopback_socket, run_world, url_of
from tests.support.stack import Stack

pytest_plugins = ["tests.support.browser"]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
hypothesis_settings.load_profile("seeded")


async def administer(servers, statement):
    connection = await asyncpg.connect(servers.database_url())
    await connection.execute(statement)
    await connection.close()


@pytest.fixture(scope="session")
def servers():
    with (
        tempfile.TemporaryDirectory(prefix="dialpay-tests-") as directory,
        embedded_servers(Path(directory), durable=False) as running,
    ):
        yield running


@pytest.fixture(scope="session")
def template(servers):
    async def build():
        await administer(servers, "CREATE DATABASE migrated")
        await migrate(servers.database_url("migrated"))

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(build())
    return "migrated"


@pytest.fixture
async def database_url(servers, template):
    """A migrated, empty database."""
    name = f"test_{uuid.uuid4().hex}"
    await administer(servers, f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
    await migrate(servers.database_url(name))  # A copy does not inherit the role's settings.
    yield servers.database_url(name)
    await administer(servers, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def gateway_socket():
    with loopback_socket() as listener:
        yield listener


@pytest.fixture
async def world(tmp_path, gateway_socket):
    async with run_world(loopback_socket(), url_of(gateway_socket), tmp_path / "world") as running:
        yield running


@pytest.fixture
async def start(servers, database_url, world, gateway_socket, tmp_path):
    """`await start(works=False, limits={...})` gives a Stack with these settings changed.

    The books are audited when the test ends, unless `audited` is false.
    """
    async with AsyncExitStack() as cleanup:

        async def audit(stack):
            assert await stack.breaches() == []

        async def start(works=True, audited=True, **changes):
            values = sandbox_settings(world, database_url, servers.redis_url)
            values = merged(merged(values, {"http": {"shutdown_grace_s": 0.5}}), changes)
            process = await cleanup.enter_async_context(
                run_process(exact_settings(values), gateway_socket, works=works)
            )
            await process.redis.flushall()
            http = await cleanup.enter_async_context(aiohttp.ClientSession())
            stack = Stack(process.core, world, values, http, tmp_path, cleanup, process)
            if audited:
                cleanup.push_async_callback(audit, stack)
            return stack

        yield start


@pytest.fixture
async def stack(start):
    """A gateway in this process, with its workers and default settings."""
    return await start()
