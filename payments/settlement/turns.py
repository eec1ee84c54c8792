"""One worker's turn at one attempt: a send or a question, and the record of its answer."""

import asyncio
from collections.abc import Awaitable
from time import perf_counter
from typing import Any, TypeVar

import structlog
from msgspec.structs import replace
from prometheus_client import Counter, Histogram

from payments.core import Core
from payments.errors import Category, Unavailable, Unconfirmed
from payments.providers.base import Provider, Report, State
from payments.settlement.attempts import Leased, Status
from payments.settlement.categories import RULES, Step, after_error, backoff_s

Answer = TypeVar("Answer", Report, Report | None)

log = structlog.get_logger(__name__)
_CALLS = Counter(
    "dialpay_provider_calls", "Calls to providers", ["provider", "call", "state", "category"]
)
_SECONDS = Histogram(
    "dialpay_provider_seconds",
    "Time that a provider takes to answer",
    ["provider", "call"],
    buckets=(0.1, 0.5, 2.5, 10, 30),
)
_SAVE_PAUSES_S = (0.1, 0.5, 1, 2, 4, 8)
_LONGEST_PAUSE_S = 3600
_WATCHED_FOR_S = 7 * 86_400
_MOST_CHECKS_OF_A_LATE_CALLBACK = 12
# Leaves room for the send itself before the provider forgets the key.
_USABLE_SHARE_OF_KEY_LIFE = 0.9

NOT_SENT = Report(state=State.ERROR, category=Category.RETRYABLE, code="provider_unavailable")
_GIVEN_UP = Report(state=State.ERROR, category=Category.ACTION_REQUIRED, code="cancelled")
_NO_NEWS = Report(state=State.NOT_FOUND)
_UNKNOWN = Report(state=State.ERROR, category=Category.UNKNOWN, code="unconfirmed", ambiguous=True)


