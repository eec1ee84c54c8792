"""The gateways and their servers, and the blows that they are dealt."""

import asyncio
import itertools
import random
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from simulators.chaos.plan import GATEWAYS, Blow, Plan
from simulators.chaos.record import Record
from simulators.chaos.relays import CUTS, DatabaseLink, balancer
from simulators.chaos.rig import Rig, Server
from simulators.chaos.workload import dealt
from simulators.ports import reserved_socket

WRONG_CLOCK = "gateway started with a wrong clock"
# Longer than a worker's lease, so that the sleeper wakes to find its work taken over.
_PAUSE_S = 2.5
_DOWN_S = 0.5
# A new connection costs as much as many payments, so a long run eases off.
_COMMITS_PER_CUT = (40, 150)
_EARLY_COMMITS = 3_000
_FIRST_LINK_PORT = 6001


@dataclass
class Gateway:
    name: str
    port: int
    server: Server
    link: DatabaseLink
    log: Path


class Cluster:
    def __init__(self, rig: Rig, gateways: list[Gateway], record: Record) -> None:
        self.gateways = gateways
        self._rig = rig
        self._record = record

    def cut_connections(self, cutting: bool) -> None:
        for gateway in self.gateways:
            gateway.link.cutting = cutting

    async def start(self, gateway: Gateway) -> None:
        # A gateway that is cut off while it checks the schema exits, as it should.
        cutting, gateway.link.cutting = gateway.link.cutting, False
        await asyncio.to_thread(gateway.server.start)
        gateway.link.cutting = cutting
        if gateway is self.gateways[-1]:
            self._record.fault(WRONG_CLOCK, f"({gateway.name})")

    async def strike(self, blow: Blow, target: int) -> None:
        """Returns once all is running again."""
        gateway, rig = self.gateways[target], self._rig
        self.notice_deaths()
        # It lands while a commit is on the wire, where it can do the most harm.
        gateway.link.committing.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(gateway.link.committing.wait(), 1)
        on_servers = blow in ("PostgreSQL crashed", "Redis killed")
        self._record.fault(blow, "" if on_servers else f"({gateway.name})")
        if on_servers:
            server = rig.postgres if blow == "PostgreSQL crashed" else rig.valkey
            await _kill(server)
            await asyncio.sleep(_DOWN_S)
            await asyncio.to_thread(server.start)
        elif blow == "gateway paused":
            _process(gateway.server).suspend()
            await asyncio.sleep(_PAUSE_S)
            _process(gateway.server).resume()
        else:
            await (_kill(gateway.server) if blow == "gateway killed" else self._drain(gateway))
            await self.start(gateway)

    def notice_deaths(self) -> None:
        for gateway in self.gateways:
            if (process := gateway.server.process) and process.poll() is not None:
                raise ChildProcessError(f"{gateway.name} exited by itself; see {gateway.log}")

    async def _drain(self, gateway: Gateway) -> None:
        process = gateway.server.process
        await asyncio.to_thread(gateway.server.stop, signal.SIGTERM)
        if process and process.returncode:
            stall = f"{gateway.name} was asked to stop, and ended with {process.returncode}"
            self._record.stalls.append((None, stall))


def _process(server: Server) -> psutil.Process:
    if server.process is None:
        raise ChildProcessError("A server that should be running is not.")
    return psutil.Process(server.process.pid)


async def _kill(server: Server) -> None:
    """With its children: PostgreSQL's would otherwise finish what they were doing."""
    parent = _process(server)
    parent.suspend()
    family = [*parent.children(), parent]
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    await asyncio.to_thread(server.stop, signal.SIGKILL)
    # PostgreSQL will not start while any of them still holds its shared memory.
    for process in family:
        with suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                await asyncio.sleep(0.01)


@asynccontextmanager
async def run_cluster(
    rig: Rig, plan: Plan, front: socket.socket, record: Record
) -> AsyncIterator[Cluster]:
    """`front` is the address that networks and providers know the gateways by."""
    loop = asyncio.get_running_loop()
    dice = random.Random(f"cuts {plan.seed}")
    early, later = (dealt([*CUTS, *[None] * n * len(CUTS)], dice) for n in _COMMITS_PER_CUT)
    cuts = itertools.chain(itertools.islice(early, _EARLY_COMMITS), later)
    wrong_clock = ["simulators.chaos.wrong_clock", str(plan.clock_ahead_s)]
    async with AsyncExitStack() as cleanup:
        gateways = []
        for number in range(GATEWAYS):
            link = DatabaseLink(rig.socket_dir / ".s.PGSQL.5432", cuts, record.faults)
            link_port = _FIRST_LINK_PORT + number
            path = rig.socket_dir / f".s.PGSQL.{link_port}"
            cleanup.callback((await loop.create_unix_server(link, str(path))).close)
            reserved = cleanup.enter_context(reserved_socket())
            name, log = f"gateway {number + 1}", rig.directory / f"gateway-{number + 1}.log"
            wrapper = wrong_clock if number == GATEWAYS - 1 else []
            server = rig.gateway(reserved, link_port, wrapper, log)
            gateways.append(Gateway(name, reserved.getsockname()[1], server, link, log))
        ports = [gateway.port for gateway in gateways]
        cleanup.callback((await loop.create_server(balancer(ports), sock=front)).close)
        cluster = Cluster(rig, gateways, record)
        await asyncio.gather(*map(cluster.start, gateways))
        yield cluster
