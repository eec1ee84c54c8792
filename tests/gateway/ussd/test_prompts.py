"""Prompts pushed over MTN's API and over SMPP."""

import asyncio

import pytest

from config.settings import exact_settings
from gateway.cli.process import run_process
from gateway.cli.sandbox import merged
from gateway.ussd.lines import Line
from simulators.server import loopback_socket
from simulators.ussd.smsc import USER_MESSAGE_REFERENCE, Profile
from tests.gateway.ussd.calls import CODE, EXAMPLE, metric, phone_of, until_metric

BY_MTN, BY_SMPP = "+254711000001", "+254733000001"
either_way = pytest.mark.parametrize("msisdn", [BY_MTN, BY_SMPP])


async def scene(start, msisdn, **changes):
    stack = await start(**{"works": False} | changes)
    await until_metric("smpp_bound", 1, connection="smpp")
    shop, customer = await stack.merchant(), await stack.customer("1000", msisdn=msisdn)
    return stack, shop, customer, phone_of(stack, msisdn)


@either_way
async def test_a_new_request_pops_up_and_is_paid_in_two_replies(start, msisdn):
    stack, shop, customer, phone = await scene(start, msisdn, works=True)
    request = await shop.ask(msisdn, "150.00")
    prompt = await phone.prompt()
    assert prompt.text.startswith("Pay") and "150" in prompt.text and "Mama Njeri" in prompt.text
    pushed = await stack.inbox.wait_for(msisdn, "ussd")
    assert pushed["dialect"] == ("mtn" if msisdn == BY_MTN else "smpp")
    await phone.choose("Pay")
    assert (await phone.send(customer.pin)).ends
    assert (await shop.request(request))["paid_via"] == "ussd"


@either_way
async def test_a_phone_that_is_busy_or_ignores_the_prompt_gets_the_sms(start, msisdn):
    stack, shop, _, phone = await scene(start, msisdn, works=True)
    await phone.switch("busy")
    await shop.ask(msisdn, "111.00")
    assert CODE in (await stack.inbox.wait_for(msisdn, "sms", "111"))["text"]
    assert "ussd" not in {message["channel"] for message in stack.inbox.messages(msisdn)}
    await phone.switch("on")
    await shop.ask(msisdn, "222.00")
    await stack.inbox.wait_for(msisdn, "ussd", "222")
    assert CODE in (await stack.inbox.wait_for(msisdn, "sms", "222"))["text"]


@either_way
async def test_what_push_reports(start, msisdn):
    stack, shop, customer, phone = await scene(start, msisdn)
    prompter, request = stack.process.prompter, await shop.ask(msisdn)
    assert prompter.can_push(msisdn) and not prompter.can_push("+256772000001")
    await phone.switch("off")
    assert not await prompter.push(msisdn, request)
    await phone.switch("on")
    await customer.pay(request)
    assert await prompter.push(msisdn, request)
    assert stack.inbox.messages(msisdn) == []


@either_way
async def test_an_unanswered_prompt_blocks_nothing(start, msisdn):
    stack, shop, customer, phone = await scene(start, msisdn)
    first = await shop.ask(msisdn, "111.00")
    assert await stack.process.prompter.push(msisdn, first)
    await phone.prompt()
    await phone.drop("timeout")
    assert "Pay" in (await phone.dial(CODE)).choices.values()
    second = await shop.ask(msisdn, "222.00")
    for request in (first, second):
        assert await stack.process.prompter.push(msisdn, request)
    assert "222" in (await phone.prompt()).text
    await customer.pay(second)
    await phone.choose("Pay")
    last = await phone.send(customer.pin) if phone.in_dialogue else phone.screen
    assert "already paid" in last.text.lower()
    assert await customer.balance() == "778.00"


async def test_a_refused_key_fails_the_push(start):
    wrong = {"aggregators": {"mtn": {"push_api_key": "wrong"}}}
    stack, shop, *_ = await scene(start, BY_MTN, ussd=wrong)
    assert not await stack.process.prompter.push(BY_MTN, await shop.ask(BY_MTN))


