"""Takes one provider's due attempts, so that a slow provider uses up only its own places."""

import asyncio
from contextlib import suppress

import msgspec
import structlog
from prometheus_client import Gauge

from payments.core import Core
from payments.errors import Refusal
from payments.providers.base import Provider
from payments.settlement.attempts import Leased
from payments.settlement.turns import Turn

log = structlog.get_logger(__name__)
_IN_FLIGHT = Gauge("dialpay_provider_calls_in_flight", "Attempts being worked on", ["provider"])
_RENEWALS_PER_LEASE = 3


class Runner:
    def __init__(self, core: Core, provider: Provider) -> None:
        self._core = core
        self._provider = provider
        self._turns: dict[asyncio.Task[None], Leased] = {}

    async def run_once(self) -> bool:
        """Start a turn for each attempt that is due and has a place. True if more may wait."""
        settings = self._core.settings.settlement
        places = settings.concurrency - len(self._turns)
        if not places:
            await asyncio.wait(self._turns, timeout=1, return_when=asyncio.FIRST_COMPLETED)
            return True
        polling = sum(attempt.is_poll for attempt in self._turns.values())
        poll_places = min(places, (settings.concurrency + 1) // 2 - polling)
        rows = await self._core.db.rows(
            "SELECT take_attempts($1, $2, $3, $4, $5)",
            *(self._provider.name, places, poll_places, settings.polls_per_s, settings.lease_s),
        )
        for row in rows:
            attempt = msgspec.convert(row[0], Leased)
            task = asyncio.create_task(self._work(attempt))
            self._turns[task] = attempt
            task.add_done_callback(self._turns.pop)
        return len(rows) == places

    async def drain(self, grace_s: float | None = None) -> None:
        """Wait for the turns under way. One that is cut short is recovered like a crash."""
        if turns := list(self._turns):
            await asyncio.wait(turns, timeout=grace_s)
            for turn in turns:
                turn.cancel()
            await asyncio.gather(*turns, return_exceptions=True)

    async def _work(self, attempt: Leased) -> None:
        renewing = asyncio.create_task(self._keep_lease(attempt))
        try:
            with _IN_FLIGHT.labels(attempt.provider).track_inprogress():
                await Turn(self._core, self._provider, attempt).take()
        except Refusal as refusal:
            log.warning("attempt_delayed", attempt=attempt.id, code=refusal.code)
        except Exception:
            log.exception("attempt_turn_failed", attempt=attempt.id)
        finally:
            renewing.cancel()

    async def _keep_lease(self, attempt: Leased) -> None:
        lease_s = self._core.settings.settlement.lease_s
        while True:
            await asyncio.sleep(lease_s / _RENEWALS_PER_LEASE)
            with suppress(Refusal):
                await self._core.db.value(
                    "UPDATE attempts SET due_at = now() + make_interval(secs => $3)"
                    " WHERE id = $1 AND fence = $2 AND leased",
                    *(attempt.id, attempt.fence, lease_s),
                )
