"""What a person or a program would take each answer to mean."""

import re
from collections.abc import Iterator
from typing import Any

from simulators.chaos.record import Claim, Direction, Told, Via
from simulators.chaos.workload import number_of

_AMOUNT = re.compile(r"\b(?:KES|UGX|TZS|USD) ([0-9][0-9,]*)")
_RECEIPT = re.compile(r"[Rr]eceipt ([0-9A-Z]{10})\b")
# The first that matches decides.
PHRASES: tuple[tuple[str, Direction, Claim], ...] = (
    (r"^Paid |^Added |^Received |already paid", "in", "moved"),
    (r"^Paying .* Approve it", "in", "accepted"),
    (r"is being paid", "in", "nothing"),
    (r"not confirmed|unconfirmed|session has ended", "in", "unknown"),
    (r"last try took no money|could not be taken", "in", "try failed"),
    (r"No money was taken|^You declined|was cancelled|has expired", "in", "never"),
    (r"^Your withdrawal .* is accepted", "out", "accepted"),
    (r"has refunded you|has been sent to you", "out", "moved"),
    (r"was not sent", "out", "never"),
)
_READINGS = [(re.compile(phrase), direction, claim) for phrase, direction, claim in PHRASES]
_BY_STATUS: dict[str, Claim] = {
    **dict.fromkeys(["paid", "succeeded", "already_paid"], "moved"),
    **dict.fromkeys(["declined", "cancelled", "expired", "failed"], "never"),
}


def payment_named(text: str) -> int | None:
    found = _AMOUNT.search(text)
    return number_of(int(found[1].replace(",", ""))) if found else None


def of_words(via: Via, text: str, otherwise: Claim, msisdn: str | None = None) -> Told:
    receipt = _RECEIPT.search(text)
    for phrase, direction, claim in _READINGS:
        if phrase.search(text):
            return Told(via, text, claim, direction, None, receipt and receipt[1], msisdn)
    return Told(via, text, otherwise)


def of_object(via: Via, label: str, shown: dict[str, Any]) -> Iterator[Told]:
    """A request, refund or payout, as the API and webhooks show it."""
    subject_id, status = shown.get("id", ""), shown.get("status")
    if not subject_id.startswith(("req_", "ref_", "out_")):
        yield Told(via, f"{label} {subject_id} {status}", "nothing")
        return
    direction: Direction = "in" if subject_id.startswith("req_") else "out"
    claim = _BY_STATUS.get(status or "", "accepted")
    yield Told(
        via, f"{label} {subject_id} {status}", claim, direction, subject_id, shown.get("receipt")
    )
    for attempt in shown.get("attempts", ()):
        if attempt["outcome"] == "failed":
            text = f"{label} {attempt['id']} failed ({attempt['code']})"
            yield Told(via, text, "try failed", "in", attempt["id"])


def of_answer(label: str, status: int, body: dict[str, Any]) -> Iterator[Told]:
    label = f"{label}: {status}"
    if status >= 400:
        code, category = body.get("code", ""), body.get("category", "unknown")
        ended = _BY_STATUS.get(code.removeprefix("request_")) if status == 409 else None
        claim: Claim = "unknown" if category == "unknown" else ended or "refused"
        yield Told("API", f"{label} {code} ({category})", claim)
    elif outcome := body.get("outcome"):
        claim = "won" if outcome == "paid" else _BY_STATUS.get(outcome, "accepted")
        text = f"{label} {outcome}: {body['message']}"
        yield Told("API", text, claim, "in", body["request_id"], body["receipt"])
    else:
        for shown in body.get("data") or [body]:
            yield from of_object("API", label, shown)
