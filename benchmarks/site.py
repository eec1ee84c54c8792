"""A filled database with default, durable settings, and gateway processes on it."""

import asyncio
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import books
from benchmarks.measuring import WrongAnswer
from config.settings import exact_settings
from gateway.cli.embedded import Embedded, embedded_servers
from gateway.cli.redis import connect_redis
from gateway.cli.sandbox import merged, sandbox_settings, write_settings
from payments.core import Core, open_core
from payments.database import Database
from payments.migrations import migrate
from payments.verify import verify
from simulators.ports import reserved_port
from simulators.server import loopback_socket, run_world
from simulators.world import World

_START_TIMEOUT_S = 60


@dataclass(frozen=True)
class Server:
    port: int
    pid: int


@asynccontextmanager
async def serving(
    command: Sequence[str | Path], port: int, *, cpu: int | None = None, **options: Any
) -> AsyncIterator[Server]:
    pinned = [] if cpu is None else ["taskset", "--cpu-list", str(cpu)]
    with subprocess.Popen([*pinned, *command], stdout=subprocess.DEVNULL, **options) as process:
        try:
            async with asyncio.timeout(_START_TIMEOUT_S):
                while not await _listens(port):
                    if process.poll() is not None:
                        raise WrongAnswer(f"{command[0]} did not start")
                    await asyncio.sleep(0.02)
            yield Server(port, process.pid)
        finally:
            process.terminate()
            await asyncio.to_thread(process.wait)


async def _listens(port: int) -> bool:
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"GET /healthz HTTP/1.1\r\nHost: bench\r\nConnection: close\r\n\r\n")
        answered = bool(await reader.read())
    except OSError:
        return False
    writer.close()
    return answered


@dataclass
class Site:
    size: books.Size
    servers: Embedded
    world: World
    port: int
    values: dict[str, Any]
    core: Core
    # With no statement timeout, for setting up.
    db: Database
    directory: Path
    pick: random.Random = field(default_factory=lambda: random.Random(2))

    @property
    def config(self) -> Path:
        return self.directory / "dialpay.toml"

    @asynccontextmanager
    async def gateway(
        self, *flags: str, cpu: int | None = None, **changes: Any
    ) -> AsyncIterator[Server]:
        write_settings(self.config, merged(self.values, changes))
        command = [sys.executable, "-m", "gateway.cli", "serve", "--config", str(self.config)]
        environment = os.environ | {"DIALPAY_LOG_LEVEL": "info"}
        with (self.directory / "gateway.log").open("ab") as log:
            async with serving(
                [*command, *flags], self.port, cpu=cpu, env=environment, stderr=log
            ) as server:
                yield server

    async def pending(self, count: int, *, one_merchant: bool) -> list[tuple[int, str]]:
        """Fresh requests, as (payer's number, request id), in random order."""
        payers = self.pick.sample(range(self.size.payers), count)
        payees = [
            0 if one_merchant else self.pick.randrange(1, self.size.merchants) for _ in payers
        ]
        await self.db.pool.execute("TRUNCATE outbox")
        made = list(zip(payers, await books.add_pending(self.db, payers, payees), strict=True))
        self.pick.shuffle(made)
        return made

    async def verify(self) -> None:
        if breaches := [finding async for finding in verify(self.db) if finding.breaches]:
            raise WrongAnswer(breaches)


@asynccontextmanager
async def fresh_site(directory: Path, size: books.Size) -> AsyncIterator[Site]:
    """A copy of a database that is filled once, so that no row inherits another's payments."""
    filled = directory / str(size.payers)
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        copy = Path(scratch, "site")
        if not filled.exists():
            async with _open_site(copy, size) as site:
                await books.fill(site.core, site.db, size)
            copy.rename(filled)
        shutil.copytree(filled, copy)
        os.sync()  # Or the copy would be written out during the first rounds.
        async with _open_site(copy, size) as site:
            yield site


@asynccontextmanager
async def _open_site(directory: Path, size: books.Size) -> AsyncIterator[Site]:
    async with AsyncExitStack() as cleanup:
        enter = cleanup.enter_async_context
        servers = cleanup.enter_context(embedded_servers(directory))
        url, port = servers.database_url(), reserved_port()
        await migrate(url)
        world = await enter(
            run_world(loopback_socket(), f"http://127.0.0.1:{port}", directory / "world")
        )
        values = sandbox_settings(world, url, servers.redis_url)
        settings = exact_settings(values)
        core = await enter(open_core(settings, await enter(connect_redis(settings))))
        db = await Database.connect(url, 2, statement_timeout_s=None)
        cleanup.push_async_callback(db.close)
        yield Site(size, servers, world, port, values, core, db, directory)
