"""Each classic payment bug, planted in real gateways, breaks the promise that it should."""

import pytest
import uvloop

from gateway.cli.chaos import open_rig
from simulators.chaos import checker
from simulators.chaos.plan import make_plan
from simulators.chaos.report import report
from simulators.chaos.run import run
from simulators.chaos.workload import Route, Workload

pytestmark = pytest.mark.long

BY_WALLET, BY_MOMO = Route("request in the app", "wallet"), Route("request in the app", "momo")
# The bug, the route and number of payments that show it soonest, and what it must break.
PLANTS = [
    ("check_then_act", BY_WALLET, 60, checker.ONCE, "money moved in 2 times: wallet, wallet"),
    ("unknown_treated_as_failed", BY_MOMO, 40, checker.FAILED_IS_FREE, "momo moved its money"),
    ("fresh_key_on_retry", BY_MOMO, 40, checker.ONCE, "2 times: momo, momo"),
    # Shows only if a connection is cut just before a payment's own commit, and few cuts are.
    ("answer_before_commit", BY_WALLET, 3_000, checker.PAID_SURVIVES, "does not bear out"),
]
each_plant = pytest.mark.parametrize(
    ("bug", "route", "payments", "promise", "words"), PLANTS, ids=[plant[0] for plant in PLANTS]
)


def assert_caught(directory, bug, plan, promise, words):
    with open_rig(directory, ["tests.support.planted", bug]) as rig:
        evidence = uvloop.run(run(rig, plan))
    breaches = checker.judge(evidence)
    printed = report(evidence, breaches)
    assert [b for b in breaches if b.promise == promise and words in b.what], printed
    assert f"FAILED {promise}" in printed and "History of payment" in printed


@each_plant
def test_a_planted_bug_is_caught(tmp_path, bug, route, payments, promise, words):
    plan = make_plan(1, Workload(1, payments, [route]), blows=[None])
    assert_caught(tmp_path, bug, plan, promise, words)


@each_plant
def test_an_ordinary_run_catches_it_too(tmp_path, bug, route, payments, promise, words):
    assert_caught(tmp_path, bug, make_plan(1, Workload(1, 2_000)), promise, words)
