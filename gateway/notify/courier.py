"""Leases deliveries and sends them, each lane at its own pace.

One round trip reports every send that has finished and refills every lane, so the busier the
courier is, the fewer round trips a message costs. Delivery is at least once.
"""

import asyncio
import random
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic

import aiohttp
import prometheus_client
import structlog

from gateway.notify.guarded import NotAllowed
from gateway.notify.lanes import Lane, Verdict
from payments import deliveries
from payments.database import Database
from payments.deliveries import Delivery, Result, Want
from payments.errors import Refusal

log = structlog.get_logger(__name__)
_TRIES = prometheus_client.Counter(
    "dialpay_deliveries", "Tries at sending a message", ["lane", "outcome"]
)
_WAITS = prometheus_client.Histogram(
    "dialpay_delivery_seconds",
    "From being queued to being accepted",
    ["lane"],
    buckets=(0.1, 1, 10, 120, 3_600),
)
# Time to report a send that took its whole timeout.
_LEASE_MARGIN_S = 5


class Courier:
    def __init__(self, db: Database, lanes: Sequence[Lane], timeout_s: float) -> None:
        self._db = db
        self._lanes = {lane.name: lane for lane in lanes}
        self._timeout_s = timeout_s
        self._busy: dict[str, Counter[str]] = {name: Counter() for name in self._lanes}
        self._last_served = dict.fromkeys(self._lanes, "")
        self._results: list[Result] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._turn = asyncio.Lock()
        self._turn_awaited = False
        self._closing = False

    async def run_once(self) -> bool:
        """Starts sends and does not wait for them. Each asks for more when it ends."""
        if self._turn_awaited:
            return False
        self._turn_awaited = True
        async with self._turn:
            await asyncio.sleep(0)  # Sends that end in this loop turn share the round trip.
            self._turn_awaited = False
            await self._exchange()
        return False

    async def close(self, grace_s: float) -> None:
        """Sends that outlast the grace are handed back, for another process to try at once."""
        self._closing = True
        with suppress(TimeoutError):
            async with asyncio.timeout(grace_s):
                while self._tasks:
                    await asyncio.wait(self._tasks)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._results:
            with suppress(Refusal):  # Their leases run out instead.
                await self._exchange()

    async def _exchange(self) -> None:
        results, self._results = self._results, []
        wants = [
            Want(name, room, lane.per_queue, dict(self._busy[name]), self._last_served[name])
            for name, lane in self._lanes.items()
            if (room := lane.concurrency - self._busy[name].total()) and not self._closing
        ]
        lease_s = self._timeout_s + _LEASE_MARGIN_S
        try:
            leased = await deliveries.exchange(self._db, results, wants, lease_s)
        except (Refusal, asyncio.CancelledError):
            self._results += results
            raise
        for delivery in leased:
            self._busy[delivery.lane][delivery.queue] += 1
            self._last_served[delivery.lane] = delivery.queue
            task = asyncio.create_task(self._carry(delivery))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _carry(self, delivery: Delivery) -> None:
        result = Result(delivery.id, delivery.tries, "retrying", "interrupted", retry_in_s=0)
        try:
            result = await self._try(delivery)
        finally:
            self._results.append(result)
            busy = self._busy[delivery.lane]
            busy[delivery.queue] -= 1
            if not busy[delivery.queue]:
                del busy[delivery.queue]
        _TRIES.labels(delivery.lane, result.outcome).inc()
        with suppress(Refusal):  # The job's next pass meets it too, and reports it.
            await self.run_once()

    async def _try(self, delivery: Delivery) -> Result:
        if delivery.target is None:
            return Result(delivery.id, delivery.tries, "dropped")
        lane, started = self._lanes[delivery.lane], monotonic()
        verdict = await self._send(lane, delivery)
        taken_s = monotonic() - started
        facts = verdict.detail, round(taken_s * 1_000)
        if verdict.kind == "sent":
            _WAITS.labels(lane.name).observe(delivery.waited_s + taken_s)
            return Result(delivery.id, delivery.tries, "delivered", *facts)
        if verdict.kind == "retry" and delivery.tries <= len(lane.gaps_s):
            wait_s = max(lane.gaps_s[delivery.tries - 1], verdict.wait_s) * random.uniform(1, 1.2)
            if wait_s < delivery.left_s:
                log.info("delivery_delayed", lane=lane.name, id=delivery.id, why=verdict.detail)
                return Result(delivery.id, delivery.tries, "retrying", *facts, wait_s)
        log.info("delivery_failed", lane=lane.name, id=delivery.id, why=verdict.detail)
        return Result(delivery.id, delivery.tries, "failed", *facts)

    async def _send(self, lane: Lane, delivery: Delivery) -> Verdict:
        try:
            async with asyncio.timeout(self._timeout_s):
                return await lane.send(delivery)
        except TimeoutError:
            return Verdict("retry", "timed out")
        except NotAllowed:
            return Verdict("retry", "address not allowed")
        except aiohttp.ClientSSLError:
            return Verdict("retry", "TLS failed")
        except aiohttp.ClientConnectorDNSError:
            return Verdict("retry", "name not resolved")
        except (aiohttp.ClientError, OSError):
            return Verdict("retry", "connection failed")
        except Exception:
            log.exception("send_failed", lane=lane.name, id=delivery.id)
            return Verdict("retry", "internal error")
