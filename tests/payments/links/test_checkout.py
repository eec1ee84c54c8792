"""Paying links through the guest API, against the simulated providers."""

import asyncio

import pytest

from payments import accounts, links, progress
from payments.errors import Unavailable
from payments.links import caps
from payments.settlement import payouts
from tests.support.checkout import CHALLENGED, DECLINED, GOOD, Guest, lawn, new_code, stripe
from tests.support.stack import PIN, eventually

KENYAN = "+254712000901"


async def test_a_plus_one_number_registers_is_paid_by_qr_and_takes_the_money_out(stack):
    gardener = "+12025550177"
    registered = await stack.api.post(
        "/v1/auth/registrations",
        msisdn=gardener,
        code=await stack.sms_code(gardener),
        name="Sam Rivera",
        pin=PIN,
    )
    app = stack.client(registered["token"])
    link = await app.post("/v1/payer/payment-links", amount="15.00", description="Front lawn")
    assert (await stack.http.get(link["qr_url"])).content_type == "image/svg+xml"

    guest = await Guest.of(stack)
    paid = await guest.until(await guest.pay(link), "paid")

    async def told():
        return any(paid["receipt"] in m["text"] for m in stack.inbox.messages(gardener))

    await eventually(told)
    assert (await app.get("/v1/payer/balance")).json == {"amount": "15.00", "currency": "USD"}

    account = await accounts.find(stack.core, gardener)
    await payouts.set_destination(stack.core, account, "stripe", "acct_sam", "operator")
    withdrawal = await app.post("/v1/payer/withdrawals", amount="15.00", pin=PIN)

    async def arrived():
        return (await app.get(f"/v1/payer/withdrawals/{withdrawal['id']}"))["status"] == "succeeded"

    await eventually(arrived)
    assert [sent["amount"] for sent in stripe(stack).sent_out()] == ["15.00"]
    assert (await app.get("/v1/payer/balance"))["amount"] == "0.00"


async def test_of_many_people_on_one_single_use_link_one_is_charged(stack):
    merchant, link = await lawn(stack)
    guests = [await Guest.of(stack, f"+1202555015{n}") for n in range(8)]
    answers = await asyncio.gather(*(guest.pay(link) for guest in guests))

    [(winner, payment)] = [(g, a) for g, a in zip(guests, answers, strict=True) if a.status == 201]
    await winner.until(payment, "paid")
    losers = [guest for guest in guests if guest is not winner]
    late = await losers[0].pay(link)
    assert [answer.json for answer in answers if answer is not payment] == [late.json] * 7
    assert (late["code"], "555" in str(late.json)) == ("already_taken", False)
    assert (await losers[0].api.get(f"/v1/guest/payments/{payment['id']}")).status == 404
    assert (len(stripe(stack).charges()), await merchant.balance()) == (1, "15.00")


async def test_repeats_under_one_key_are_one_payment(stack):
    merchant, link = await lawn(stack, single_use=False)
    guest, token = await Guest.of(stack), stripe(stack).new_card()
    answers = await asyncio.gather(
        *(guest.pay(link, key="tap", payment_method=token) for _ in range(6))
    )
    assert len({answer["id"] for answer in answers}) == 1
    await guest.until(answers[0], "paid")
    await merchant.api.post(f"/v1/payment-links/{link['id']}/deactivate")
    assert (await guest.pay(link, key="tap", payment_method=token))["status"] == "paid"
    assert (await guest.pay(link, key="tap"))["code"] == "idempotency_key_reused"
    [request] = (await merchant.api.get(f"/v1/payment-links/{link['id']}/payments"))["data"]
    assert (request["paid_via"], len(stripe(stack).charges())) == ("web", 1)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"amount": "0.50"}, "amount_mismatch"),
        ({"amount": "1500"}, "amount_mismatch"),
        ({"payment_method": GOOD}, "invalid_payment_method"),
        ({"payment_method": None}, "invalid_card_choice"),
        ({"method": "mobile_money"}, "source_unavailable"),
        ({"method": "wallet"}, "invalid_body"),
    ],
)
async def test_an_altered_payment_is_invalid_and_leaves_nothing(stack, change, code):
    _, link = await lawn(stack)
    answer = await (await Guest.of(stack)).pay(link, **change)
    assert (answer["code"], answer["category"]) == (code, "invalid")
    assert await stack.db.value("SELECT count(*) FROM requests") == 0


