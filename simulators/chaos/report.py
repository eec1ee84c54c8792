"""The summary of a run, with the history of each payment at fault."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from simulators.chaos.checker import PROMISES, Breach
from simulators.chaos.coverage import FAULTS, moved_by_way
from simulators.chaos.evidence import LIVE, Evidence, History, Row
from simulators.chaos.movements import reason_to_wait

_BREACHES_SHOWN = 8
_HISTORIES_SHOWN = 3


def report(evidence: Evidence, breaches: list[Breach]) -> str:
    plan, histories = evidence.plan, evidence.histories
    heard = Counter(told.via for history in histories for told in history.told)
    begun, planned = evidence.record.begun, len(histories)
    played = f"{planned:,}" if begun == planned else f"stalled after {begun:,} of {planned:,}"
    lines = [
        f"Seed {plan.seed}: {played} payments in {evidence.load_s:.0f} s."
        f" One gateway's clock was off by {plan.clock_ahead_s / 3600:+.0f} h.",
        *_table("Moved money", sorted(moved_by_way(evidence).items())),
        *_table("Faults injected", ((name, evidence.record.faults[name]) for name in FAULTS)),
        *_table("Answers compared", heard.most_common()),
        *_table("Waiting for the operator", Counter(_reasons(histories)).most_common()),
        *_table("Errors in the gateways' logs", Counter(evidence.logged_errors).most_common(10)),
        "",
    ]
    for promise in PROMISES:
        found = [breach for breach in breaches if breach.promise == promise]
        lines.append(f"{'FAILED' if found else 'ok':6} {promise}")
        for _, what, number in found[:_BREACHES_SHOWN]:
            lines.append(f"         {'' if number is None else f'payment {number}: '}{what}")
        if found[_BREACHES_SHOWN:]:
            lines.append(f"         and {len(found) - _BREACHES_SHOWN} more")
    gravest_first = sorted(breaches, key=lambda breach: PROMISES.index(breach.promise))
    at_fault = dict.fromkeys(b.payment for b in gravest_first if b.payment is not None)
    for number in list(at_fault)[:_HISTORIES_SHOWN]:
        lines += ["", *history_of(evidence, histories[number])]
    verdict = f"Breaches: {len(breaches)}." if breaches else "Nothing was lost or doubled."
    return "\n".join([*lines, "", verdict])


def _table(title: str, counts: Iterable[tuple[str, int]]) -> list[str]:
    return ["", title, *([f"{count:9,}  {name}" for name, count in counts] or [f"{0:9}"])]


def _reasons(histories: list[History]) -> Iterator[str]:
    for history in histories:
        records = {found.transaction.reference: found.transaction for found in history.at_providers}
        for attempt in history.attempts:
            if attempt["status"] in LIVE:
                reason = reason_to_wait(attempt, records.get(attempt["reference"]))
                yield f"{attempt['provider']}: {reason or 'no good reason'}"


def history_of(evidence: Evidence, history: History) -> Iterator[str]:
    payment, events = history.payment, list(_events(history))
    yield (
        f"History of payment {payment.number}: {payment.currency} {payment.amount:,},"
        f" {payment.route}, dialect {payment.dialect}, raced by {payment.rival},"
        f" followed by {payment.sequel}"
    )
    times = [at for at, _, _ in events] or [evidence.started_at]
    first, last = min(times), max(times)
    events += [(at, "fault", what) for at, what in evidence.record.timeline if first <= at <= last]
    for at, who, what in sorted(events):
        seconds = (at - evidence.started_at).total_seconds()
        yield f"  {seconds:8.3f} s  {who:15} {' / '.join(what.splitlines())}"


def _events(history: History) -> Iterator[tuple[datetime, str, str]]:
    yield from ((told.at, told.via, told.text) for told in history.told)
    for row in (*history.requests, *history.attempts, *history.disbursements):
        yield row["created_at"], "database", f"{row['id']} is made"
        ended_at = row.get("settled_at") or row.get("finished_at")
        yield ended_at or row["created_at"], "database", f"{row['id']} ends as {_facts(row)}"
    for entry in history.entries:
        line = f"{entry['kind']} {entry['posting_id']}: {entry['change']:+} {entry['account_id']}"
        yield entry["created_at"], "ledger", line
    for provider, moved in history.at_providers:
        faults = "+".join(sorted(moved.faults)) or "no fault"
        what = f"{moved.operation} {moved.reference} {moved.amount} {moved.msisdn} {moved.status}"
        yield moved.at, provider, f"{what} ({faults})"


def _facts(row: Row) -> str:
    named = ("provider", "channel", "reference", "receipt", "code", "sends", "detail")
    return ", ".join([row["status"], *(f"{name} {row[name]}" for name in named if row.get(name))])
