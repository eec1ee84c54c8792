import pytest

from menus.language import LANGUAGES
from payments import accounts, pins, requests
from payments.errors import ActionRequired, Unconfirmed
from payments.members import enrolling, entries
from payments.schedules import changes, records
from tests.support.dialling import STYLES
from tests.support.stack import PIN

STRANGER = "+254722000009"


@pytest.fixture
async def stack(start):
    return await start(works=False, limits={"pin_reset_cooling_off_s": 3600})


async def everything_in(redis):
    return b" ".join([key + await redis.get(key) for key in await redis.keys("*:+*")])


@pytest.mark.parametrize("style", STYLES)
async def test_registering_and_changing_the_pin_leaves_no_pin_in_redis(stack, dial, style):
    first, second = "739184", "582617"
    call = await dial(stack, STRANGER, style=style)
    assert await accounts.find(stack.core, STRANGER) is None
    await call.choose("Register")
    assert "too easy" in await call.send("Zoë Achieng", "1234")
    assert "did not match" in await call.send(second, first)
    await call.send(second)
    assert second.encode() not in await everything_in(stack.process.redis)
    await call.send(second)
    assert call.text == "Your wallet is ready. Welcome, Zoe A."

    await call.dial()
    await call.choose("My account", "Change PIN")
    assert "Tries left: 2" in await call.send("0001")
    await call.send(second, first)
    held = await everything_in(stack.process.redis)
    assert held and first.encode() not in held and second.encode() not in held
    assert await call.send(first) == "Your new PIN is set."
    await call.dial()
    await call.choose("Balance")
    assert await call.send(first) == "Your balance is KES 0.00."


async def test_a_reset_code_sets_a_pin_only_after_cooling_off(stack, dial):
    payer = await stack.customer()
    code = await pins.reset(stack.core, payer.id, "test")

    async def try_code(entry):
        call = await dial(stack, payer.msisdn)
        assert "reset code" in await call.choose("Set your PIN")
        return await call.send(entry, "7391", "7391")

    assert "locked" in await try_code(code)
    await stack.db.value("UPDATE accounts SET pin_locked_until = now() WHERE id = $1", payer.id)
    assert "Tries left: 2" in await try_code("55555555")
    assert await try_code(code) == "Your new PIN is set."
    with pytest.raises(ActionRequired):
        await pins.check(stack.core, payer.id, payer.msisdn, PIN, "old")
    await pins.check(stack.core, payer.id, payer.msisdn, "7391", "new")


async def test_sending_checks_the_name_and_shows_in_the_statement(stack, dial):
    payer, friend = await stack.customer("2000"), await stack.customer("", "Baraka Otieno")
    call = await dial(stack, payer.msisdn)
    await call.choose("Send money")
    assert "no wallet here" in await call.send(STRANGER)
    assert "your own number" in await call.send(payer.msisdn)
    assert "Amount for Baraka O.:" in await call.send(" 0711 000 002 ")
    assert "too many decimals" in await call.send("1.005")
    assert "The most is KES 250,000.00." in await call.send("250001")
    assert "Pay KES 1,000.50 to Baraka O.?" in await call.send("1,000.50")
    await call.send("1", PIN)
    assert (await payer.balance(), await friend.balance()) == ("999.50", "1000.50")
    await call.dial()
    await call.choose("Mini-statement")
    title, sent, opening = (await call.send(PIN)).splitlines()
    assert title == "Mini-statement (KES)"
    assert (sent[:9], sent[16:], opening[:9]) == ("-1,000.50", "Baraka O.", "+2,000.00")


@pytest.mark.parametrize("style", STYLES)
async def test_a_long_dial_stops_at_the_confirmation(stack, dial, style):
    shop, payer = await stack.merchant(), await stack.customer()
    call = await dial(stack, payer.msisdn, f"*384*1*2*{shop.till}*500*1*{PIN}#", style=style)
    assert call.text.startswith("Pay KES 500.00 to Mama Njeri?")
    assert await payer.balance() == "1000.00"
    await call.send("1", PIN)
    assert await shop.balance() == "500.00"


async def test_a_dropped_payment_resumes_at_its_confirmation(stack, dial):
    shop, payer = await stack.merchant(), await stack.customer()
    call = await dial(stack, payer.msisdn, f"*384*1*2*{shop.till}*500#")
    await call.send("1")
    await call.hang_up()
    assert "cut off" in await call.dial()
    assert (await call.choose("Continue")).startswith("Pay KES 500.00 to Mama Njeri?")
    assert "Enter your PIN" in await call.choose("Pay")
    await call.send(PIN)
    assert await payer.balance() == "500.00"
    assert "Send money" in await call.dial()


async def test_dialling_after_a_lost_answer_shows_the_payment(stack, dial, monkeypatch):
    shop, payer = await stack.merchant(), await stack.customer()
    call = await dial(stack, payer.msisdn, f"*384*1*2*{shop.till}*300#")
    commit = type(stack.core.transition).__call__

    async def commit_and_lose_the_answer(self, move):
        await commit(self, move)
        raise Unconfirmed("unconfirmed", "The connection was cut.")

    with monkeypatch.context() as patch:
        patch.setattr(type(stack.core.transition), "__call__", commit_and_lose_the_answer)
        assert "not confirmed" in await call.send("1", PIN)
    assert "already paid" in await call.dial()
    assert "Send money" in await call.choose("Main menu")
    assert await payer.balance() == "700.00"


