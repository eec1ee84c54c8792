"""A request as its merchant sees it, the same in the API and in webhooks."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from payments.core import Core
from payments.money import format_amount
from payments.requests import Attempt, Kind, Request, attempts_of
from payments.transition import Channel, Status

AttemptOutcome = Literal["in_progress", "unknown", "succeeded", "failed"]

_OUTCOMES: dict[str, AttemptOutcome] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "unknown": "unknown",
    "abandoned": "unknown",
}
_ADVICE = {
    "in_progress": "In progress: waiting for the payer or the provider.",
    "unknown": "Unknown: do not take cash yet. The payer may have been charged.",
    "succeeded": "The provider took the money.",
    "failed": "Failed: no money moved.",
}


class PaymentAttempt(Struct):
    id: str
    provider: str
    outcome: AttemptOutcome
    advice: str
    category: str | None
    code: str | None
    provider_receipt: str | None
    created_at: datetime
    finished_at: datetime | None


class PaymentRequest(Struct):
    id: str
    kind: Kind
    status: Status
    msisdn: str
    amount: str
    fee: str
    amount_refunded: str
    currency: str
    description: str | None
    reference: str | None
    # The link, schedule or bulk upload that made it.
    origin_id: str | None
    paid_via: Channel | None
    receipt: str | None
    # A cancel came while an attempt was in flight, and applies only if that fails.
    cancel_requested: bool
    expires_in: int
    created_at: datetime
    expires_at: datetime
    settled_at: datetime | None
    attempts: list[PaymentAttempt]


def _attempt(attempt: Attempt) -> PaymentAttempt:
    outcome = _OUTCOMES.get(attempt.status, "in_progress")
    return PaymentAttempt(
        attempt.id,
        attempt.provider,
        outcome,
        _ADVICE[outcome],
        attempt.category,
        attempt.code,
        attempt.receipt,
        attempt.created_at,
        attempt.finished_at,
    )


def view(request: Request, attempts: Sequence[Attempt] = ()) -> PaymentRequest:
    return PaymentRequest(
        request.id,
        request.kind,
        request.status,
        request.msisdn,
        format_amount(request.amount, request.currency),
        format_amount(request.fee, request.currency),
        format_amount(request.refunded, request.currency),
        request.currency,
        request.description,
        request.reference,
        request.origin_id,
        request.channel if request.status == "paid" else None,
        request.receipt,
        request.cancel_requested,
        round((request.expires_at - request.created_at).total_seconds()),
        request.created_at,
        request.expires_at,
        request.settled_at,
        [_attempt(attempt) for attempt in attempts],
    )


async def views_with_attempts(core: Core, requests: Sequence[Request]) -> list[PaymentRequest]:
    attempts: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in await attempts_of(core, [request.id for request in requests]):
        attempts[attempt.request_id].append(attempt)
    return [view(request, attempts[request.id]) for request in requests]
