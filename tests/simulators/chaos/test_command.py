import os
import re
import signal
import subprocess

import psutil
import pytest

from menus.language import catalogue
from simulators.chaos.browser import HEADINGS
from simulators.chaos.checker import PROMISES
from simulators.chaos.meanings import PHRASES
from simulators.chaos.plan import BLOWS, make_plan
from simulators.chaos.workload import MOST_PAYMENTS, ROUTES, Workload, number_of
from tests.support.stack import DIALPAY


def start(tmp_path, *options):
    # Were the gateways to heed this variable, none would start.
    variables = {"TMPDIR": str(tmp_path), "DIALPAY_DATABASE_URL": "postgresql://@/x?host=/nowhere"}
    return subprocess.Popen(
        [*DIALPAY, "chaos", *options],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.timeout(400)
def test_three_hundred_payments_survive_every_fault(tmp_path):
    with start(tmp_path, "--payments", "300") as chaos:
        try:
            output, _ = chaos.communicate()
        finally:
            chaos.terminate()
    assert chaos.returncode == 0, output
    assert all(f"ok     {promise}" in output for promise in PROMISES)
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_leaves_no_process_and_no_file(tmp_path):
    with start(tmp_path, "--payments", "5000") as chaos:
        next(line for line in chaos.stdout if "under way" in line and " 0 faults" not in line)
        children = psutil.Process(chaos.pid).children()
        chaos.send_signal(signal.SIGINT)
        output, _ = chaos.communicate()
    assert chaos.returncode == 130 and "Traceback" not in output, output
    assert len(children) >= 4 and not [child for child in children if child.is_running()]
    assert list(tmp_path.iterdir()) == []


def test_the_headings_that_it_reads_are_the_checkouts_own():
    assert HEADINGS.keys() <= catalogue("sw").keys()


def test_each_phrase_that_it_reads_is_one_of_the_gateways_own():
    phrases = [phrase for either, *_ in PHRASES for phrase in either.split("|")]
    assert [p for p in phrases if not any(re.search(p, text) for text in catalogue("sw"))] == []


def planned(seed):
    plan = make_plan(seed, Workload(seed, 300))
    return repr((plan.acts, plan.clock_ahead_s))


def test_the_seed_fixes_the_workload_and_the_faults():
    assert planned(7) == planned(7) != planned(8)


@pytest.mark.parametrize("seed", range(5))
def test_the_smallest_run_plans_every_route_and_blow(seed):
    plan = make_plan(seed, Workload(seed, 300))
    played = [payment for act in plan.acts for payment in act.payments]
    assert [payment.number for payment in played] == list(range(300))
    assert {payment.route for payment in played} == set(ROUTES)
    assert {act.blow for act in plan.acts} == set(BLOWS)


def test_an_amount_names_its_payment_in_the_largest_run():
    payments = Workload(1, MOST_PAYMENTS).payments
    assert all(number_of(p.amount) == number_of(p.amount - 1) == p.number for p in payments)
    assert payments[-1].amount <= 250_000
    assert {len(number) for p in payments for number in p.strangers} == {len("+254711000001")}
