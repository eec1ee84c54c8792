"""A request's timeline in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from payments.money import show_amount
from payments.settlement.attempts import Attempt
from payments.settlement.disbursements import Disbursement
from payments.timeline import Timeline

_MADE = {
    "request": "Requested",
    "link": "Started from a payment link",
    "schedule": "Fell due on a schedule",
    "till": "Started by the payer, with the till number",
    "transfer": "Transfer started",
    "topup": "Top-up started",
}
_WHERE = {
    "app": " in the app",
    "ussd": " by USSD",
    "web": " on the web",
    "schedule": " by schedule",
}
_TRIED = {"pay": "Tried to pay", "claim": "Tried to pay", "decline": "Tried to decline"}
_VERDICTS = {
    "paid": "a repeat of the confirmation that paid",
    "claimed": "a repeat of the confirmation in flight",
    "already_paid": "told that it was already paid",
    "processing": "another payment was in flight",
    "wrong_pin": "wrong PIN",
    "pin_locked": "the PIN was locked",
    "pin_not_set": "no PIN was set",
    "insufficient_funds": "not enough in the wallet",
    "daily_limit": "over the daily limit",
    "no_wallet": "no wallet in this currency",
    "account_frozen": "the account was frozen",
    "payee_unavailable": "the payee was suspended",
}
_ACTIONS = {"request.remind": "Reminder sent", "request.cancel": "Cancel asked for"}
_SENT_BACK = {"refund": "Refund", "reversal": "Reversal", "return": "Return of an extra charge"}


@dataclass(frozen=True)
class Event:
    at: datetime
    text: str
    detail: str = ""
    tone: str = ""


def _words(code: str | None) -> str:
    return (code or "no reason given").replace("_", " ")


def _of_attempt(attempt: Attempt) -> Iterator[Event]:
    provider, at = attempt.provider, attempt.finished_at or attempt.created_at
    yield Event(attempt.created_at, f"Payment started through {provider}")
    if attempt.status == "succeeded":
        amount = show_amount(attempt.amount, attempt.currency)
        receipt = f"Its receipt is {attempt.receipt}." if attempt.receipt else ""
        yield Event(at, f"{amount} taken by {provider}", receipt)
    elif attempt.status == "failed":
        yield Event(at, f"Failed at {provider}", f"No money moved: {_words(attempt.code)}.", "bad")
    elif attempt.status in ("unknown", "abandoned"):
        yield Event(
            at, f"No final answer from {provider}", "The payer may have been charged.", "wait"
        )


def _of_sent_back(sent: Disbursement, by: str) -> Event:
    what = f"{_SENT_BACK[sent.kind]} of {show_amount(sent.amount, sent.currency)}"
    at = sent.finished_at or sent.created_at
    if sent.status == "pending":
        return Event(at, f"{what} is on its way", f"Through {sent.provider}. {by}", "wait")
    if sent.status == "failed":
        return Event(at, f"{what} failed", f"No money moved: {_words(sent.code)}. {by}", "bad")
    return Event(
        at, f"{what} completed", f"To the payer's {sent.provider or 'wallet'}. {by}", "info"
    )


def _events(timeline: Timeline) -> Iterator[Event]:
    request = timeline.request
    made_by = {}
    for record in timeline.actions:
        by = f"By {record.actor.rpartition('/')[2]}."
        if record.action in _ACTIONS:
            yield Event(record.at, _ACTIONS[record.action], by)
        elif record.action in ("request.create", "request.refund"):
            made_by[record.detail.get("id", request.id)] = by
    yield Event(request.created_at, _MADE[request.kind], made_by.get(request.id, ""))
    for attempt in timeline.collections:
        yield from _of_attempt(attempt)
    for answer in timeline.answers:
        tried = _TRIED.get(answer.action, "Cancel tried") + _WHERE.get(answer.channel or "", "")
        why = _VERDICTS.get(answer.verdict, f"it was {answer.verdict}")
        yield Event(answer.at, tried, f"Nothing moved: {why}.")
    for callback in timeline.callbacks:
        said = f"It claimed: {callback.claim.state}." if callback.claim else "It gave no outcome."
        refused = callback.refusal and f"Refused: {callback.refusal}"
        yield Event(callback.at, "Callback from the provider", refused or said)
    if request.settled_at:
        text = request.status.capitalize() + _WHERE.get(request.channel or "", "")
        receipt = f"Receipt {request.receipt}." if request.receipt else ""
        yield Event(request.settled_at, text, receipt, request.status)
    for sent in timeline.sent_back:
        yield _of_sent_back(sent, made_by.get(sent.id, ""))


def story(timeline: Timeline) -> list[Event]:
    """Oldest first."""
    return sorted(_events(timeline), key=lambda event: event.at)
