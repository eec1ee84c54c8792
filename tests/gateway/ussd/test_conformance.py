"""The same dialogues through every dialect, over HTTP and SMPP."""

import asyncio
import copy

import pytest

from tests.gateway.ussd.calls import CODE, EXAMPLE, at_pin_screen, phone_of


@pytest.fixture
async def stack(start):
    return await start(works=False)


async def test_a_request_is_paid_in_three_hops_however_often_each_is_sent(stack, dialect):
    shop = await stack.merchant("Zoë’s <Café> & 🌽")
    customer = await stack.customer("1000")
    request = await shop.ask(customer.msisdn, "150.00")
    phone = phone_of(stack, customer.msisdn, dialect)

    first = await phone.dial(CODE)
    assert "150" in first.text and "<Café> &" in first.text
    assert {"Pay", "Decline"} <= set(first.choices.values())
    assert await phone.repeat() == first
    pin = await phone.choose("Pay")
    assert await phone.repeat() == pin
    last = await phone.send(f" {customer.pin} ")
    assert await asyncio.gather(phone.repeat(), phone.repeat()) == [last, last]

    assert last.ends and "paid" in last.text.lower() and "already" not in last.text.lower()
    assert all(screen.septets <= screen.limit for screen in (first, pin, last))
    assert (await shop.request(request))["paid_via"] == "ussd"
    assert await customer.balance() == "850.00"


async def test_bad_entries_and_strangers_move_no_money(stack, dialect):
    shop, customer, stranger = (
        await stack.merchant(),
        await stack.customer(),
        await stack.customer(),
    )
    request = await shop.ask(customer.msisdn)
    phone = phone_of(stack, customer.msisdn, dialect)
    await phone.dial(CODE)
    for entry in ("77", "", "*", "1*" + customer.pin, "1#", "١٢", "<1>&"):
        screen = await phone.send(entry)
        assert "Decline" in screen.choices.values(), entry
    assert "PIN" in (await phone.send(" 1 ")).text

    other = phone_of(stack, stranger.msisdn, dialect)
    await other.dial(CODE)
    other.session = copy.deepcopy(phone.session)
    other.session.msisdn = stranger.msisdn
    assert "paid" not in (await other.send(customer.pin)).text.lower()

    await stack.process.redis.flushall()
    assert "paid" not in (await phone.send(customer.pin)).text.lower()
    assert (await shop.request(request))["status"] == "pending"
    assert [await customer.balance(), await stranger.balance()] == ["1000.00", "1000.00"]


async def test_two_hops_at_once_pay_once(stack, dialect):
    shop, customer = await stack.merchant(), await stack.customer("1000")
    await shop.ask(customer.msisdn, "150.00")
    phone = await at_pin_screen(stack, customer, dialect)
    screens = await asyncio.gather(phone.send(customer.pin), phone.repeat())
    assert screens[0] == screens[1] and screens[0].ends
    assert await customer.balance() == "850.00"


async def test_the_example_flow_takes_amounts_as_people_type_them(start, dialect):
    # Beem does not say what was dialled, so its connection names the code.
    stack = await start(works=False, ussd={"aggregators": {"beem": {"service_code": EXAMPLE}}})
    phone = phone_of(stack, "+233200000001", dialect)
    for typed, shown in (("1,000", "1,000"), ("1000.50", "1,000.50")):
        await phone.dial(EXAMPLE)
        for entry in ("1", "0711 000 002", typed):
            assert not (await phone.send(entry)).ends
        last = await phone.send("1")
        assert last.ends and shown.replace(",", "") in last.text.replace(",", "")
