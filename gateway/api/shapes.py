"""Answers that more than one group of routes gives."""

from datetime import datetime
from typing import Literal, Self

from msgspec import Struct

from gateway.api.routing import Call
from menus.wording.outcomes import describe
from payments import errors
from payments.credentials import PayerSession
from payments.ledger import Balance
from payments.money import format_amount
from payments.requests import Request
from payments.transition import Channel, Outcome, Status


class BalanceAnswer(Struct):
    amount: str
    currency: str

    @classmethod
    def of(cls, balance: Balance) -> Self:
        return cls(format_amount(balance.amount, balance.currency), balance.currency)


class PayerRequest(Struct):
    """A request as its payer sees it."""

    id: str
    kind: str
    status: Status
    payee_id: str
    payee_name: str
    amount: str
    currency: str
    description: str | None
    paid_via: Channel | None
    receipt: str | None
    created_at: datetime
    expires_at: datetime
    settled_at: datetime | None

    @classmethod
    def of(cls, request: Request) -> Self:
        return cls(
            request.id,
            request.kind,
            request.status,
            request.payee_id,
            request.payee_name,
            format_amount(request.amount, request.currency),
            request.currency,
            request.description,
            request.channel if request.status == "paid" else None,
            request.receipt,
            request.created_at,
            request.expires_at,
            request.settled_at,
        )


Result = Literal["paid", "already_paid", "processing", "declined"]


class OutcomeAnswer(Struct):
    """`paid` means that this call won. `message` is for the payer, in their language."""

    outcome: Result
    message: str
    request_id: str
    receipt: str | None
    paid_via: Channel | None
    paid_at: datetime | None


_RESULTS: dict[str, Result] = {
    "paid": "paid",
    "already_paid": "already_paid",
    "processing": "processing",
    "claimed": "processing",
}
_REFUSALS: dict[str, tuple[type[errors.Refusal], str]] = {
    "not_found": (errors.NotFound, "request_not_found"),
    "declined": (errors.Conflict, "request_declined"),
    "cancelled": (errors.Conflict, "request_cancelled"),
    "expired": (errors.Conflict, "request_expired"),
    "pending": (errors.Unavailable, "try_again"),
    "account_frozen": (errors.Forbidden, "account_frozen"),
    "payee_unavailable": (errors.Forbidden, "payee_unavailable"),
}


def language_of(call: Call[PayerSession]) -> str:
    return call.caller.language or call.core.settings.menus.default_language


def outcome_answer(outcome: Outcome, language: str, *, declining: bool = False) -> OutcomeAnswer:
    """Raises the problem for a verdict that is a refusal."""
    message = describe(outcome, language)
    verdict = outcome.verdict
    result = "declined" if declining and verdict == "declined" else _RESULTS.get(verdict)
    if result is None:
        kind, code = _REFUSALS.get(verdict, (errors.ActionRequired, verdict))
        facts = {} if outcome.tries_left is None else {"tries_left": outcome.tries_left}
        raise kind(code, describe(outcome, "en"), message=message, **facts)
    paid = outcome.status == "paid"
    return OutcomeAnswer(
        result,
        message,
        outcome.request_id,
        outcome.receipt,
        outcome.channel if paid else None,
        outcome.settled_at if paid else None,
    )
