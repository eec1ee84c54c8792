"""The answer to "was I charged twice?". It never says no while anything is in doubt."""

from collections.abc import Iterator
from dataclasses import dataclass

from payments.money import show_amount
from payments.settlement.cases import Case
from payments.timeline import Timeline

_FATES = {
    None: "is held for the payer, and waits in the queue",
    "account": "was credited to an account",
    "request": "paid another request",
    "bank": "was booked as the operator's own transfer",
    "write_off": "was kept by the operator",
}
_RETURNS = {"pending": "is on its way back to the payer", "succeeded": "was sent back to the payer"}


@dataclass(frozen=True)
class Verdict:
    tone: str
    headline: str
    reasons: list[str]


def _is_second_line(case: Case) -> bool:
    return case.kind == "duplicate" and case.amount > 0 and case.operation == "collect"


def _charges(timeline: Timeline) -> Iterator[str]:
    request = timeline.request
    if request.status == "paid" and request.provider is None:
        yield f"{show_amount(request.amount, request.currency)} left their wallet."
    for attempt in timeline.collections:
        if attempt.status == "succeeded":
            receipt = f", receipt {attempt.receipt}" if attempt.receipt else ""
            amount = show_amount(attempt.amount, attempt.currency)
            yield f"{amount} was taken by {attempt.provider}{receipt}."
    for case in filter(_is_second_line, timeline.cases):
        if case.resolution not in (None, "dismiss", "attempt"):
            amount = show_amount(case.amount, case.currency)
            yield f"{amount} more is on the statement of {case.provider}, receipt {case.receipt}."


def _doubts(timeline: Timeline) -> Iterator[str]:
    for attempt in timeline.collections:
        if attempt.status not in ("succeeded", "failed"):
            amount = show_amount(attempt.amount, attempt.currency)
            yield f"There is no final answer from {attempt.provider} about {amount}."
    for case in timeline.cases:
        if case.resolved_at is None and (_is_second_line(case) or case.kind == "missing_there"):
            yield f"The statement of {case.provider} disagrees with our books. {case.detail}"
    for case in timeline.strays:
        if case.amount > 0:
            amount = show_amount(case.amount, case.currency)
            yield f"{amount} from this number, receipt {case.receipt}, waits in the queue."


def _money_back(timeline: Timeline) -> Iterator[str]:
    for case in timeline.cases:
        if case.held and case.resolution in _FATES:
            yield f"{show_amount(case.amount, case.currency)} {_FATES[case.resolution]}."
    for sent in timeline.sent_back:
        if sent.status in _RETURNS:
            yield f"{show_amount(sent.amount, sent.currency)} {_RETURNS[sent.status]}."


def verdict(timeline: Timeline) -> Verdict:
    charges, doubts = list(_charges(timeline)), list(_doubts(timeline))
    reasons = [*charges, *doubts, *_money_back(timeline)]
    if len(charges) > 1:
        times = "twice" if len(charges) == 2 else f"{len(charges)} times"
        return Verdict("bad", f"Yes. They were charged {times}.", reasons)
    if doubts:
        so_far = (
            "They were charged once, and may have been again" if charges else "They may have paid"
        )
        return Verdict("wait", f"Not known yet. {so_far}.", reasons)
    if timeline.lookalikes:
        times = "once" if charges else "nothing"
        surely = any(other.status == "paid" for other in timeline.lookalikes)
        elsewhere = f"{'paid' if surely else 'may have paid'} the same amount on another request"
        return Verdict("wait", f"They were charged {times} here, but {elsewhere}.", reasons)
    if not charges:
        return Verdict("good", "No. They were not charged at all.", reasons)
    if any(answer.verdict in ("paid", "already_paid") for answer in timeline.answers):
        reasons.append("They confirmed more than once; the later confirmations moved nothing.")
    return Verdict("good", "No. They were charged once.", reasons)
