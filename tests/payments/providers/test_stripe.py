import json
import time
from datetime import UTC, datetime, timedelta

import pytest
import stripe
from aiohttp import web

from payments.errors import Invalid
from payments.providers.base import State
from payments.providers.stripe.units import from_stripe, to_stripe

ALWAYS_CHALLENGED, CHALLENGED_UNTIL_SAVED = "4000002760003184", "4000002500003155"


@pytest.fixture
def name():
    return "stripe"


def error(kind="invalid_request_error", **fields):
    return {"error": {"type": kind, "message": "…", **fields}}


def card(rig, number, **more):
    return {"payment_method": rig.simulator.new_card(number), **more}


def is_cancelled(rig, order):
    return rig.simulator.intents[order.provider_ref].cancelled


async def statement(rig):
    now = datetime.now(UTC)
    lines = rig.provider.statement(now - timedelta(hours=1), now + timedelta(minutes=1))
    return [line async for line in lines]


@pytest.mark.parametrize(
    ("status", "body", "should_retry", "category", "ambiguous"),
    [
        (409, error(code="idempotency_key_in_use"), None, "retryable", True),
        (429, error(code="rate_limit"), None, "retryable", False),
        (400, error(code="lock_timeout"), "true", "retryable", True),
        (500, error("api_error"), None, "retryable", True),
        (502, "Bad Gateway", None, "retryable", True),
        (500, error("api_error"), "false", "unknown", True),
        (424, error("api_error"), None, "unknown", True),
        (400, error("idempotency_error"), None, "unknown", True),
        (400, error(code="payment_intent_unexpected_state"), None, "unknown", True),
        *((status, error(), None, "invalid", False) for status in (400, 401, 403, 404)),
    ],
)
async def test_answers_to_a_confirmation(rig, status, body, should_retry, category, ambiguous):
    rig.script(
        "/confirm", status, body, {"Stripe-Should-Retry": should_retry} if should_retry else {}
    )
    order, report = await rig.send()
    assert (report.state, report.category, report.ambiguous) == (State.ERROR, category, ambiguous)
    assert rig.simulator.calls[f"/v1/payment_intents/{order.provider_ref}/confirm"] == 1


async def test_every_decline_is_final_only_once_the_intent_is_cancelled(rig):
    hidden = (
        "do_not_honor generic_decline call_issuer processing_error try_again_later approve_with_id "
        "fraudulent lost_card stolen_card do_not_try_again duplicate_transaction something_new"
    )
    expected = dict.fromkeys(hidden.split(), "card_declined") | {
        "insufficient_funds": "insufficient_funds",
        "expired_card": "card_expired",
        "incorrect_cvc": "card_details_wrong",
        "card_velocity_exceeded": "limit_reached",
    }
    for decline, code in expected.items():
        rig.simulator.refusal = lambda _, decline=decline: decline
        order, report = await rig.send(fault="lose_callback")
        assert (report.state, report.category, report.code) == ("failed", "action_required", code)
        assert is_cancelled(rig, order)


@pytest.mark.parametrize("status", [401, 429, 500])
async def test_a_decline_that_cannot_be_cancelled_keeps_the_claim(rig, status):
    rig.script("/cancel", status, error())
    order, report = await rig.send(instrument=card(rig, "4000000000000002"))
    assert (report.state, report.category, report.ambiguous) == (State.ERROR, "unknown", True)
    assert (await rig.provider.look_up(order)).code == "card_declined"
    assert is_cancelled(rig, order)


async def test_a_replayed_500_is_settled_by_looking_and_never_by_a_new_key(rig):
    order, _ = await rig.send(fault="server_error")
    assert (await rig.provider.send(order)).category == "unknown"
    assert (await rig.provider.look_up(order)).state is State.SUCCEEDED
    assert len(rig.simulator.charges()) == 1


async def test_a_confirmation_that_arrives_after_the_cancel_charges_nothing(rig):
    order = await rig.prepared()
    assert (await rig.provider.cancel(order)).state is State.FAILED
    assert (await rig.provider.send(order)).state is State.FAILED
    assert rig.simulator.charges() == []


@pytest.mark.parametrize("ending", ["passed", "failed", "abandoned"])
async def test_3d_secure(rig, ending):
    order, report = await rig.send(instrument=card(rig, ALWAYS_CHALLENGED))
    assert report == await rig.provider.look_up(order)
    assert report.state is State.PENDING
    if ending != "abandoned":
        rig.simulator.authenticate(report.next_action["client_secret"], ending == "passed")
    report = await rig.provider.cancel(order)
    codes = {"passed": None, "failed": "authentication_required", "abandoned": "cancelled"}
    assert report.code == codes[ending]
    assert len(rig.simulator.charges()) == (ending == "passed") != is_cancelled(rig, order)


async def test_a_challenge_passed_during_the_cancel_is_a_payment(rig):
    order, report = await rig.send(instrument=card(rig, ALWAYS_CHALLENGED))
    secret = report.next_action["client_secret"]
    stale = rig.simulator.authenticate(secret) | {"status": "requires_action"}
    rig.script(order.provider_ref, 200, stale)
    assert (await rig.provider.cancel(order)).state is State.SUCCEEDED


@pytest.mark.parametrize(
    ("number", "code"),
    [(CHALLENGED_UNTIL_SAVED, None), (ALWAYS_CHALLENGED, "authentication_required")],
)
async def test_a_saved_card_is_charged_without_its_holder(rig, number, code):
    order, report = await rig.send(instrument=card(rig, number, save="true"))
    rig.simulator.authenticate(report.next_action["client_secret"])
    saved = (await rig.outcome(order)).saved_instrument
    assert (saved["brand"], saved["last4"]) == ("visa", number[-4:])
    later, report = await rig.send(instrument=saved | {"off_session": "true"})
    assert (report.code, is_cancelled(rig, later)) == (code, code is not None)
    assert len(rig.simulator.charges()) == (1 if code else 2)