class Turn:
    def __init__(self, core: Core, provider: Provider, attempt: Leased) -> None:
        self._core = core
        self._settings = core.settings.settlement
        self._provider = provider
        self._attempt = attempt
        self._order = attempt.order(core.settings.public_url)
        self._sends = attempt.sends

    async def take(self) -> None:
        attempt = self._attempt
        if not attempt.live:
            await self._check_ended()
        elif attempt.status != "queued":
            await self._follow()
        elif self._overdue:
            await self._release_unsent(_GIVEN_UP if attempt.cancel_wanted else NOT_SENT)
        else:
            await self._send()

    @property
    def _overdue(self) -> bool:
        """The payer is no longer waiting. Money going out has no such deadline."""
        attempt = self._attempt
        return attempt.operation == "collect" and (
            attempt.cancel_wanted or attempt.age_s >= self._settings.cancel_after_s
        )

    async def _prepare(self) -> Report | None:
        """Gives the order its handle at the provider, or says why it could not."""
        if self._order.provider_ref is not None:
            return None
        prepared = await self._call("prepare", self._provider.prepare(self._order))
        if prepared is None:
            return None
        if prepared.state is State.PENDING:
            self._order = replace(self._order, provider_ref=prepared.provider_ref)
            return None
        # Preparing moves no money, so not knowing how it went is no reason to stop.
        unclear = prepared.category in (None, Category.UNKNOWN)
        return replace(NOT_SENT, detail=prepared.detail) if unclear else prepared

    async def _send(self) -> None:
        self._sends += 1
        if refusal := await self._prepare():
            return await self._after_error(refusal)
        fence, prepared_ref = self._attempt.fence, self._order.provider_ref
        if not await self._save("begin_send($1, $2, $3, $4)", fence, self._sends, prepared_ref):
            self._sends -= 1
            return await self._ask_later(_NO_NEWS)
        report = await self._call("send", self._provider.send(self._order))
        if report.state is State.ERROR:
            return await self._after_error(report)
        return await self._record(report, otherwise="unknown")

    async def _after_error(self, error: Report) -> None:
        settings = self._settings
        step = after_error(
            error.category or Category.UNKNOWN,
            may_have_executed=error.ambiguous or self._attempt.status != "queued",
            sends_left=self._sends < settings.most_sends,
        )
        if step is Step.RELEASE:
            return await self._release_unsent(error)
        pause_s = backoff_s(settings.first_retry_s, self._sends - 1, settings.slowest_poll_s)
        return await self._put_back(error, "queued" if step is Step.RESEND else "unknown", pause_s)

    async def _release_unsent(self, reason: Report) -> None:
        """No send executed, but what was prepared for one is cancelled first."""
        if self._order.operation == "collect" and self._order.provider_ref is not None:
            cancelled = await self._call("cancel", self._provider.cancel(self._order))
            if cancelled.state in (State.SUCCEEDED, State.PENDING):
                return await self._record(cancelled)
        return await self._fail(reason, otherwise=None)

    async def _follow(self) -> None:
        attempt = self._attempt
        # A restore can lose the handle. While the key is remembered, preparing finds it again.
        if self._deduplicates and (refusal := await self._prepare()):
            return await self._ask_later(refusal)
        report = await self._ask()
        if report.state in (State.PENDING, State.NOT_FOUND):
            late = self._overdue or attempt.request_expired
            lost = report.state is State.NOT_FOUND and not attempt.accepted
            if lost and not late and self._may_resend:
                return await self._send()
            # With neither a handle nor a remembered key, a cancellation would prove nothing.
            findable = self._deduplicates or self._order.provider_ref is not None
            if attempt.operation == "collect" and (late or lost) and findable:
                report = await self._call("cancel", self._provider.cancel(self._order))
        return await self._record(report)

    @property
    def _deduplicates(self) -> bool:
        key_life_s = self._provider.capabilities.deduplicates_s.get(self._order.operation, 0)
        return self._attempt.key_age_s < key_life_s * _USABLE_SHARE_OF_KEY_LIFE

    @property
    def _may_resend(self) -> bool:
        rule = RULES[self._attempt.category or Category.UNKNOWN]
        sends_left = self._sends < self._settings.most_sends
        return rule.resent_if_not_found and self._deduplicates and sends_left

    async def _check_ended(self) -> None:
        """A callback may bring a receipt or late money, and an operator's word may prove wrong."""
        attempt, report = self._attempt, _NO_NEWS
        watched = attempt.watched and attempt.age_s < _WATCHED_FOR_S
        has_all = attempt.status == "succeeded" and attempt.receipt is not None
        if watched or (attempt.hint and not has_all):
            report = await self._ask()
        if watched and attempt.operation == "collect" and report.state is State.PENDING:
            report = await self._call("cancel", self._provider.cancel(self._order))
        unanswered = report.state in (State.ERROR, State.PENDING)
        if watched or (unanswered and attempt.polls < _MOST_CHECKS_OF_A_LATE_CALLBACK):
            await self._record(report)
        elif report.state is not State.SUCCEEDED or not await self._succeed(report):
            await self._put_back(_NO_NEWS, None, None)

    async def _ask(self) -> Report:
        if hint := self._attempt.hint:
            return await self._call("confirm", self._provider.confirm(self._order, hint))
        return await self._call("look_up", self._provider.look_up(self._order))

    async def _record(self, report: Report, otherwise: Status | None = None) -> None:
        """`otherwise` is the status to take if the report settles nothing."""
        if report.state is State.FAILED:
            await self._fail(report, otherwise)
        elif report.state is State.PENDING:
            await self._ask_later(report, "pending")
        elif report.state is not State.SUCCEEDED:
            await self._ask_later(report, otherwise)
        elif not await self._succeed(report):
            await self._ask_later(_NO_NEWS, otherwise)

    async def _succeed(self, report: Report) -> bool:
        rules = self._core.transition.rules
        return bool(await self._save("attempt_succeeded($1, $2, $3)", report, rules))

    async def _fail(self, report: Report, otherwise: Status | None) -> None:
        fence, rules = self._attempt.fence, self._core.transition.rules
        if not await self._save("attempt_failed($1, $2, $3, $4)", fence, report, rules):
            await self._ask_later(_NO_NEWS, otherwise)

    async def _ask_later(self, report: Report, status: Status | None = None) -> None:
        attempt, settings = self._attempt, self._settings
        pause_s = backoff_s(settings.first_poll_s, attempt.polls, settings.slowest_poll_s)
        if attempt.age_s > settings.escalate_after_s:
            pause_s = min(max(pause_s, attempt.age_s / 10), _LONGEST_PAUSE_S)
        elif (until_cancel_s := settings.cancel_after_s - attempt.age_s) > 0:
            pause_s = min(pause_s, until_cancel_s)
        await self._put_back(report, status, pause_s)

    async def _put_back(self, report: Report, status: Status | None, pause_s: float | None) -> None:
        arguments = self._attempt.fence, report, status, self._sends, pause_s
        await self._save("put_back($1, $2, $3, $4, $5, $6)", *arguments)

    async def _save(self, call: str, *arguments: Any) -> Any:
        """Each of these calls may be repeated, and some answers cannot be asked for again."""
        for pause_s in _SAVE_PAUSES_S:
            try:
                return await self._core.db.value(f"SELECT {call}", self._attempt.id, *arguments)
            except (Unavailable, Unconfirmed):
                await asyncio.sleep(pause_s)
        raise Unavailable("database_unavailable", "A provider's answer could not be saved.")

    async def _call(self, name: str, call: Awaitable[Answer]) -> Answer:
        provider, started = self._provider.name, perf_counter()
        try:
            report = await call
        except Exception:
            log.exception("adapter_failed", provider=provider, call=name, attempt=self._attempt.id)
            report = _UNKNOWN
        if report is not None:
            _SECONDS.labels(provider, name).observe(perf_counter() - started)
            _CALLS.labels(provider, name, report.state, report.category or "").inc()
        return report