async def test_a_cut_between_making_and_claiming_leaves_the_link_open(stack):
    _, link = await lawn(stack)
    guest, token = await Guest.of(stack), stripe(stack).new_card()
    async with stack.db.transaction() as obstacle:
        await obstacle.value("LOCK TABLE allowances")  # Reached after the request is made.
        paying = asyncio.create_task(guest.pay(link, key="tap", payment_method=token))
        await eventually(
            lambda: stack.db.value(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE"
                " 'SELECT use_allowance%' AND wait_event_type = 'Lock'"
                " AND datname = current_database()"
            )
        )
        assert (await paying)["category"] == "unknown"
    assert (await links.get(stack.db, link["id"])).status == "active"
    await guest.until(await guest.pay(link, key="tap", payment_method=token), "paid")
    assert await stack.db.value("SELECT count(*) FROM requests") == 1


async def test_a_payment_that_began_is_never_said_to_have_changed_nothing(stack, monkeypatch):
    async def down(*_):
        raise Unavailable("database_unavailable", "Gone.")

    _, link = await lawn(stack)
    monkeypatch.setattr(progress, "of_link_payment", down)
    assert (await (await Guest.of(stack)).pay(link))["category"] == "unknown"


async def test_a_decline_opens_the_link_again(stack):
    _, link = await lawn(stack)
    guest = await Guest.of(stack)
    failed = await guest.until(await guest.pay(link, DECLINED), "failed")
    assert (failed["code"], failed["receipt"]) == ("card_declined", None)
    await guest.until(await guest.pay(link), "paid")


async def test_abandoned_3d_secure_is_cancelled_at_the_provider_before_the_link_opens(start):
    stack = await start(settlement={"first_poll_s": 0.1, "slowest_poll_s": 0.2})
    _, link = await lawn(stack)
    idler, payer = await Guest.of(stack), await Guest.of(stack, "+12025550144")
    waiting = await idler.until(await idler.pay(link, CHALLENGED), "authenticating")

    stripe(stack).faults.set(outage="down")
    await stack.db.value("UPDATE requests SET expires_at = now()")

    calls_before = stripe(stack).calls.total()

    async def cancel_refused():
        return stripe(stack).calls.total() > calls_before + 2

    await eventually(cancel_refused)
    assert (await payer.pay(link))["code"] == "already_taken"

    stripe(stack).faults.set(outage=None)
    await idler.until(waiting, "failed")
    with pytest.raises(Exception, match="awaits no challenge"):
        stripe(stack).authenticate(waiting["next_action"]["client_secret"])
    await payer.until(await payer.pay(link), "paid")
    assert len(stripe(stack).charges()) == 1


async def test_a_stranger_cannot_keep_a_single_use_link_shut(stack):
    _, link = await lawn(stack)
    for n in range(caps.HOLDS_PER_DAY):
        stranger = await Guest.of(stack, f"+1202555016{n}")
        await stranger.until(await stranger.pay(link, DECLINED), "failed")
    assert (await stranger.pay(link, CHALLENGED))["code"] == "code_required"

    stranger = await Guest.of(stack, "+12025550160", proven=True)
    for _ in range(caps.HOLDS_PER_DAY):
        await stranger.until(await stranger.pay(link, DECLINED), "failed")
    assert (await stranger.pay(link, CHALLENGED))["code"] == "too_many_tries"

    payer = await Guest.of(stack, proven=True)
    await payer.until(await payer.pay(link), "paid")


