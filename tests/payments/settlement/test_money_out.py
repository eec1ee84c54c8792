import asyncio
from collections import Counter

import pytest

from payments import accounts, custody
from payments.money import parse_amount
from tests.support.providers import NAMES
from tests.support.stack import eventually


async def refund(merchant, request_id, **body):
    return await merchant.api.post(f"/v1/payment-requests/{request_id}/refunds", **body)


async def until(api, path, status):
    async def reached():
        found = (await api.get(path)).json
        return found if found["status"] == status else None

    return await eventually(reached)


async def paid_from_wallet(stack, amount="150.00", **options):
    merchant, customer = await stack.merchant(**options), await stack.customer()
    request_id = await merchant.ask(customer.msisdn, amount)
    assert (await customer.pay(request_id))["outcome"] == "paid"
    return merchant, customer, request_id


async def test_refunds_in_parts_undo_a_payment_and_its_fee_exactly(stack):
    merchant, customer, request_id = await paid_from_wallet(stack, "100.01", fee_basis_points=333)
    first = await refund(merchant, request_id, amount="33.33", key="once")
    assert (first.status, first["status"], first["fee_returned"]) == (201, "succeeded", "1.10")
    assert (await refund(merchant, request_id, amount="33.33", key="once")).json == first.json
    assert (await refund(merchant, request_id, amount="1", key="once")).status == 422
    assert (await refund(merchant, request_id, amount="66.69"))["code"] == "refund_exceeds_payment"

    rest = await refund(merchant, request_id, key="rest")
    assert rest["amount"] == "66.68"
    assert (await refund(merchant, request_id, key="rest")).json == rest.json
    assert (await refund(merchant, request_id))["code"] == "already_refunded"
    assert (await customer.balance(), await merchant.balance()) == ("1000.00", "0.00")
    assert (await merchant.request(request_id))["amount_refunded"] == "100.01"
    listed = await merchant.api.get(f"/v1/payment-requests/{request_id}/refunds")
    assert listed["data"] == [first.json, rest.json]


async def test_racing_refunds_never_pass_the_payment(stack):
    merchant, customer, request_id = await paid_from_wallet(stack)
    await customer.pay(await merchant.ask(customer.msisdn, "500"))
    answers = await asyncio.gather(*(refund(merchant, request_id, amount="40") for _ in range(12)))
    assert Counter(answer.status for answer in answers) == {201: 3, 422: 9}
    assert await merchant.balance() == "530.00"


async def test_what_cannot_be_refunded(stack):
    merchant, customer, request_id = await paid_from_wallet(stack, msisdn="+254722000900")
    made, other = await refund(merchant, request_id, amount="1"), await stack.merchant("Other")
    assert (await refund(other, request_id)).status == 404
    assert (await other.api.get(f"/v1/refunds/{made['id']}")).status == 404
    assert (await refund(merchant, await merchant.ask(customer.msisdn)))["code"] == "not_paid"
    assert (await merchant.api.post("/v1/payouts", amount="100")).status == 201
    assert (await refund(merchant, request_id))["code"] == "insufficient_funds"


@pytest.mark.parametrize("name", NAMES)
async def test_a_refund_goes_back_through_its_provider_once(stage, name):
    scene = await stage(name, fee_basis_points=200)
    merchant, request_id = scene.merchant, await scene.paid()
    before = await merchant.balance()

    scene.sim.faults.set(next_out=["decline"])
    declined = await refund(merchant, request_id)
    await until(merchant.api, f"/v1/refunds/{declined['id']}", "failed")
    assert await merchant.balance() == before

    for fault, body in (("drop_reply", {"amount": "10"}), ("lose_callback", {})):
        scene.sim.faults.set(next_out=[fault])
        made = await refund(merchant, request_id, **body)
        assert made["status"] == "pending"
        await until(merchant.api, f"/v1/refunds/{made['id']}", "succeeded")

    sent = [parse_amount(out["amount"], merchant.currency) for out in scene.sim.sent_out()]
    assert (len(sent), sum(sent)) == (2, parse_amount(scene.amount, merchant.currency))
    assert float(await merchant.balance()) == await scene.holds("clearing") == 0


async def test_cents_are_refused_before_anything_is_reserved(stage):
    scene = await stage("mpesa")
    request_id = await scene.paid()
    payout = await scene.merchant.api.post("/v1/payouts", amount="20.50")
    partial = await refund(scene.merchant, request_id, amount="20.50")
    assert payout["code"] == partial["code"] == "amount_too_precise"
    assert await scene.merchant.balance() == "150.00"


