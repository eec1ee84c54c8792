"""Runs every simulated service on one loopback socket."""

import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from aiohttp import ClientSession, ClientTimeout, web

from simulators import authenticator, messaging, page, providers, ussd
from simulators.world import World


def loopback_socket(port: int = 0) -> socket.socket:
    return socket.create_server(("127.0.0.1", port), backlog=1024)


def url_of(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


@asynccontextmanager
async def run_world(
    listener: socket.socket, gateway_url: str, state_dir: Path
) -> AsyncIterator[World]:
    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    async with AsyncExitStack() as cleanup:
        client = await cleanup.enter_async_context(ClientSession(timeout=ClientTimeout(total=15)))
        world = World(url_of(listener), gateway_url, state_dir, client, cleanup)
        world.app.router.add_get("/phones/{msisdn}/messages", world.inbox.list_messages)
        for service in (ussd, providers, messaging, authenticator, page):
            await service.install(world)
        runner = web.AppRunner(world.app, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        cleanup.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listener).start()
        yield world
