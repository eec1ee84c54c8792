"""What it takes to use a saved card. Holding the SIM never suffices."""

import pytest

from payments import pins, sign_in
from tests.support.checkout import CHALLENGED, DECLINED, GUEST, Guest, lawn, stripe
from tests.support.stack import PIN, eventually

BROWSER = {"Cookie": "dp_browser=the-one-that-saved-it"}
NEW_PIN = "7391"


async def pay_by_card(app, merchant, card_id, pin=PIN, headers=None):
    path = f"/v1/payer/requests/{await merchant.ask(GUEST, '20.00')}/pay-by-card"
    return await app.call("POST", path, json={"card_id": card_id, "pin": pin}, headers=headers)


async def save_in_browser(stack, client, path, **more):
    body = {"amount": "15.00", "method": "card", "save_card": True} | more
    body["payment_method"] = stripe(stack).new_card()
    answer = await client.call("POST", path, json=body, headers=BROWSER | {"Idempotency-Key": "1"})
    assert answer.status == 201, answer.json
    return await eventually(lambda: stack.db.value("SELECT id FROM saved_cards"))


async def test_a_card_is_offered_only_to_the_session_that_saved_it(stack):
    _, link = await lawn(stack, single_use=False)
    typed, saver = await Guest.of(stack), await Guest.of(stack, proven=True)
    assert (await typed.pay(link, save_card=True))["code"] == "code_required"
    await saver.until(await saver.pay(link, DECLINED, save_card=True), "failed")
    assert (await saver.api.get("/v1/guest/cards"))["data"] == []
    card_id = await saver.save_card(link)
    await saver.until(await saver.pay(link, card_id=card_id), "paid")

    swapper = await Guest.of(stack, proven=True)
    stranger = await Guest.of(stack, "+12025550144", proven=True)
    assert (await typed.pay(link, card_id=card_id))["code"] == "code_required"
    assert (await swapper.pay(link, card_id=card_id))["code"] == "card_needs_entering"
    assert (await stranger.pay(link, card_id=card_id))["code"] == "card_not_found"
    assert (await stranger.api.delete(f"/v1/guest/cards/{card_id}")).status == 404
    assert len(stripe(stack).charges()) == 2


async def test_a_card_typed_in_again_is_listed_once_and_removed_everywhere(stack):
    _, link = await lawn(stack, single_use=False)
    phone, laptop = await Guest.of(stack, proven=True), await Guest.of(stack, proven=True)
    ids = [await guest.save_card(link) for guest in (phone, laptop)]
    for guest, card_id in zip((phone, laptop), ids, strict=True):
        [card] = (await guest.api.get("/v1/guest/cards"))["data"]
        assert (card["id"], card["last4"], card["usable"]) == (card_id, "4242", True)
    assert (await laptop.api.delete(f"/v1/guest/cards/{ids[1]}")).status == 204
    assert (await phone.pay(link, card_id=ids[0]))["code"] == "card_not_found"


async def test_registering_with_the_sim_does_not_unlock_a_guests_card(stack):
    merchant, link = await lawn(stack)
    guest = await Guest.of(stack, proven=True)
    card_id = await save_in_browser(
        stack, guest.api, f"/v1/guest/checkouts/{link['code']}/payments"
    )
    app = (await stack.customer(balance=None, msisdn=GUEST)).api
    assert (await guest.api.get("/v1/guest/cards")).status == 401

    [card] = (await app.get("/v1/payer/cards"))["data"]
    assert (card["id"], card["usable"]) == (card_id, False)
    assert (await pay_by_card(app, merchant, card_id))["code"] == "card_needs_entering"
    assert (await pay_by_card(app, merchant, card_id, "1111", BROWSER))["code"] == "wrong_pin"
    assert (await pay_by_card(app, merchant, card_id))["code"] == "card_needs_entering"

    # Used once with both the browser and the PIN, it goes with the PIN to any device.
    for headers in (BROWSER, None):
        answer = await pay_by_card(app, merchant, card_id, headers=headers)
        assert (await merchant.until(answer["request_id"], "paid"))["paid_via"] == "app"


@pytest.mark.parametrize("event", ["change", "reset", "detach"])
async def test_only_a_pin_changed_by_its_owner_keeps_its_cards(start, event):
    stack = await start()
    merchant, link = await lawn(stack, single_use=False)
    owner = await stack.customer(balance=None, msisdn=GUEST)
    path = f"/v1/payer/checkouts/{link['code']}/payments"
    card_id = await save_in_browser(stack, owner.api, path, pin=PIN)
    swapper = await Guest.of(stack, proven=True)
    assert (await swapper.api.get("/v1/guest/cards"))["data"] == []
    assert (await swapper.pay(link, card_id=card_id))["code"] == "card_not_found"
    assert (await owner.api.post(path, amount="15", method="card", card_id=card_id))[
        "code"
    ] == "pin_required"

    if event == "reset":
        code = await pins.reset(stack.core, owner.id, "operator")
        await stack.db.value("UPDATE accounts SET pin_locked_until = NULL")
        given = pins.setup_proof(stack.core, owner.id, code)
    else:
        given = pins.proof(stack.core, owner.id, PIN)
    await pins.replace(stack.core, owner.id, GUEST, given, NEW_PIN, "new", first=event == "reset")
    if event == "detach":
        for msisdn in (None, GUEST):
            await stack.db.value("UPDATE accounts SET msisdn = $2 WHERE id = $1", owner.id, msisdn)

    assert (await swapper.api.get("/v1/guest/cards")).status == 401
    app = stack.client(await sign_in.payer_token(stack.core, owner.id))
    for headers in (None, BROWSER):
        answer = await pay_by_card(app, merchant, card_id, NEW_PIN, headers)
        assert answer.json.get("code") == (None if event == "change" else "card_needs_entering")


async def test_a_saved_card_that_needs_3d_secure_is_finished_at_its_status_page(stack):
    merchant, link = await lawn(stack)
    owner = await stack.customer(balance=None, msisdn=GUEST)

    async def approve(status_url):
        async def secret():
            page = await (await stack.http.get(status_url)).text()
            return page.partition('data-secret="')[2].partition('"')[0]

        stripe(stack).authenticate(await eventually(secret))

    saving = await owner.api.post(
        f"/v1/payer/checkouts/{link['code']}/payments",
        amount="15",
        method="card",
        payment_method=stripe(stack).new_card(CHALLENGED),
        save_card=True,
        pin=PIN,
    )
    await approve(saving["status_url"])
    card_id = await eventually(lambda: stack.db.value("SELECT id FROM saved_cards"))

    answer = await pay_by_card(owner.api, merchant, card_id)
    [attempt] = (await merchant.request(answer["request_id"]))["attempts"]
    for guess in (attempt["id"], f"{attempt['id']}.{'0' * 32}", "é.é"):
        assert (await stack.http.get(f"{stack.url}/payments/{guess}")).status == 404
    await approve(answer["status_url"])
    await merchant.until(answer["request_id"], "paid")
