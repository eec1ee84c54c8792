"""A minimal HTTP/1.1 client, so that making load costs far less than answering it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from benchmarks.measuring import WrongAnswer


class _Connection(asyncio.Protocol):
    transport: Any
    answer: asyncio.Future[tuple[bytes, bytes]]
    received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, found, body = self.received.partition(b"\r\n\r\n")
        if found and len(body) >= int(head.partition(b"ength: ")[2].split(b"\r", 1)[0] or 0):
            self.received = b""
            self.answer.set_result((head, body))

    def connection_lost(self, error: Exception | None) -> None:
        if hasattr(self, "answer") and not self.answer.done():
            self.answer.set_exception(WrongAnswer("the connection was closed"))


class Wire:
    """Opens another connection whenever all are busy."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._loop = asyncio.get_running_loop()
        self.idle: list[_Connection] = []

    async def connect(self) -> _Connection:
        return (await self._loop.create_connection(_Connection, "127.0.0.1", self._port))[1]

    async def exchange(
        self, method: str, path: str, headers: str, body: str
    ) -> tuple[bytes, bytes]:
        """`headers` is whole lines. Returns the answer's head and body."""
        connection = self.idle.pop() if self.idle else await self.connect()
        connection.answer = self._loop.create_future()
        connection.transport.write(
            f"{method} {path} HTTP/1.1\r\nHost: bench\r\n{headers}"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        answer = await connection.answer
        self.idle.append(connection)
        return answer

    async def call(self, method: str, path: str, headers: str, body: str, expect: bytes) -> bytes:
        """The answer must be a 2xx whose body holds `expect`."""
        head, answer = await self.exchange(method, path, headers, body)
        if head[9:10] != b"2" or expect not in answer:
            raise WrongAnswer(f"{method} {path}: no {expect!r} in {head[:12]!r} {answer[:300]!r}")
        return answer


@asynccontextmanager
async def connected(port: int, count: int) -> AsyncIterator[Wire]:
    wire = Wire(port)
    try:
        wire.idle = [await wire.connect() for _ in range(count)]
        yield wire
    finally:
        for connection in wire.idle:
            connection.transport.close()


def bearer(token: str) -> str:
    return f"Authorization: Bearer {token}\r\nContent-Type: application/json\r\n"