@pytest.mark.parametrize("name", NAMES)
async def test_a_payout_is_reserved_until_the_provider_is_definite(stage, name):
    scene = await stage(name)
    merchant, currency = scene.merchant, scene.merchant.currency
    await scene.paid()
    if name == "stripe":
        assert (await merchant.api.post("/v1/payouts", amount="1"))["code"] == "payout_unavailable"
        status, output = await scene.stack.cli("payouts", "destination", merchant.till, "acct_1")
        assert status == 0, output

    scene.sim.faults.set(next_out=["insufficient_funds"])
    refused = await merchant.api.post("/v1/payouts", amount=scene.amount)
    await until(merchant.api, f"/v1/payouts/{refused['id']}", "failed")
    assert await merchant.balance() == scene.amount

    scene.sim.faults.set(next_out=["drop_reply+lose_callback"])
    answers = await asyncio.gather(
        *(merchant.api.post("/v1/payouts", amount=scene.amount) for _ in range(4))
    )
    [made] = [answer for answer in answers if answer.status == 201]
    assert parse_amount(made["amount"], currency) == parse_amount(scene.amount, currency)
    await until(merchant.api, f"/v1/payouts/{made['id']}", "succeeded")
    assert [out["amount"] for out in scene.sim.sent_out()] == [scene.amount]
    listed = (await merchant.api.get("/v1/payouts"))["data"]
    assert [payout["status"] for payout in listed] == ["succeeded", "failed"]


async def test_an_unconfirmed_payout_keeps_its_reserve(stage):
    scene = await stage("momo", {"most_sends": 2, "escalate_unknown_after_s": 0.1})
    await scene.paid()
    scene.sim.faults.set(next_out=["drop_request", "busy"])
    made = await scene.merchant.api.post("/v1/payouts", amount="5000")
    assert (await scene.case("unknown_outcome"))["amount"] == -5000
    assert (await scene.merchant.api.get(f"/v1/payouts/{made['id']}"))["unconfirmed"]
    assert await scene.holds("reserve") == 5000


async def test_a_withdrawal_needs_the_pin_happens_once_and_counts_towards_the_day(stage):
    scene = await stage("mpesa", limits={"amounts": {"KES": {"per_payment": 300, "per_day": 400}}})
    customer = await scene.stack.customer()

    async def withdraw(amount, key=None, pin=customer.pin):
        return await customer.api.post("/v1/payer/withdrawals", key, amount=amount, pin=pin)

    assert (await withdraw("300", pin="9999"))["code"] == "wrong_pin"
    assert (await withdraw("301"))["code"] == "amount_too_large"
    scene.sim.faults.set(next_out=["decline"])
    await until(customer.api, f"/v1/payer/withdrawals/{(await withdraw('300'))['id']}", "failed")

    answers = await asyncio.gather(*(withdraw("300", "same") for _ in range(3)))
    [withdrawal_id] = {answer["id"] for answer in answers}
    await until(customer.api, f"/v1/payer/withdrawals/{withdrawal_id}", "succeeded")
    assert (await withdraw("101"))["code"] == "daily_limit"
    assert [(out["msisdn"], out["amount"]) for out in scene.sim.sent_out()] == [
        (customer.msisdn, "300.00")
    ]
    assert await customer.balance() == "700.00"


async def test_withdrawals_racing_payments_cannot_overdraw(stack):
    merchant, customer = await stack.merchant(), await stack.customer()
    asked = [await merchant.ask(customer.msisdn, "200") for _ in range(5)]
    answers = await asyncio.gather(
        *(customer.pay(request_id) for request_id in asked),
        *(customer.api.post("/v1/payer/withdrawals", amount="200", pin="4826") for _ in asked),
    )
    assert [a["code"] for a in answers if a.status >= 400] == ["insufficient_funds"] * 5
    assert await customer.balance() == "0.00"


@pytest.mark.parametrize("name", ["mpesa", "momo", "stripe"])
async def test_a_refund_never_goes_to_the_next_owner_of_a_number(stage, name):
    scene = await stage(name)
    core, request_id = scene.stack.core, await scene.paid()
    msisdn = (await scene.merchant.request(request_id))["msisdn"]
    payer = await accounts.find(core, msisdn)
    await custody.detach(core, payer.id, msisdn, "op", "Recycled.")
    answer = await refund(scene.merchant, request_id, amount="10")
    if name != "stripe":  # A card is refunded whatever became of the phone.
        assert answer["code"] == "number_detached"
        await custody.attach(core, payer, msisdn, "op", "It was theirs after all.")
        answer = await refund(scene.merchant, request_id, amount="10")
    assert answer.status == 201