async def test_a_stranger_cannot_keep_prompting_a_phone(stack):
    _, link = await lawn(stack, "KE", single_use=False)
    most = caps.UNPAID_PROMPTS_PER_NUMBER_PER_DAY
    typed = await Guest.of(stack, KENYAN)
    for _ in range(most + 1):  # Prompts that are approved never run out.
        await typed.until(await typed.pay(link, method="mobile_money"), "paid")

    stack.world.services["mpesa"].faults.set(next=["decline"] * 10)
    answers = await asyncio.gather(*(typed.pay(link, method="mobile_money") for _ in range(8)))
    assert [answer.json["code"] for answer in answers].count("code_required") == 8 - most

    owner = await Guest.of(stack, KENYAN, proven=True)
    assert (await owner.pay(link, method="mobile_money")).status == 201


async def test_only_an_approved_and_unblocked_merchant_prompts_a_typed_number(stack):
    person, victim = await stack.customer(), await stack.customer()
    personal = await person.api.post("/v1/payer/payment-links", amount="15")
    merchant, blocked = await lawn(stack, "KE")
    await victim.api.post(f"/v1/payer/blocks/{merchant.id}")
    typed = await Guest.of(stack, victim.msisdn)
    for link in (personal, blocked):
        assert (await typed.pay(link, method="mobile_money"))["code"] == "code_required"
    assert await stack.db.value("SELECT count(*) FROM attempts") == 0

    owner = await Guest.of(stack, victim.msisdn, proven=True)
    await owner.until(await owner.pay(personal, method="mobile_money"), "paid")
    assert (await victim.balance(), await person.balance()) == ("1000.00", "1015.00")


async def test_card_tries_are_capped_per_number_and_address(start):
    limits = {"card_tries_per_number_per_hour": 2, "card_tries_per_address_per_hour": 5}
    stack = await start(works=False, limits=limits)
    _, link = await lawn(stack, single_use=False)

    async def tries(guest):
        return [(await guest.pay(link))["code"] for _ in range(3)]

    assert await tries(await Guest.of(stack)) == [None, None, "code_required"]
    assert await tries(await Guest.of(stack, proven=True)) == [None, None, "too_many_card_tries"]
    assert await tries(await Guest.of(stack, "+12025550144")) == [None] + 2 * [
        "too_many_card_tries"
    ]


async def test_a_payee_whose_link_is_used_to_test_cards_asks_for_codes(start):
    stack = await start(limits={"card_failures_per_payee_per_hour": 2})
    (_, link), (_, elsewhere) = await lawn(stack, single_use=False), await lawn(stack)
    for n in range(2):
        tester = await Guest.of(stack, f"+1202555016{n}")
        await tester.until(await tester.pay(link, DECLINED), "failed")
    typed = await Guest.of(stack)
    assert (await typed.pay(link))["code"] == "code_required"
    assert (await typed.pay(elsewhere)).status == 201
    assert (await (await Guest.of(stack, proven=True)).pay(link)).status == 201


async def test_without_own_wallets_a_link_is_paid_from_the_operators(start, world):
    wallet = world.services["operator_wallet"]
    stack = await start(wallets=False, providers={"operator_wallet": wallet.settings})
    merchant, link = await lawn(stack, "KE")
    wallet.open_account(KENYAN, pin=PIN, balance="100")
    code = await new_code(stack, KENYAN)
    session = await stack.api.post("/v1/auth/payer-sessions", msisdn=KENYAN, code=code, pin=PIN)
    app, path = stack.client(session["token"]), f"/v1/payer/checkouts/{link['code']}/payments"
    assert (await app.post(path, amount="15", pin="1111"))["code"] == "wrong_pin"
    await merchant.until((await app.post(path, amount="15", pin=PIN))["id"], "paid")
    assert wallet.balance(KENYAN) == 85
    guest = await Guest.of(stack, KENYAN, proven=True)
    assert (await guest.api.get("/v1/guest/payments"))["data"] == []
