import pytest

from payments import pins, sign_in
from tests.support.notify import called, drained, next_retry_s, skip_waits, texts
from tests.support.stack import eventually

PHONE = "+254722000555"
SERVICES = ["fcm", "apns", "webpush"]


async def install(stack, payer, service):
    """Sign in on a new device and register it. Returns its session and its registration."""
    app = stack.client(await sign_in.payer_token(stack.core, payer.id))
    simulator = stack.api.at(stack.world.url)
    device = (await simulator.post(f"/phones/{payer.msisdn}/devices", service=service)).json
    assert (await app.post("/v1/payer/devices", **device)).status == 201
    return app, device


def pushes(stack, msisdn=PHONE):
    return [m for m in stack.inbox.messages(msisdn) if m["channel"] == "push"]


@pytest.fixture
async def payer(stack):
    return await stack.customer(msisdn=PHONE)


@pytest.fixture
async def shop(stack):
    return await stack.merchant()


async def test_every_device_is_prompted_and_the_result_replaces_the_prompt(stack, shop, payer):
    for service in SERVICES:
        await install(stack, payer, service)
    request_id = await shop.ask(
        PHONE, expires_in=300, description='<b>"Milk"</b>\n1. Pay ' + "🌽" * 170
    )
    await drained(stack)
    await payer.pay(request_id)
    await drained(stack)
    for service in SERVICES:
        prompt, result = (push for push in pushes(stack) if push["service"] == service)
        assert prompt["data"] == {
            "type": "prompt",
            "title": "Pay KES 150.00 to Mama Njeri?",
            "body": f"Their note: \"<b>'Milk'</b> 1. Pay {'🌽' * 170}\"",
            "tag": request_id,
            "request_id": request_id,
            "status": "pending",
        }
        assert 240 < prompt["lifetime_s"] <= 300
        assert result["replaces"] == prompt["replaces"] != ""
        assert result["data"]["status"] == "paid" and "Paid KES 150.00" in result["text"]


async def test_a_result_does_not_overtake_a_prompt_in_flight(stack, shop, payer):
    await install(stack, payer, "webpush")
    faults = stack.world.services["webpush"].faults
    faults.answering.clear()
    request_id = await shop.ask(PHONE)
    await called(faults)
    await shop.api.post(f"/v1/payment-requests/{request_id}/cancel")
    held = "SELECT true FROM deliveries WHERE NOT prompts AND due_at IS NOT NULL AND tries = 0"
    await eventually(lambda: stack.db.value(held))
    faults.answering.set()
    await drained(stack)
    assert [push["data"]["status"] for push in pushes(stack)] == ["pending", "cancelled"]


async def test_a_new_device_hears_once_of_what_is_waiting(stack, shop, payer):
    await install(stack, payer, "apns")
    await shop.ask(PHONE)
    await drained(stack)
    app, device = await install(stack, payer, "fcm")
    await app.post("/v1/payer/devices", **device)
    await drained(stack)
    assert [push["service"] for push in pushes(stack)] == ["apns", "fcm"]
    assert len(texts(stack, PHONE)) == 1


async def test_dead_tokens_are_dropped(stack, shop, payer):
    for service in SERVICES:
        _, device = await install(stack, payer, service)
        stack.world.services["apps"].uninstalled.add(device["token"].rpartition("/")[2])
    await shop.ask(PHONE)
    await drained(stack)
    assert (await payer.api.get("/v1/payer/devices"))["data"] == []


async def test_a_fault_of_ours_costs_nobody_their_device(stack, shop, payer):
    await install(stack, payer, "fcm")
    await install(stack, payer, "apns")
    stack.world.services["fcm"].faults.next.append((404, {}))
    stack.world.services["apns"].refusals.append((400, "BadDeviceToken"))
    await shop.ask(PHONE)
    await drained(stack)
    assert pushes(stack) == [] and len((await payer.api.get("/v1/payer/devices"))["data"]) == 2


