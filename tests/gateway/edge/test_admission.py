import asyncio

from simulators.ussd import Phone
from tests.support.stack import eventually


async def test_a_queue_of_api_calls_is_cut_off_and_leaves_dialogues_their_connections(start):
    stack = await start(works=False)
    shop, amina, brian = await stack.merchant(), await stack.customer(), await stack.customer()
    await shop.ask(brian.msisdn)
    body = {"msisdn": amina.msisdn, "amount": "1", "currency": "KES"}
    calls = []

    async def turned_away():
        calls.append(asyncio.create_task(shop.api.post("/v1/payment-requests", **body)))
        await asyncio.sleep(0.02)
        return next((call.result() for call in calls if call.done()), None)

    async with stack.db.transaction() as tx:
        await tx.value("SELECT 1 FROM accounts WHERE id = $1 FOR UPDATE", amina.id)
        refusal = await eventually(turned_away)
        assert (refusal.status, refusal["code"]) == (503, "overloaded")
        assert refusal.headers["Retry-After"]
        phone = Phone.in_demo(stack.http, stack.world.demo, brian.msisdn)
        await phone.dial(stack.world.demo["service_code"])
        await phone.choose("Pay")
        assert (await phone.send(brian.pin)).text.startswith("Paid")
    made = sum(answer.status == 201 for answer in await asyncio.gather(*calls))
    assert len((await amina.api.get("/v1/payer/requests"))["data"]) == made > 0
    assert (await shop.api.post("/v1/payment-requests", **body)).status == 201
