"""A confirmation sent again finds the first, whatever has changed in between."""

import pytest

from payments import sources
from tests.support.stack import PIN


@pytest.fixture
async def stack(start):
    return await start(works=False)


async def without_mpesa(stack, payer):
    """The same payer, at a gateway where the operator has switched M-Pesa off."""
    gateway = await stack.spawn("--no-workers", providers={"mpesa": {"enabled": False}})
    return payer.api.at(gateway.url)


async def test_a_payment_in_flight_is_not_refused_when_its_provider_is_switched_off(stack):
    shop, payer = await stack.merchant(), await stack.customer()
    pay = f"/v1/payer/requests/{await shop.ask(payer.msisdn)}/pay"
    for api in (payer.api, later := await without_mpesa(stack, payer)):
        paying = await api.post(pay, source="mpesa")
        topping_up = await api.post("/v1/payer/top-ups", key="one", amount="100")
        assert (paying["outcome"], topping_up["outcome"]) == ("processing", "processing")
    fresh = await later.post("/v1/payer/top-ups", amount="100")
    assert fresh["code"] == "source_unavailable"
    assert await stack.db.value("SELECT count(*) FROM requests") == 2


async def test_a_standing_order_is_the_same_one_after_the_remembered_source_changes(stack):
    shop, payer = await stack.merchant(), await stack.customer()
    order = {"key": "one", "till": shop.till, "amount": "100", "frequency": "daily", "pin": PIN}
    first = await payer.api.post("/v1/payer/schedules", **order)
    await sources.choose(stack.core, payer.id, "mpesa")
    assert (await payer.api.post("/v1/payer/schedules", **order)).json == first.json
    other = await payer.api.post("/v1/payer/schedules", **order, source="mpesa")
    assert other["code"] == "idempotency_key_reused"
