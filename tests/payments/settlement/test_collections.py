import asyncio

import pytest

from payments.money import parse_amount
from payments.settlement import attempts
from tests.support.providers import NAMES
from tests.support.stack import eventually

MONEY_MOVES = (
    "none",
    "busy",
    "drop_reply",
    "drop_reply+lose_callback",
    "server_error",
    "server_error+lose_callback",
    "lose_callback",
    "duplicate_callback",
    "early_callback",
    "early_callback+drop_reply",
    "late_callback",
    "wrong_amount_callback",
)
CHALLENGED_CARD = "4000002760003184"


@pytest.mark.parametrize("name", NAMES)
async def test_whatever_is_lost_or_doubled_the_payer_is_charged_once(stage, name):
    scene = await stage(name)
    for fault in MONEY_MOVES:
        await scene.paid(fault)

    charges = scene.sim.charges()
    assert [charge["amount"] for charge in charges] == [scene.amount] * len(MONEY_MOVES)
    each = parse_amount(scene.amount, scene.merchant.currency)
    assert await scene.holds("clearing") == -each * len(MONEY_MOVES)
    assert await scene.stack.db.value("SELECT count(*) FROM cases") == 0


@pytest.mark.parametrize("name", NAMES)
async def test_a_definite_failure_reopens_the_request(stage, name):
    scene = await stage(name)
    for fault in ("decline", "insufficient_funds", "forged_callback", "decline+lose_callback"):
        request_id = await scene.collect(fault)
        [attempt] = (await scene.merchant.until(request_id, "pending"))["attempts"]
        assert (attempt["outcome"], attempt["category"]) == ("failed", "action_required")
        assert (attempt["code"] == "insufficient_funds") == (fault == "insufficient_funds")
    assert scene.sim.charges() == []


@pytest.mark.parametrize("name", ["momo", "stripe", "operator_wallet"])
async def test_a_lost_send_is_repeated_under_its_key_where_that_is_safe(stage, name):
    scene = await stage(name)
    attempt = await scene.attempt(await scene.paid("drop_request"))
    assert attempt["sends"] == 2
    assert len(scene.sim.charges()) == 1


async def test_a_lost_mpesa_push_is_never_repeated_or_released(stage):
    scene = await stage("mpesa", {"escalate_unknown_after_s": 0.3, "cancel_after_s": 3})
    request_id = await scene.collect("drop_request")
    case = await scene.case("unknown_outcome")
    attempt = await scene.attempt(request_id, "now() > created_at + interval '3.5 s'")

    assert (attempt["id"], attempt["sends"]) == (case["attempt_id"], 1)
    request = await scene.merchant.request(request_id)
    assert request["status"] == "processing"
    assert "do not take cash yet" in request["attempts"][0]["advice"]


async def test_refusals_that_run_out_release_the_claim(stage):
    scene = await stage("mpesa", {"most_sends": 3})
    scene.sim.faults.set(outage="busy")
    attempt = await scene.attempt(await scene.collect(), "status = 'failed'")
    assert (attempt["category"], attempt["code"]) == ("retryable", "provider_unavailable")
    assert scene.sim.calls.total() == 3


async def test_refusals_after_one_ambiguous_send_release_nothing(stage):
    scene = await stage("momo", {"most_sends": 3, "escalate_unknown_after_s": 0.1})
    scene.sim.faults.set(next=["drop_request", "busy", "busy"])
    request_id = await scene.collect()
    await scene.case("unknown_outcome")
    attempt = await scene.attempt(request_id, "sends = 3 AND polls > 5")
    assert (attempt["status"], attempt["sends"]) == ("unknown", 3)


async def test_a_prompt_left_open_is_escalated_and_the_case_closes_by_itself(stage):
    scene = await stage("momo", {"escalate_after_s": 0.5})
    request_id = await scene.collect("hold")
    await scene.case("unknown_outcome")
    await eventually(lambda: asyncio.sleep(0, scene.sim.pending()))
    await scene.sim.release()
    await scene.merchant.until(request_id, "paid")
    assert await scene.stack.db.value("SELECT resolution FROM cases") == "settled"


async def test_a_late_callback_attaches_the_receipt(stage):
    scene = await stage("mpesa")
    request_id = await scene.paid("late_callback")
    attempt = await scene.attempt(request_id, "receipt IS NOT NULL AND due_at IS NULL")
    assert attempt["receipt"] == scene.sim.charges()[0]["receipt"]


async def test_three_d_secure_passed(stage):
    scene = await stage("stripe", {"first_poll_s": 300, "slowest_poll_s": 300})
    request_id = await scene.collect("lose_callback", card=CHALLENGED_CARD)
    attempt = await scene.attempt(request_id, "next_action IS NOT NULL")
    scene.sim.authenticate(attempt["next_action"]["client_secret"])
    await attempts.look_now(scene.stack.core, attempt["id"])
    await scene.merchant.until(request_id, "paid")
    assert (await scene.attempt(request_id))["next_action"] is None


@pytest.mark.parametrize("why", ["gives up", "walks away", "request expires"])
async def test_three_d_secure_left_unfinished_is_cancelled_before_release(stage, why):
    scene = await stage("stripe", {"cancel_after_s": 3 if why == "walks away" else 240})
    expires_in = 3 if why == "request expires" else 900
    request_id = await scene.collect(card=CHALLENGED_CARD, expires_in=expires_in)
    attempt = await scene.attempt(request_id, "next_action IS NOT NULL")
    if why == "gives up":
        await attempts.give_up(scene.stack.core, attempt["id"])
    await scene.merchant.until(request_id, "expired" if expires_in == 3 else "pending")
    assert scene.sim.calls[f"/v1/payment_intents/{attempt['provider_ref']}/cancel"] == 1
    assert scene.sim.charges() == []


async def test_a_provider_switched_off_still_settles_what_is_in_flight(stage):
    scene = await stage("momo", works=False)
    request_id = await scene.collect("hold")
    await scene.work_once()
    await scene.stack.spawn(providers={"momo": {"enabled": False}})
    await scene.sim.release()
    await scene.merchant.until(request_id, "paid")
