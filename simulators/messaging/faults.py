"""Lets a test or a fault run spoil a service's next answers."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Faults:
    # One per coming call: an HTTP status and its headers.
    next: deque[tuple[int, dict[str, str]]] = field(default_factory=deque)
    # While this is clear, calls hang.
    answering: asyncio.Event = field(default_factory=asyncio.Event)
    calls: int = 0

    def __post_init__(self) -> None:
        self.answering.set()

    async def strike(self) -> web.Response | None:
        self.calls += 1
        await self.answering.wait()
        if not self.next:
            return None
        status, headers = self.next.popleft()
        return web.json_response({}, status=status, headers=headers)
