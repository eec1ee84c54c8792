"""Merges calls that arrive together into one round trip, with no timer."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from payments.errors import Unavailable, Unconfirmed

Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST_BATCH = 256
_LONGEST_QUEUE = 8_192
# With two, the next batch is gathered and sent while the database works on this one.
_LANES = 2
# From this size, two backends at once save more than a second round trip costs.
_WORTH_SHARING = 48


class Batcher(Generic[Item, Result]):
    """`run` returns one result per item, in order, and is all or nothing."""

    def __init__(self, run: Callable[[list[Item]], Awaitable[Sequence[Result]]]) -> None:
        self._run = run
        self._queue: deque[tuple[Item, asyncio.Future[Result]]] = deque()
        self._lanes: set[asyncio.Task[None]] = set()
        self._busy_lanes = 0
        self._lane_starting = False

    def __call__(self, item: Item) -> asyncio.Future[Result]:
        if len(self._queue) >= _LONGEST_QUEUE:
            raise Unavailable("overloaded", "Too much work is queued; nothing changed.")
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.append((item, future))
        self._start_lane()
        return future

    def _start_lane(self) -> None:
        if not self._lane_starting and self._busy_lanes < _LANES:
            self._lane_starting = True
            self._busy_lanes += 1
            lane = asyncio.create_task(self._drain())
            self._lanes.add(lane)
            lane.add_done_callback(self._lanes.discard)

    async def _drain(self) -> None:
        self._lane_starting = False
        try:
            while size := len(self._queue):
                if size >= _WORTH_SHARING and self._busy_lanes < _LANES:
                    size //= 2
                    self._start_lane()
                taken = (self._queue.popleft() for _ in range(min(size, _LARGEST_BATCH)))
                # A caller who has given up is not acted for.
                if batch := [entry for entry in taken if not entry[1].done()]:
                    await self._send(batch)
        finally:
            self._busy_lanes -= 1

    async def _send(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            results = await self._run([item for item, _ in batch])
        except Exception as error:
            if len(batch) > 1 and _may_be_one_items_fault(error):
                await asyncio.gather(*(self._send([e]) for e in batch if not e[1].done()))
                return
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                if not future.done():
                    future.set_result(result)


def _may_be_one_items_fault(error: Exception) -> bool:
    """The batch rolled back, say on one locked row, so its items may be tried alone."""
    if isinstance(error, Unavailable):
        return error.code == "database_busy"
    return not isinstance(error, Unconfirmed)
