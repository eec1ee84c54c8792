"""Holds the evidence of a run to each promise in docs/guarantees.md."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from simulators.chaos import coverage
from simulators.chaos.evidence import LIVE, Evidence, History, Row, minor_per_major
from simulators.chaos.movements import expected_entries, movements, reason_to_wait
from simulators.chaos.record import Direction, Told

ONCE = "Nothing is charged or sent twice"
PAID_SURVIVES = 'Every "paid" survives'
FAILED_IS_FREE = 'Nobody told "failed" was charged'
CONSERVED = "Money is conserved, and no balance goes negative"
ANNOUNCED = "Every final state reaches its webhook, and every receipt its phone"
SETTLES = "Everything settles, or waits for the operator with a reason"
THOROUGH = "The run did enough to show this"
PROMISES = (ONCE, PAID_SURVIVES, FAILED_IS_FREE, CONSERVED, ANNOUNCED, SETTLES, THOROUGH)
_DIRECTIONS: tuple[Direction, ...] = ("in", "out")


class Breach(NamedTuple):
    promise: str
    what: str
    payment: int | None = None


def judge(evidence: Evidence) -> list[Breach]:
    checks: dict[str, Callable[[History], Iterator[str]]] = {
        ONCE: _once,
        PAID_SURVIVES: _paid_survives,
        FAILED_IS_FREE: _failed_is_free,
        CONSERVED: _booked_as_it_moved,
        ANNOUNCED: _announced,
        SETTLES: _settled,
    }
    breaches = [
        Breach(promise, what, history.payment.number)
        for history in evidence.histories
        for promise, check in checks.items()
        for what in dict.fromkeys(check(history))
    ]
    for history in evidence.histories:
        number = history.payment.number
        breaches += (
            Breach(FAILED_IS_FREE, f"money moved {way}, yet every order for it was refused", number)
            for way in _DIRECTIONS
            if movements(history, way) and (number, way) not in evidence.record.ordered
        )
    breaches += (Breach(CONSERVED, what) for what in _balances(evidence))
    breaches += (Breach(SETTLES, what, number) for number, what in evidence.record.stalls)
    return breaches + [Breach(THOROUGH, what) for what in coverage.gaps(evidence)]


def _once(history: History) -> Iterator[str]:
    for way in _DIRECTIONS:
        if len(moved := movements(history, way)) > 1:
            yield f"money moved {way} {len(moved)} times: {', '.join(m.source for m in moved)}"
    # Each person who scans a code makes a request of their own.
    requests = Counter(request["msisdn"] for request in history.requests)
    if max(requests.values(), default=0) > 1:
        yield "one order made several requests"
    if len(history.disbursements) > (2 if "refund" in history.payment.sequel else 1):
        yield "one key made several refunds or payouts"
    # A payment that the payer starts is one operation, and each repeat of it hears "paid".
    winners = sum(told.claim == "won" for told in history.told)
    if winners > 1 and history.payment.route.way.startswith("request"):
        yield f"{winners} confirmations were each told that they had paid"


def _named(history: History, told: Told) -> list[Row]:
    """The rows that it can be about."""
    rows = history.requests if told.direction == "in" else history.disbursements
    return [row for row in rows if told.subject_id in (None, row["id"])]


def _paid_survives(history: History) -> Iterator[str]:
    for told in history.told:
        if told.claim == "accepted" and not _named(history, told):
            yield f"the database has lost what the {told.via} accepted: {told.text}"
        if told.claim not in ("won", "moved"):
            continue
        done = [row for row in _named(history, told) if row["status"] in ("paid", "succeeded")]
        if not any(told.receipt in (None, row.get("receipt")) for row in done):
            yield f"the database does not bear out the {told.via}: {told.text}"
        elif not movements(history, told.direction):
            yield f"no money moved, against the {told.via}: {told.text}"


def _failed_is_free(history: History) -> Iterator[str]:
    moved = {movement.reference for way in _DIRECTIONS for movement in movements(history, way)}
    failed = [attempt for attempt in history.attempts if attempt["status"] == "failed"]
    for attempt in failed:
        if attempt["reference"] in moved:
            yield f"{attempt['id']} is marked failed, and {attempt['provider']} moved its money"
    for told in history.told:
        if told.claim == "try failed":
            true = any(told.subject_id in (None, attempt["id"]) for attempt in failed)
        elif told.claim == "never" and told.direction == "out":
            true = any(row["status"] == "failed" for row in _named(history, told))
        elif told.claim == "never":
            payers = {row["msisdn"] for row in _named(history, told)}
            payers = {told.msisdn} if told.msisdn else payers
            true = not any(charge.msisdn in payers for charge in movements(history, "in"))
        else:
            continue
        if not true:
            yield f"the {told.via} was untrue: {told.text}"


def _booked_as_it_moved(history: History) -> Iterator[str]:
    booked: Counter[str] = Counter()
    for entry in history.entries:
        booked[entry["account_id"]] += entry["change"]
    expected = expected_entries(history)
    for account in sorted(booked.keys() | expected.keys()):
        if booked[account] != expected[account]:
            yield f"{account} changed by {booked[account]}, and should have by {expected[account]}"


def _balances(evidence: Evidence) -> Iterator[str]:
    expected: Counter[str] = Counter()
    for person in evidence.plan.workload.people:
        currency = person.country.currency
        opening = person.balance * minor_per_major(currency)
        expected.update({person.id: opening, f"funding:operator:{currency}": -opening})
    for history in evidence.histories:
        expected.update(expected_entries(history))
    for account in evidence.balances:
        name, balance, due = account["id"], account["balance"], expected[account["id"]]
        if not balance == account["entered"] == due:
            yield f"{name} holds {balance}, with entries of {account['entered']}; {due} is due"
        if account["lowest"] < 0 and account["kind"] in ("wallet", "merchant", "reserve"):
            yield f"{name} fell to {account['lowest']}"
    yield from (f"nobody ordered this: {stray}" for stray in evidence.strays)


def _announced(history: History) -> Iterator[str]:
    payment = history.payment
    endings = [
        *(("payment_request", row) for row in history.requests),
        *((row["kind"], row) for row in history.disbursements),
    ]
    for kind, row in endings if payment.payee.till else ():
        event = f"{kind}.{row['status']}"
        final = row["status"] not in ("pending", "processing")
        if final and (event, row["id"]) not in history.webhooks:
            yield f"the merchant got no valid {event} for {row['id']}"
    texted = {(told.msisdn, told.receipt) for told in history.told if told.via == "SMS"}
    for request in history.requests:
        # A card proves nothing about the number that was typed beside it.
        due = request["status"] == "paid" and request["provider"] != "stripe"
        if due and (request["msisdn"], request["receipt"]) not in texted:
            yield f"the payer got no receipt for {request['id']}"


def _settled(history: History) -> Iterator[str]:
    live = [attempt for attempt in history.attempts if attempt["status"] in LIVE]
    records = {found.transaction.reference: found.transaction for found in history.at_providers}
    for attempt in live:
        if not attempt["queued_because"]:
            yield f"{attempt['id']} is {attempt['status']}, and not in the operator's queue"
        elif not reason_to_wait(attempt, records.get(attempt["reference"])):
            yield f"{attempt['id']} waits for the operator, though its provider has the answer"
    collecting = sum(attempt["operation"] == "collect" for attempt in live)
    if sum(request["status"] == "processing" for request in history.requests) != collecting:
        yield "its requests in progress are not those with a live attempt"
    if sum(row["status"] == "pending" for row in history.disbursements) != len(live) - collecting:
        yield "its refunds and payouts in progress are not those with a live attempt"
    yield from (f"a {case['kind']} case is open: {case['detail']}" for case in history.cases)