@pytest.mark.parametrize("ending", ["sign out", "unregister", "reset", "expiry", "new owner"])
async def test_pushes_end_with_the_session(stack, shop, payer, ending):
    app, device = await install(stack, payer, "fcm")
    if ending == "sign out":
        await app.delete("/v1/payer/sessions/current")
    elif ending == "unregister":
        [listed] = (await app.get("/v1/payer/devices"))["data"]
        stranger = await stack.customer()
        assert (await stranger.api.delete(f"/v1/payer/devices/{listed['id']}")).status == 404
        assert (await app.delete(f"/v1/payer/devices/{listed['id']}")).status == 204
    elif ending == "reset":
        await pins.reset(stack.core, payer.id, "test")
    elif ending == "expiry":
        await stack.db.value("UPDATE credentials SET expires_at = now() WHERE kind = 'payer'")
    else:
        await (await stack.customer()).api.post("/v1/payer/devices", **device)
    await shop.ask(PHONE)
    await drained(stack)
    assert pushes(stack) == [] and any("Pay KES" in text for text in texts(stack, PHONE))


@pytest.mark.parametrize(
    ("service", "headers", "least_s"),
    [("fcm", {"Retry-After": "200"}, 200), ("fcm", {}, 60), ("webpush", {"Retry-After": "90"}, 90)],
)
async def test_retry_after_is_honoured(stack, shop, payer, service, headers, least_s):
    await install(stack, payer, service)
    stack.world.services[service].faults.next.append((429, headers))
    await shop.ask(PHONE)
    assert least_s - 30 < await next_retry_s(stack, service) <= least_s * 1.2
    await skip_waits(stack)
    await stack.inbox.wait_for(PHONE, "push")


@pytest.mark.parametrize("service", ["fcm", "apns"])
async def test_an_expired_token_of_ours_is_renewed(stack, shop, payer, service):
    await install(stack, payer, service)
    await shop.ask(PHONE)
    await drained(stack)
    stack.world.services["fcm"].access_tokens.clear()
    stack.world.services["apns"].refusals.append((403, "ExpiredProviderToken"))
    await shop.ask(PHONE, "20")
    await next_retry_s(stack, service)
    await skip_waits(stack)
    await stack.inbox.wait_for(PHONE, "push", "KES 20.00")


async def test_the_simulated_services_refuse_a_wrong_key(start, world):
    keys = {name: world.settings["notify"][name]["private_key"] for name in SERVICES}
    stack = await start(
        notify={
            "fcm": {"client_email": "other@dialpay.example"},
            "apns": {"private_key": keys["webpush"]},
            "webpush": {"private_key": keys["apns"]},
        }
    )
    payer = await stack.customer(msisdn=PHONE)
    for service in SERVICES:
        await install(stack, payer, service)
    await (await stack.merchant()).ask(PHONE)
    await next_retry_s(stack, "fcm")
    await next_retry_s(stack, "apns")
    await called(world.services["webpush"].faults)
    await eventually(lambda: stack.db.value("SELECT count(*) = 2 FROM deliveries"))
    assert pushes(stack) == []


async def test_a_bad_registration_is_refused_by_name(stack, payer):
    good = stack.world.services["apps"].install(PHONE, "webpush")
    for body, code in [
        (good | {"auth": "c2hvcnQ"}, "invalid_keys"),
        (good | {"p256dh": "B" + "A" * 86}, "invalid_keys"),
        (good | {"token": "ftp://push.example/x"}, "invalid_url"),
        (good | {"token": "https://127.0.0.2/x"}, "address_not_allowed"),
        ({"service": "apns", "token": "../../other"}, "invalid_token"),
        ({"service": "fcm", "token": ""}, "invalid_token"),
    ]:
        answer = await payer.api.post("/v1/payer/devices", **body)
        assert (answer.status, answer["code"]) == (422, code)
    assert len((await stack.api.get("/v1/push/vapid-key"))["public_key"]) == 87
