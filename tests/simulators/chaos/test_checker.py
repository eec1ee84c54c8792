"""The evidence of one real run is spoiled in one way at a time, and the checker must object."""

from copy import deepcopy
from dataclasses import replace

import pytest
import uvloop

from gateway.cli.chaos import open_rig
from simulators.chaos import checker
from simulators.chaos.checker import (
    ANNOUNCED,
    CONSERVED,
    FAILED_IS_FREE,
    ONCE,
    PAID_SURVIVES,
    SETTLES,
    THOROUGH,
)
from simulators.chaos.plan import make_plan
from simulators.chaos.record import Told
from simulators.chaos.report import report
from simulators.chaos.run import run
from simulators.chaos.workload import Route, Workload


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    workload = Workload(1, 12, [Route("request in the app", "momo")])
    with open_rig(tmp_path_factory.mktemp("chaos")) as rig:
        return uvloop.run(run(rig, make_plan(1, workload, blows=[None])))


def copy_of(evidence):
    return deepcopy(evidence, {id(evidence.plan): evidence.plan})


def paid_in(evidence):
    """A payment that was made at the first try, and not sent back."""
    return next(
        history
        for history in evidence.histories
        if [attempt["status"] for attempt in history.attempts] == ["succeeded"]
    )


def tell(claim, times=1, **facts):
    return lambda _, history: history.told.extend([Told("screen", "x", claim, **facts)] * times)


def unsettle(queued_because):
    def spoil(_, history):
        history.attempts[0].update(status="unknown", queued_because=queued_because)

    return spoil


def forget_texts(_, history):
    history.told[:] = [told for told in history.told if told.via != "SMS"]


def change_wallet(**changes):
    return lambda e, _: next(a for a in e.balances if a["kind"] == "wallet").update(changes)


SPOILINGS = [
    (ONCE, "moved in 2 times", lambda _, h: h.at_providers.extend(h.at_providers[:])),
    (ONCE, "several requests", lambda _, h: h.requests.append(h.requests[0] | {"id": "req_2"})),
    (ONCE, "each told that they had paid", tell("won", 2)),
    (PAID_SURVIVES, "does not bear out", lambda _, h: h.requests[0].update(status="cancelled")),
    (PAID_SURVIVES, "does not bear out", tell("moved", receipt="ANOTHER234")),
    (PAID_SURVIVES, "does not bear out", tell("moved", direction="out")),
    (PAID_SURVIVES, "no money moved", lambda _, h: h.at_providers.clear()),
    (PAID_SURVIVES, "has lost", tell("accepted", subject_id="req_lost")),
    (FAILED_IS_FREE, "was untrue", tell("never")),
    (FAILED_IS_FREE, "was untrue", tell("never", direction="out")),
    (FAILED_IS_FREE, "was untrue", tell("try failed")),
    (FAILED_IS_FREE, "marked failed", lambda _, h: h.attempts[0].update(status="failed")),
    (FAILED_IS_FREE, "was refused", lambda e, h: e.record.ordered.remove((h.payment.number, "in"))),
    (CONSERVED, "should have by", lambda _, h: h.entries[0].update(change=1)),
    (CONSERVED, "holds 1,", change_wallet(balance=1, entered=1)),
    (CONSERVED, "fell to -1", change_wallet(lowest=-1)),
    (CONSERVED, "nobody ordered", lambda e, _: e.strays.append("a charge")),
    (ANNOUNCED, "no valid payment_request.paid", lambda _, h: h.webhooks.clear()),
    (ANNOUNCED, "no receipt", forget_texts),
    (SETTLES, "not in the operator's queue", unsettle(None)),
    (SETTLES, "provider has the answer", unsettle("No final status.")),
    (SETTLES, "requests in progress", lambda _, h: h.requests[0].update(status="processing")),
    (SETTLES, "case is open", lambda _, h: h.cases.append({"kind": "duplicate", "detail": ""})),
    (SETTLES, "silence", lambda e, h: e.record.stalls.append((h.payment.number, "silence"))),
]


def test_a_sound_run_that_did_too_little_fails_for_that_alone(evidence):
    breaches = checker.judge(evidence)
    assert {breach.promise for breach in breaches} == {THOROUGH}, report(evidence, breaches)
    assert {
        "never injected: PostgreSQL crashed",
        "no money moved by QR code on the page (stripe)",
        'no screen said "won" of money going in',
    } <= {breach.what for breach in breaches}


def test_a_run_in_which_little_was_paid_proves_nothing(evidence):
    unpaid = [replace(history, at_providers=[]) for history in evidence.histories]
    breaches = checker.judge(replace(evidence, histories=unpaid))
    assert checker.Breach(THOROUGH, "only 0 of 12 payments moved money") in breaches


@pytest.mark.parametrize(("promise", "words", "spoil"), SPOILINGS)
def test_spoiled_evidence_breaks_its_promise(evidence, promise, words, spoil):
    evidence = copy_of(evidence)
    spoil(evidence, paid_in(evidence))
    assert [b for b in checker.judge(evidence) if b.promise == promise and words in b.what]


def test_a_failure_prints_the_history_of_its_payment(evidence):
    evidence = copy_of(evidence)
    history = paid_in(evidence)
    history.webhooks.clear()
    shown = report(evidence, checker.judge(evidence)).partition("History of payment ")[2]
    assert shown.startswith(f"{history.payment.number}: UGX {history.payment.amount:,}")
    for witness in ("API", "SMS", "webhook", "database", "ledger", "momo"):
        assert f" s  {witness} " in shown
    assert history.requests[0]["receipt"] in shown


def test_the_report_counts_only_the_payments_that_were_begun(evidence):
    assert report(evidence, []).startswith("Seed 1: 12 payments in")
    stalled = replace(evidence, record=replace(evidence.record, begun=5))
    assert report(stalled, []).startswith("Seed 1: stalled after 5 of 12 payments in")
