"""The wires between the parts: a load balancer, and a link to PostgreSQL that gets cut."""

import asyncio
import itertools
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, cast, get_args

Cut = Literal[
    "connection cut before a commit",
    "connection cut after a commit",
    "connection cut, commit arriving late",
]
CUTS: tuple[Cut, ...] = get_args(Cut)

_LATE_S = 0.4
# Statements that commit money or a step towards it.
_COMMITS = re.compile(
    rb"\b(transition|claim_key|begin_send|attempt_succeeded|attempt_failed|put_back)\(|COMMIT"
)


class _End(asyncio.Protocol):
    """One of two connections that pass their bytes to each other."""

    transport: asyncio.Transport
    other: "_End"

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.other.write(data)

    def write(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.other.transport.close()


class _Caller(_End):
    """Keeps what the caller sends until the far end is connected."""

    def __init__(self, connect: Callable[[_End], Awaitable[object]]) -> None:
        self._connect = connect
        self._early: list[bytes] | None = []
        self.other = _End()
        self.other.other = self

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._joining = asyncio.create_task(self._join())

    async def _join(self) -> None:
        try:
            await self._connect(self.other)
        except OSError:
            self.transport.close()
            return
        self.other.write(b"".join(self._early or ()))
        self._early = None
        if self.transport.is_closing():
            self.other.transport.close()

    def data_received(self, data: bytes) -> None:
        if self._early is None:
            self.other.write(data)
        else:
            self._early.append(data)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._early is None:
            super().connection_lost(exc)


def balancer(ports: Sequence[int]) -> Callable[[], asyncio.Protocol]:
    """Each connection goes to the next gateway that accepts it."""
    turns = itertools.cycle(ports)

    async def connect(end: _End) -> None:
        for _ in ports:
            with suppress(OSError):
                loop = asyncio.get_running_loop()
                await loop.create_connection(lambda: end, "127.0.0.1", next(turns))
                return
        raise ConnectionRefusedError

    return lambda: _Caller(connect)


class DatabaseLink:
    """One gateway's way to PostgreSQL. It draws from `cuts` at each commit that it carries."""

    def __init__(self, server: Path, cuts: Iterator[Cut | None], counts: Counter[str]) -> None:
        self._server = server
        self._cuts = cuts
        self._counts = counts
        self.cutting = False
        self.committing = asyncio.Event()

    def __call__(self) -> asyncio.Protocol:
        return _Session(self)

    async def connect(self, end: _End) -> None:
        await asyncio.get_running_loop().create_unix_connection(lambda: end, str(self._server))

    def draw(self) -> Cut | None:
        self.committing.set()
        cut = next(self._cuts) if self.cutting else None
        if cut:
            self._counts[cut] += 1
        return cut


class _Session(_Caller):
    def __init__(self, link: DatabaseLink) -> None:
        super().__init__(link.connect)
        self._link = link
        self._committing_statements: set[bytes] = set()
        self._cut: Cut | None = None

    def data_received(self, data: bytes) -> None:
        if self._cut is None and self._commits(data):
            self._cut = self._link.draw()
        if self._cut in (None, "connection cut after a commit"):
            super().data_received(data)
            return
        self.transport.abort()
        if self._cut == "connection cut, commit arriving late":
            asyncio.get_running_loop().call_later(_LATE_S, self._deliver_late, data)

    def write(self, data: bytes) -> None:
        if self._cut is None:
            super().write(data)
        else:
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._cut != "connection cut, commit arriving late":
            super().connection_lost(exc)

    def _deliver_late(self, data: bytes) -> None:
        self.other.write(data)
        self.other.transport.close()

    def _commits(self, data: bytes) -> bool:
        """The driver sends each Parse, Bind or Query at the start of a write of its own."""
        kind, body = data[:1], data[5:]
        if kind == b"P" and _COMMITS.search(body):
            self._committing_statements.add(body.partition(b"\0")[0])
        elif kind == b"B":
            return body[1:].partition(b"\0")[0] in self._committing_statements
        return kind == b"Q" and body.startswith(b"COMMIT")
