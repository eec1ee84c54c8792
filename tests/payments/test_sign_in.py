"""SMS codes, guest sessions, and a guest's upgrade in place."""

import asyncio

import pytest

from payments import accounts
from simulators.ussd.phone import Phone
from tests.support.checkout import GUEST, Guest, lawn, new_code
from tests.support.stack import PIN

CODES, GUESTS = "/v1/auth/codes", "/v1/auth/guest-sessions"


def another(code):
    return f"{(int(code) + 1) % 10**6:06}"


async def test_the_code_that_is_sent_opens_one_session(stack):
    code = await stack.sms_code(GUEST)
    typed = f" {code[:3]} {code[3:]} "
    answers = await asyncio.gather(
        *(stack.api.post(GUESTS, msisdn=GUEST, code=typed) for _ in range(4))
    )
    assert sorted(answer.status for answer in answers) == [201, 401, 401, 401]


async def test_a_code_is_good_only_while_new_and_for_its_own_number(stack):
    replaced = await new_code(stack, GUEST)
    code = await new_code(stack, GUEST)
    await new_code(stack, "+12025550144")
    assert (await stack.api.post(GUESTS, msisdn=GUEST, code=replaced)).status == 401
    assert (await stack.api.post(GUESTS, msisdn="+12025550144", code=code)).status == 401
    assert (await stack.api.post(GUESTS, msisdn=GUEST, code="")).status == 401
    left_s = "SELECT max(date_part('epoch', expires_at - now())) FROM sign_in_codes"
    assert await stack.db.value(left_s) <= 300
    await stack.db.value("UPDATE sign_in_codes SET expires_at = now()")
    assert (await stack.api.post(GUESTS, msisdn=GUEST, code=code))["code"] == "invalid_code"


@pytest.mark.parametrize(("guesses", "status"), [(4, 201), (5, 401), (30, 401)])
async def test_guesses_use_up_a_code_even_all_at_once(stack, guesses, status):
    code = await new_code(stack, GUEST)
    await asyncio.gather(
        *(stack.api.post(GUESTS, msisdn=GUEST, code=another(code)) for _ in range(guesses))
    )
    assert (await stack.api.post(GUESTS, msisdn=GUEST, code=code)).status == status


@pytest.mark.parametrize(
    ("limit", "fourth_from", "fourth_status"),
    [
        ("codes_per_number_per_hour", "+12025550144", 202),
        ("codes_per_country_per_hour", "+254711000001", 202),
        ("codes_per_address_per_hour", "+254711000001", 429),
        ("codes_per_day", "+254711000001", 429),
    ],
)
async def test_sending_is_capped(start, limit, fourth_from, fourth_status):
    stack = await start(works=False, limits={limit: 2})
    same = "number" in limit
    numbers = [GUEST if same else f"+1202555015{n}" for n in range(3)]
    answers = await asyncio.gather(*(stack.api.post(CODES, msisdn=n) for n in numbers))
    assert sorted(answer.status for answer in answers) == [202, 202, 429]
    assert await stack.db.value("SELECT count(*) FROM outbox") == 2
    assert (await stack.api.post(CODES, msisdn=fourth_from)).status == fourth_status


async def test_codes_go_only_to_listed_countries(stack):
    # Jamaica shares +1 with the United States.
    for msisdn in ("+447400123456", "+18762101234"):
        assert (await stack.api.post(CODES, msisdn=msisdn))["code"] == "country_not_served"


async def test_answers_do_not_reveal_who_has_an_account(stack):
    _, link = await lawn(stack, "KE", single_use=False)

    async def answers(msisdn):
        wrong = {"msisdn": msisdn, "code": another(await new_code(stack, msisdn))}
        typed = await Guest.of(stack, msisdn)
        return [
            (await stack.api.post(GUESTS, **wrong)).json,
            (await stack.api.post("/v1/auth/payer-sessions", **wrong, pin=PIN)).json,
            (await stack.api.post("/v1/auth/registrations", **wrong, pin=PIN, name="A B")).json,
            (await stack.api.post(CODES, msisdn=msisdn)).json,
            (await typed.api.get("/v1/guest/payments")).json,
            (await typed.api.get("/v1/guest/cards")).json,
            (await typed.pay(link, method="mobile_money")).status,
        ]

    assert await answers((await stack.customer()).msisdn) == await answers("+254712000901")


async def test_a_typed_number_keeps_nothing_under_its_account(stack):
    _, link = await lawn(stack)
    typed = await Guest.of(stack)
    await typed.until(await typed.pay(link), "paid")
    assert await accounts.find(stack.core, GUEST) is None
    owner = await Guest.of(stack, proven=True)
    assert (await owner.api.get("/v1/guest/payments"))["data"] == []


async def test_a_guest_neither_sees_nor_spends_the_numbers_wallet(stack):
    merchant, link = await lawn(stack, "KE", single_use=False)
    owner = await stack.customer()
    path = f"/v1/payer/checkouts/{link['code']}/payments"
    assert (await owner.api.post(path, amount="15", pin=PIN))["status"] == "paid"
    waiting = await merchant.ask(owner.msisdn)

    guest = await Guest.of(stack, owner.msisdn, proven=True)
    assert (await guest.api.get("/v1/guest/payments"))["data"] == []
    assert (await guest.api.get("/v1/payer/balance")).status == 401
    assert (await guest.api.post(f"/v1/payer/requests/{waiting}/pay", pin=PIN)).status == 401
    assert (await guest.api.post(path, amount="15", pin=PIN)).status == 401
    assert (await guest.pay(link, method="wallet", pin=PIN)).status == 422
    assert await owner.balance() == "985.00"


@pytest.mark.parametrize("head_start_s", [-0.2, 0, 0.2])
async def test_upgrading_in_the_app_and_by_ussd_at_once_leaves_one_account(stack, head_start_s):
    _, link = await lawn(stack)
    guest = await Guest.of(stack, proven=True)
    card_id = await guest.save_card(link)
    before = await accounts.find(stack.core, GUEST)
    code = await new_code(stack, GUEST)

    phone = Phone.in_demo(stack.http, stack.world.demo, GUEST)
    await phone.dial(stack.world.demo["service_code"])
    await phone.choose("Register")
    for entry in ("Dial Er", "7391"):
        await phone.send(entry)

    async def after(delay_s, call):
        await asyncio.sleep(max(delay_s, 0))
        return await call

    fields = {"msisdn": GUEST, "code": code, "name": "Ap Per", "pin": PIN}
    in_app, screen = await asyncio.gather(
        after(-head_start_s, stack.api.post("/v1/auth/registrations", **fields)),
        after(head_start_s, phone.send("7391")),
    )
    ussd_won = "already registered" not in screen.text
    assert in_app.status == (409 if ussd_won else 201)
    name, pin = ("Dial Er", "7391") if ussd_won else ("Ap Per", PIN)
    session = await stack.api.post(
        "/v1/auth/payer-sessions", msisdn=GUEST, code=await new_code(stack, GUEST), pin=pin
    )
    app = stack.client(session["token"])
    profile = await app.get("/v1/payer/profile")
    assert (profile["id"], profile["name"]) == (before.id, name)
    assert [card["id"] for card in (await app.get("/v1/payer/cards"))["data"]] == [card_id]
    assert [paid["amount"] for paid in (await app.get("/v1/payer/payments"))["data"]] == ["15.00"]
    assert (await guest.api.get("/v1/guest/cards")).status == 401
