"""Refunds, payouts and schedules, from the API call to the phone and the events list."""

import pytest

from tests.support import schedules
from tests.support.notify import drained, texts

PHONE = "+254722000555"
OWNER = "+254722000101"


@pytest.fixture
async def shop(stack):
    return await stack.merchant(msisdn=OWNER)


@pytest.fixture
async def payer(stack):
    return await stack.customer(msisdn=PHONE)


async def events(stack, shop):
    await drained(stack)
    return {event["type"]: event["data"] for event in (await shop.api.get("/v1/events"))["data"]}


async def test_a_refund_and_a_payout(stack, shop, payer):
    request_id = await shop.ask(PHONE)
    await payer.pay(request_id)
    refund = await shop.api.post(f"/v1/payment-requests/{request_id}/refunds", amount="50")
    payout = await shop.api.post("/v1/payouts", amount="100")
    await stack.inbox.wait_for(PHONE, "sms", "Mama Njeri has refunded you KES 50.00.")
    await stack.inbox.wait_for(OWNER, "sms", "KES 100.00 from your balance has been sent", 60)
    told = await events(stack, shop)
    assert told["refund.succeeded"] == refund.json
    assert told["payout.succeeded"] == (await shop.api.get(f"/v1/payouts/{payout['id']}")).json


async def test_a_schedule_from_proposal_to_a_charge_that_fails(stack, shop, payer):
    schedule_id = await schedules.propose(shop, PHONE, "600", "weekly")
    await drained(stack)
    await schedules.act(payer, schedule_id, "agree", amount="600", pin=payer.pin)
    await stack.inbox.wait_for(PHONE, "sms", "Paid KES 600.00")
    await schedules.wake(stack, schedule_id)
    await stack.inbox.wait_for(PHONE, "sms", "KES 600.00 will be paid to Mama Njeri on ")
    await schedules.wake(stack, schedule_id)
    await stack.inbox.wait_for(PHONE, "sms", "could not be taken (not enough money). Dial *384*1#")
    await shop.api.post(f"/v1/schedules/{schedule_id}/amount", amount="700")
    await stack.inbox.wait_for(PHONE, "sms", "from KES 600.00 to KES 700.00 every week")
    await shop.api.post(f"/v1/schedules/{schedule_id}/skip", number=3)
    await schedules.act(payer, schedule_id, "pause")
    await schedules.act(payer, schedule_id, "cancel")
    told = await events(stack, shop)
    assert texts(stack, PHONE)[0] == (
        "Pay KES 600.00 to Mama Njeri every week? Dial *384*1# to agree or decline."
    )
    for ending in ("is skipped.", "to resume or cancel.", "are cancelled."):
        assert sum(text.endswith(ending) for text in texts(stack, PHONE)) == 1
    assert told["schedule.upcoming"]["amount"] == "600.00"
    assert told["schedule.cancelled"]["schedule"]["status"] == "cancelled"
