"""Dialogues in Redis, written by compare-and-set. Calls made together share one round trip."""

import asyncio
from collections import OrderedDict

from redis.asyncio import Redis

ABSENT = b""
_ANYTHING = b"*"
_MOST_PER_BATCH = 256
_MOST_GUESSES = 10_000
_ROUND_TRIP_TIMEOUT_S = 10

# Finding the new value already there is a success: the client may resend after a lost reply.
_SWAP_EACH = """
local results = {}
for i, key in ipairs(KEYS) do
    local expected, new = ARGV[2 * i], ARGV[2 * i + 1]
    local held = redis.call('GET', key) or ''
    if held == new then
        results[i] = 1
    elseif held == expected or expected == '*' then
        if new == '' then redis.call('DEL', key) else redis.call('SET', key, new, 'EX', ARGV[1]) end
        results[i] = 1
    else
        results[i] = held
    end
end
return results
"""

_Swap = tuple[str, bytes, bytes, asyncio.Future[bytes | None]]


class StoreDown(Exception):
    """Redis did not answer. The write may or may not have happened."""


class Store:
    def __init__(self, redis: Redis, lifetime_s: int) -> None:
        self._swap_each = redis.register_script(_SWAP_EACH)
        self._lifetime_s = lifetime_s
        self._waiting: list[_Swap] = []
        self._sender: asyncio.Task[None] | None = None
        self._guesses: OrderedDict[str, bytes] = OrderedDict()

    def swap(self, key: str, expected: bytes, new: bytes) -> asyncio.Future[bytes | None]:
        """Replace `expected` by `new` and give None, or give what is held instead."""
        if self._sender is None:
            self._sender = asyncio.create_task(self._send_waiting())
        # Asking asyncio for the running loop costs a system call.
        result: asyncio.Future[bytes | None] = self._sender.get_loop().create_future()
        self._waiting.append((key, expected, new, result))
        return result

    async def read(self, key: str) -> bytes:
        return await self.swap(key, ABSENT, ABSENT) or ABSENT

    async def write(self, key: str, new: bytes) -> None:
        await self.swap(key, _ANYTHING, new)

    def note(self, key: str, held: bytes) -> None:
        """Keep a guess at what `key` holds. It saves a read, and `swap` exposes a stale one."""
        self._guesses[key] = held
        if len(self._guesses) > _MOST_GUESSES:
            self._guesses.popitem(last=False)

    def forget(self, key: str) -> None:
        self._guesses.pop(key, None)

    def guess(self, key: str) -> bytes:
        return self._guesses.get(key, ABSENT)

    async def _send_waiting(self) -> None:
        try:
            while self._waiting:
                batch = self._waiting[:_MOST_PER_BATCH]
                del self._waiting[:_MOST_PER_BATCH]
                await self._send([swap for swap in batch if not swap[3].cancelled()])
        finally:
            self._sender = None

    async def _send(self, batch: list[_Swap]) -> None:
        values: list[int | bytes] = [self._lifetime_s]
        for swap in batch:
            values += swap[1:3]
        try:
            async with asyncio.timeout(_ROUND_TRIP_TIMEOUT_S):
                answers = await self._swap_each([swap[0] for swap in batch], values)
        except Exception as error:  # Whatever went wrong, no caller may be left waiting.
            for *_, result in batch:
                if not result.done():
                    result.set_exception(StoreDown(type(error).__name__))
            return
        for swap, answer in zip(batch, answers, strict=True):
            if not swap[3].done():
                swap[3].set_result(None if answer == 1 else answer)