async def test_top_up_and_withdrawal(stack, dial):
    payer = await stack.customer()
    call = await dial(stack, payer.msisdn)
    await call.choose("Top up")
    assert "no way to pay" in await call.send("10.50")
    assert "Add KES 200.00 to your wallet from M-Pesa?" in await call.send("200")
    await call.choose("Confirm")
    assert call.reply.ends
    assert await stack.db.value("SELECT status FROM requests WHERE kind = 'topup'") == "processing"
    await call.dial()
    await call.choose("Withdraw")
    assert "KES 400.00 is accepted" in await call.send("400", "1", "1111", PIN)
    assert await payer.balance() == "600.00"


async def test_the_language_is_remembered_even_without_a_wallet(stack, dial):
    call = await dial(stack, STRANGER)
    assert "Jisajili" in await call.choose("Language", "Kiswahili")
    assert "Jisajili" in (await dial(stack, STRANGER)).text


async def test_a_merchant_requests_a_payment_and_sees_takings(stack, dial):
    shop, payer = await stack.merchant(msisdn=STRANGER), await stack.customer()
    call = await dial(stack, STRANGER, style="unnumbered")
    await call.choose("My business", "Request a payment")
    assert "from +254711000001 (Amina W.)?" in await call.send("0711000001", "75")
    await call.choose("Confirm")
    await call.repeat()
    [request] = await requests.of_payee(stack.core, shop.id, 10)
    await payer.pay(request.id)
    await call.dial()
    assert "Today: KES 75.00\nPayments: 1" in await call.choose("My business", "Today's takings")


async def test_a_schedule_from_proposal_to_its_end(stack, dial):
    shop, payer = await stack.merchant(), await stack.customer()
    terms = records.Terms(
        payee_id=shop.id, amount=5000, currency="KES", frequency="weekly", count=9
    )
    proposed = await changes.propose(stack.core, payer.msisdn, terms)

    async def manage(*labels):
        await call.dial()
        return await call.choose("My account", "Schedules", "KES 50.00 Mama Njeri", *labels)

    async def now():
        return await records.get(stack.core, None, proposed.id)

    call = await dial(stack, payer.msisdn)
    assert call.text.startswith("Pay KES 50.00 to Mama Njeri every week from today, 9 times?")
    await call.send("1", PIN)
    agreed = await now()
    assert (agreed.status, agreed.method) == ("active", "wallet")
    await manage("Skip")
    assert (await now()).next_number == agreed.next_number + 1
    await manage("Pause")
    assert (await now()).status == "paused"
    await manage("Resume")
    await call.send(PIN)
    assert (await now()).status == "active"
    await manage("Stop", "Confirm")
    assert (await now()).status == "cancelled"


async def test_a_payer_starts_a_schedule_of_their_own(stack, dial):
    shop, payer = await stack.merchant(), await stack.customer()
    call = await dial(stack, payer.msisdn, f"*384*1*2*{shop.till}*80#")
    await call.choose("Repeat", "Monthly")
    assert await call.send("6", "1", PIN) == "You will pay KES 80.00 to Mama Njeri every month."
    [made] = await records.of(stack.core, records.Party("payer", payer.id), 10)
    assert (made.amount, made.count, made.status) == (8000, 6, "active")


async def test_an_imported_member_sets_a_first_pin_by_member_number(stack, dial):
    file = b"phone,name,member number,language\n0722000009,Juma Ali,00-4417,en\n"
    await enrolling.enrol(
        stack.core, await entries.read_file(stack.core, file, LANGUAGES), "test", preview=False
    )
    call = await dial(stack, STRANGER, style="unnumbered")
    shown = await call.choose("Set your PIN")
    assert "member number" in shown and await call.repeat() == shown
    shown = await call.send("4417")
    assert await call.repeat() == shown
    assert await call.send("7391", "7391") == "Your new PIN is set."
    assert "Send money" in await call.dial()


async def test_with_wallets_off_the_pin_goes_to_the_operators_wallet(start, world, dial):
    wallet = world.services["operator_wallet"]
    wallet.open_account(STRANGER, "Amina Wekesa", PIN, "1000")
    stack = await start(wallets=False, providers={"operator_wallet": wallet.settings})
    shop = await stack.merchant()
    request = await shop.ask(STRANGER)
    call = await dial(stack, STRANGER)
    assert (await call.send("1", "1111")).startswith("Wrong PIN.")
    await call.send(PIN)
    await shop.until(request, "paid")
    await call.dial()
    menu = await call.choose("Main menu")
    assert menu == "Dialpay\n1 Pay a till\n2 Mini-statement\n3 My account\n4 Language"
    assert "-150.00" in await call.send("2", PIN)
