import asyncio

import pytest

from payments.settlement import callbacks
from tests.support.stack import eventually


def result(checkout_id, code=0):
    items = [{"Name": "Amount", "Value": 150}, {"Name": "MpesaReceiptNumber", "Value": "FORGED1"}]
    fields = {"ResultCode": code, "CheckoutRequestID": checkout_id}
    return {"Body": {"stkCallback": fields | {"CallbackMetadata": {"Item": items}}}}


async def call_back(scene, attempt, body):
    path = f"/callbacks/attempts/{attempt['callback_token']}"
    return (await scene.stack.api.call("POST", path, json=body)).status


async def test_a_callback_alone_neither_pays_nor_releases(stage):
    scene = await stage("mpesa", works=False)
    request_id = await scene.collect("hold")
    await scene.work_once()
    attempt = await scene.attempt(request_id)
    for code in (0, 1032):
        assert await call_back(scene, attempt, result(attempt["provider_ref"], code)) == 200
        await scene.work_once()
        assert (await scene.merchant.request(request_id))["status"] == "processing"
    assert await call_back(scene, attempt, {"hello": 1}) == 400

    received = await callbacks.of_attempts(scene.stack.core, [attempt["id"]])
    assert [r.claim and r.claim.state for r in received] == ["succeeded", "failed", None]
    assert scene.sim.calls["/mpesa/stkpushquery/v1/query"] == 2


async def test_one_charge_cannot_settle_a_second_attempt(stage):
    scene = await stage("mpesa")
    paid = await scene.attempt(await scene.paid())
    request_id = await scene.collect("drop_request")
    lost = await scene.attempt(request_id, "status = 'unknown'")
    assert await call_back(scene, lost, result(paid["provider_ref"])) == 200
    checked = await scene.attempt(request_id, "hint IS NULL AND NOT leased")
    assert (checked["status"], checked["provider_ref"]) == ("unknown", None)


@pytest.mark.parametrize("name", ["mpesa", "momo", "stripe"])
async def test_a_callback_settles_without_waiting_for_a_poll(stage, name):
    scene = await stage(name, {"first_poll_s": 600, "slowest_poll_s": 600})
    request_id = await scene.collect("hold")
    await eventually(lambda: asyncio.sleep(0, scene.sim.pending()))
    await scene.sim.release()
    await scene.merchant.until(request_id, "paid")


async def test_strangers_are_refused(stack):
    for path, status in (
        (f"/callbacks/attempts/{'0' * 32}", 404),
        ("/callbacks/nobody", 404),
        ("/callbacks/stripe", 400),
        ("/callbacks/mpesa", 400),
    ):
        assert (await stack.api.call("POST", path, json={})).status == status
    assert (await stack.api.call("POST", "/callbacks/stripe", data=bytes(300_000))).status == 413