async def test_a_link_that_cannot_bind_fails_the_push_and_nothing_else(start):
    stack = await start(works=False, ussd={"smpp": {"smpp": {"password": "wrong"}}})
    await stack.customer(msisdn=BY_SMPP)
    request = await (await stack.merchant()).ask(BY_SMPP)
    assert not await stack.process.prompter.push(BY_SMPP, request)
    assert metric("smpp_bound", connection="smpp") == 0
    assert "Pay" in (await phone_of(stack, BY_SMPP).dial(CODE)).choices.values()


async def test_a_dialogue_survives_a_cut_link(start):
    stack, shop, customer, phone = await scene(start, BY_SMPP)
    smsc = stack.world.services["smsc"]
    assert await stack.process.prompter.push(BY_SMPP, await shop.ask(BY_SMPP, "150.00"))
    await phone.prompt()
    await phone.choose("Pay")
    smsc.cut()
    assert (await phone.send(customer.pin)).ends
    assert smsc.binds == 2 and await customer.balance() == "850.00"


async def test_a_gateway_that_stops_gives_up_its_bind(start):
    stack, *_ = await scene(start, BY_SMPP, audited=False)
    await stack.process.cleanup.aclose()
    assert stack.world.services["smsc"].unbinds == 1


async def test_a_gateway_with_op_codes_of_its_own(start, world):
    world.services["smsc"].profile = Profile(USER_MESSAGE_REFERENCE, 33, 34, 35, 36, 0x17, 38)
    ops = {"dialled": 33, "prompt": 34, "answer": 35, "aborts": [36]}
    ops |= {"end_dialled": 0x17, "end_pushed": 38}
    link = {"session_tlv": "user_message_reference", "ops": ops}
    stack, shop, customer, _ = await scene(start, BY_SMPP, ussd={"smpp": {"smpp": link}})
    phone = phone_of(stack, BY_SMPP, "smpp")
    assert await stack.process.prompter.push(BY_SMPP, await shop.ask(BY_SMPP, "150.00"))
    await phone.prompt()
    await phone.choose("Pay")
    assert (await phone.send(customer.pin)).ends
    await phone.dial(EXAMPLE)
    for entry in ("1", "0711000002", "50", "1"):
        screen = await phone.send(entry)
    assert screen.ends
    assert world.services["smsc"].ops_received == {34: 6, 38: 1, 0x17: 1}
    where = {"connection": "smpp", "flow": "example", "screen": "menu"}
    dropped = metric("dialogues_dropped_total", **where)
    await phone.dial(EXAMPLE)
    await phone.drop()
    await until_metric("dialogues_dropped_total", dropped + 1, **where)


async def test_a_pdu_that_is_no_hop_is_counted_and_the_link_lives(start):
    stack, *_ = await scene(start, BY_SMPP)
    labels = {"connection": "smpp", "trouble": "unreadable"}
    before, smsc = metric("troubled_hops_total", **labels), stack.world.services["smsc"]
    smsc.deliver("254733000001", 2, op=200, text="1")
    smsc.deliver("nobody", 2, op=1, text=CODE)
    await until_metric("troubled_hops_total", before + 2, **labels)
    assert not (await phone_of(stack, BY_SMPP, "smpp").dial(EXAMPLE)).ends


async def test_a_prompt_under_way_goes_out_before_the_gateway_stops(start, monkeypatch):
    stack, shop, _, _ = await scene(start, BY_MTN)
    begun, open_prompt = asyncio.Event(), Line.open_prompt

    async def open_slowly(*arguments):
        begun.set()
        await asyncio.sleep(0.5)
        return await open_prompt(*arguments)

    monkeypatch.setattr(Line, "open_prompt", open_slowly)
    patient = exact_settings(merged(stack.values, {"http": {"shutdown_grace_s": 30}}))
    with loopback_socket() as listener:
        async with run_process(patient, listener):
            await shop.ask(BY_MTN)
            await begun.wait()
    assert "ussd" in {message["channel"] for message in stack.inbox.messages(BY_MTN)}
