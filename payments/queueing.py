"""A share of the connection pool for work that can wait."""

import asyncio
from contextvars import ContextVar
from time import monotonic

from payments.database import Connection, Database
from payments.errors import Unavailable

_LONGEST_WAIT_S = 3
# Each call is a task, and so has its own.
_has_queued = ContextVar("has_queued", default=False)


class QueuedDatabase(Database):
    """Holds at most half of the pool, so however many queue here, dialogues and workers do not."""

    def __init__(self, shared: Database) -> None:
        super().__init__(shared.pool)
        self._places = asyncio.Semaphore(max(shared.pool.get_max_size() // 2, 1))
        self._door = asyncio.Lock()
        self._waiting_since: dict[object, float] = {}

    @property
    def longest_wait_s(self) -> float:
        return next((monotonic() - since for since in self._waiting_since.values()), 0.0)

    async def _acquire(self) -> Connection:
        self._waiting_since[waiter := object()] = monotonic()
        try:
            async with asyncio.timeout(_LONGEST_WAIT_S):
                await self._take_a_place()
        except TimeoutError:
            raise Unavailable("overloaded", "The database is busy; nothing changed.") from None
        finally:
            del self._waiting_since[waiter]
        try:
            return await super()._acquire()
        except BaseException:
            self._places.release()
            raise

    async def _take_a_place(self) -> None:
        """New calls come in one at a time, so a call of ten queries waits out just one queue."""
        if _has_queued.get():
            await self._places.acquire()
            return
        async with self._door:
            await self._places.acquire()
        _has_queued.set(True)

    async def _release(self, connection: Connection) -> None:
        try:
            await super()._release(connection)
        finally:
            self._places.release()
