"""Schedules paid through providers, against the simulators."""

from payments import sign_in
from tests.support.schedules import history, next_date, propose
from tests.support.stack import PIN, eventually

GUEST = "/v1/guest/schedules"
AMERICAN, KENYAN = "+12025550143", "+254722000001"


async def guest_of(stack, msisdn):
    code = await stack.sms_code(msisdn)
    session = await stack.api.post("/v1/auth/guest-sessions", msisdn=msisdn, code=code)
    return stack.client(session["token"])


async def until(shop, schedule, expected):
    async def reached():
        return await history(shop, schedule) == expected

    await eventually(reached)


async def saved_card(stack, shop, guest):
    link = await shop.api.post("/v1/payment-links", amount="1")
    token = stack.world.services["stripe"].new_card()
    payment = {"amount": "1", "method": "card", "payment_method": token, "save_card": True}
    await guest.post(f"/v1/guest/checkouts/{link['code']}/payments", **payment)

    async def saved():
        return (await guest.get("/v1/guest/cards"))["data"]

    return (await eventually(saved))[0]["id"]


async def test_a_guests_card_is_charged_until_it_is_removed(stack):
    shop, guest = await stack.merchant(country="US"), await guest_of(stack, AMERICAN)
    card = await saved_card(stack, shop, guest)
    order = {"payee_id": shop.id, "amount": "15", "frequency": "weekly", "card_id": card}
    schedule = (await guest.post(GUEST, **order))["id"]
    await until(shop, schedule, ["paid"])
    assert [c["amount"] for c in stack.world.services["stripe"].charges()] == ["1.00", "15.00"]

    swapped_sim = await guest_of(stack, AMERICAN)
    assert (await swapped_sim.post(f"{GUEST}/{schedule}/pause"))["status"] == "paused"
    resumed = await swapped_sim.post(f"{GUEST}/{schedule}/agree", amount="15")
    assert resumed["code"] == (await swapped_sim.post(GUEST, **order))["code"]
    assert resumed["code"] == "card_needs_entering"
    assert (await guest.post(f"{GUEST}/{schedule}/agree", amount="15"))["status"] == "active"

    await guest.post(f"{GUEST}/{schedule}/skip", number=2)
    await guest.delete(f"/v1/guest/cards/{card}")
    await next_date(stack, schedule)
    await until(shop, schedule, ["paid", "skipped: payer", "pending"])
    assert await stack.db.value("SELECT count(*) FROM attempts") == 2


async def test_mobile_money_is_prompted_and_the_schedule_survives_registering(stack):
    shop = await stack.merchant()
    schedule = await propose(shop, KENYAN)
    unproven = await stack.api.post("/v1/auth/guest-sessions", msisdn=KENYAN)
    assert (await stack.client(unproven["token"]).get(GUEST))["code"] == "code_required"

    guest = await guest_of(stack, KENYAN)
    assert (await guest.post(f"{GUEST}/{schedule}/agree", amount="100"))["method"] == "mobile_money"
    await until(shop, schedule, ["paid"])
    registered = await stack.customer("1000", msisdn=KENYAN)
    assert (await registered.api.get(f"/v1/payer/schedules/{schedule}"))["status"] == "active"

    stack.world.services["mpesa"].faults.set(next=["decline"])
    await next_date(stack, schedule)
    await until(shop, schedule, ["paid", "pending"])
    assert len(stack.world.services["mpesa"].charges()) == 1
    assert await registered.balance() == "1000.00"


async def test_with_wallets_off_the_operators_system_checks_the_pin_and_is_debited(start, world):
    wallet = world.services["operator_wallet"]
    wallet.open_account(KENYAN, pin=PIN, balance="500")
    stack = await start(wallets=False, providers={"operator_wallet": wallet.settings})
    shop = await stack.merchant()
    schedule = await propose(shop, KENYAN)
    payer_id = await stack.db.value("SELECT payer_id FROM schedules")
    payer = stack.client(await sign_in.payer_token(stack.core, payer_id))
    path, terms = f"/v1/payer/schedules/{schedule}/agree", {"amount": "100"}
    assert (await payer.post(path, **terms, pin="9999"))["code"] == "wrong_pin"
    assert (await payer.post(path, **terms, pin=PIN))["method"] == "operator_wallet"
    await until(shop, schedule, ["paid"])
    assert wallet.balance(KENYAN) == 400
