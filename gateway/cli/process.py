"""One gateway process: its connections, and the parts in gateway/cli/parts attached to them."""

import asyncio
import pkgutil
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, cast

from aiohttp import web
from redis.asyncio import Redis

from config.settings import Settings
from gateway.cli import parts
from gateway.cli.redis import connect_redis
from gateway.edge.accepting import accepting
from gateway.edge.health import Health
from gateway.edge.jobs import Job, running
from gateway.edge.shortcuts import take_shortcuts
from gateway.notify.ussd import Prompter
from payments.core import Core, open_core


@dataclass
class Process:
    """Each part's `async def attach(process)` adds routes, jobs and clean-up to this."""

    settings: Settings
    core: Core
    redis: Redis
    # Unwound after HTTP has drained and the jobs have stopped.
    cleanup: AsyncExitStack
    serves: bool
    works: bool
    app: web.Application = field(default_factory=web.Application)
    # Run only if `works`, once every part is attached.
    jobs: list[Job] = field(default_factory=list)
    # Each waits, for the seconds given, on what its job has under way. They run before any
    # clean-up, since one part's sends use another's connections.
    drains: list[Callable[[float], Awaitable[None]]] = field(default_factory=list)
    # Pushes USSD prompts. Set by the ussd part, so other parts read it only once running.
    prompter: Prompter | None = None


@asynccontextmanager
async def run_process(
    settings: Settings,
    listener: socket.socket,
    *,
    serves: bool = True,
    works: bool = True,
    metrics_listener: socket.socket | None = None,
) -> AsyncIterator[Process]:
    """A process that does not serve still answers health checks and metrics."""
    async with AsyncExitStack() as cleanup:
        redis = await cleanup.enter_async_context(connect_redis(settings))
        core = await cleanup.enter_async_context(open_core(settings, redis))
        process = Process(settings, core, redis, cleanup, serves, works)
        for module in pkgutil.iter_modules(parts.__path__):
            await import_module(f"{parts.__name__}.{module.name}").attach(process)
        app = process.app if serves else web.Application()
        health, sites = Health(core, redis), {listener: app}
        # On a shared port each scrape would reach another process, and counters would jump about.
        shared = listener.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT)
        health.mount(app, with_metrics=not (shared or metrics_listener))
        if metrics_listener:
            sites[metrics_listener] = web.Application()
            health.mount(sites[metrics_listener], with_metrics=True)
        grace_s = settings.http.shutdown_grace_s
        cleanup.push_async_callback(lambda: asyncio.gather(*(d(grace_s) for d in process.drains)))
        if works:
            await cleanup.enter_async_context(
                running(process.jobs, settings.session_database_url, grace_s)
            )
        for bound, site in sites.items():
            # No access log: USSD and callback URLs hold secrets.
            runner = web.AppRunner(site, access_log=None, shutdown_timeout=grace_s)
            await runner.setup()
            cleanup.push_async_callback(runner.cleanup)
            server = cast(web.Server, runner.server)
            take_shortcuts(server, site)
            await cleanup.enter_async_context(accepting(bound, server))
        yield process


def stop_signal() -> Callable[[], Any]:
    """Catch SIGTERM and Ctrl-C from now on; await the result's call to wait for one."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop.wait