async def test_a_card_is_kept_only_when_asked(rig):
    instrument = card(rig, "4242424242424242")
    assert (await rig.send(instrument=instrument))[1].saved_instrument is None
    assert (await rig.provider.prepare(rig.order(instrument=instrument))).category == "invalid"


@pytest.mark.parametrize(
    ("currency", "amount", "on_the_wire", "charged"),
    [
        ("USD", 15_99, 1599, "15.99"),
        ("KES", 150_50, 15050, "150.50"),
        ("UGX", 5_000, 500000, "5000"),
        ("RWF", 5_000, 5000, "5000"),
    ],
)
async def test_sums_arrive_in_stripes_units(rig, currency, amount, on_the_wire, charged):
    assert (to_stripe(amount, currency), from_stripe(on_the_wire, currency)) == (
        on_the_wire,
        amount,
    )
    _, report = await rig.send(amount=amount, currency=currency)
    assert (report.amount, report.currency) == (amount, currency)
    assert rig.simulator.charges()[0]["amount"] == charged


async def test_sums_outside_stripes_range_are_refused(rig):
    rig.provider.check_amount("collect", 999_999, "UGX")
    rig.provider.check_amount("refund", 1, "USD")
    for amount, currency in ((49, "USD"), (1_000_000, "UGX")):
        with pytest.raises(Invalid):
            rig.provider.check_amount("collect", amount, currency)


async def test_a_refund_whose_reply_was_lost_is_told_from_its_neighbours(rig):
    payment = await rig.paid()
    lost, _ = await rig.send("refund", "drop_reply", amount=3_00, **payment)
    await rig.send("refund", amount=4_00, **payment)
    assert (await rig.provider.look_up(lost)).amount == 3_00
    too_much = (await rig.send("refund", amount=8_01, **payment))[1]
    assert (too_much.category, too_much.ambiguous) == ("invalid", False)


async def test_a_payout_needs_a_connect_account(rig):
    assert (await rig.send("payout", instrument={}))[1].code == "no_account"


async def test_a_statement_has_fees_refunds_and_transfers(rig):
    rig.simulator.faults.set(fee_basis_points=300)
    await rig.send("refund", amount=5_00, **await rig.paid())
    await rig.send("payout", amount=2_00)
    lines = await statement(rig)
    assert {line.kind: line.amount for line in lines} == {
        "collect": 15_00,
        "fee": -45,
        "refund": -5_00,
        "payout": -2_00,
    }
    assert {line.key for line in lines} == {*rig.orders, None}


async def test_a_converted_charge_is_listed_in_the_currency_that_was_paid(rig):
    entry = {"id": "txn_1", "amount": 135, "fee": 34, "currency": "usd", "created": 1}
    source = {"id": "ch_1", "amount": 500000, "currency": "ugx", "payment_intent": "pi_1"}
    data = [
        entry | {"reporting_category": "charge", "source": source},
        entry | {"reporting_category": "dispute", "amount": -135, "fee": 0, "source": source},
        entry | {"reporting_category": "payout", "amount": -101, "fee": 0, "source": None},
    ]
    rig.script("balance_transactions", 200, {"object": "list", "data": data, "has_more": False})
    assert [(line.kind, line.amount, line.currency) for line in await statement(rig)] == [
        ("collect", 5_000, "UGX"),
        ("fee", -34, "USD"),
        ("reversal", -5_000, "UGX"),
        ("other", -101, "USD"),
    ]


def signed(kind, secret, age_s=0):
    body = json.dumps({"type": kind, "data": {"object": {"metadata": {"dialpay_key": "k"}}}})
    header = stripe.WebhookSignature.generate_signature_header(
        body, secret, int(time.time()) - age_s
    )
    return {"Stripe-Signature": header}, body.encode(), None


async def test_webhooks_need_a_fresh_signature_under_any_current_secret(rig):
    provider = rig.configure(webhook_secrets=["whsec_old", "whsec_new"])
    paid = "payment_intent.succeeded"
    for secret in ("whsec_old", "whsec_new"):
        assert (await provider.read_callback(*signed(paid, secret))).key == "k"
    assert (await provider.read_callback(*signed("customer.created", "whsec_new"))).claim is None
    headers, body, _ = signed(paid, "whsec_new")
    for refused in (
        signed(paid, "whsec_other"),
        signed(paid, "whsec_new", age_s=301),
        (headers, body + b" ", None),
        ({"Stripe-Signature": "t=1,v1=\udcff"}, body, None),
    ):
        with pytest.raises(Invalid):
            await provider.read_callback(*refused)
    with pytest.raises(Invalid):
        await rig.configure(webhook_secrets=[]).read_callback(headers, body, None)


async def test_a_refused_secret_key_is_not_quoted(rig):
    rig.script("payment_intents", 401, error(message="Invalid API Key: sk_test_***ated"))
    assert "sk_test" not in (await rig.provider.prepare(rig.order())).detail


async def test_a_reply_cut_in_the_middle_of_its_body_is_ambiguous(rig):
    order = await rig.prepared()
    half = web.Response(text='{"id": "pi_', headers={"Content-Length": "500"})
    half.force_close()
    rig.simulator.script("/confirm", half)
    report = await rig.provider.send(order)
    assert (report.category, report.ambiguous) == ("retryable", True)
