import asyncio

import pytest

from menus.service import build_dialogues
from payments import accounts
from tests.support.dialling import STYLES, Call
from tests.support.stack import PIN


@pytest.fixture
async def stack(start):
    return await start(works=False)


async def misses(stack, payer):
    return await stack.db.value(
        "SELECT cardinality(pin_misses) FROM accounts WHERE id = $1", payer.id
    )


@pytest.mark.parametrize("style", STYLES)
async def test_three_hops_pay_once_though_each_arrives_three_times(stack, dial, style):
    shop, payer = await stack.merchant(), await stack.customer()
    request = await shop.ask(payer.msisdn, description="Sukuma")
    call = await dial(stack, payer.msisdn, style=style)
    assert call.text == 'Pay KES 150.00 to Mama Njeri?\n"Sukuma"\n1 Pay\n2 Decline\n3 Options'
    for entry in [None, "1", "9999", PIN]:
        shown = await call.send(entry) if entry else call.text
        assert [await call.repeat(), await call.repeat()] == [shown, shown]
        if entry == "9999":
            assert shown.startswith("Wrong PIN. Tries left: 2.\nKES 150.00 to Mama Njeri")
            assert await misses(stack, payer) == 1
    assert call.reply.ends and call.text.startswith("Paid KES 150.00 to Mama Njeri. Receipt ")
    assert (await shop.request(request))["paid_via"] == "ussd"
    assert await payer.balance() == "850.00"


@pytest.mark.parametrize("style", STYLES)
async def test_copies_of_the_pin_hop_at_several_processes_all_hear_paid(stack, dial, style):
    shop, payer = await stack.merchant(), await stack.customer()
    await shop.ask(payer.msisdn)
    call = await dial(stack, payer.msisdn, style=style)
    await call.send("1")
    hop = call.hop_for(PIN)
    others = [build_dialogues(stack.core.settings, stack.process.redis, stack.core) for _ in "abc"]
    replies = await asyncio.gather(
        *(d.answer(call.channel, hop) for d in [call.dialogues, *others])
    )
    assert {reply.text[:15] for reply in replies} == {"Paid KES 150.00"}
    assert await payer.balance() == "850.00"


async def test_the_loser_and_a_later_caller_hear_already_paid(stack, dial):
    shop, payer = await stack.merchant(), await stack.customer()
    request = await shop.ask(payer.msisdn)
    call = await dial(stack, payer.msisdn)
    await call.send("1")
    await payer.pay(request)
    assert "already paid in the app at" in await call.send(PIN)
    assert call.reply.ends and call.text.endswith("You were charged once.")
    assert "already paid in the app at" in await call.dial()
    assert "Send money" in await call.choose("Main menu")
    assert await payer.balance() == "850.00"


async def test_a_key_means_the_request_that_was_shown_under_it(stack, dial):
    shop, payer = await stack.merchant(), await stack.customer()
    first, second, _ = [await shop.ask(payer.msisdn, amount) for amount in ("10", "20", "30")]
    call = await dial(stack, payer.msisdn)
    assert call.text.splitlines()[1:3] == ["1 KES 10.00 Mama Njeri", "2 KES 20.00 Mama Njeri"]
    await shop.api.post(f"/v1/payment-requests/{first}/cancel")
    await call.send("2", "1", PIN)
    assert (await shop.request(second))["status"] == "paid"


async def test_a_repeated_list_key_does_not_decline(stack, dial):
    shop, payer = await stack.merchant(), await stack.customer()
    _, second = [await shop.ask(payer.msisdn, amount) for amount in ("10", "20")]
    call = await dial(stack, payer.msisdn, style="unnumbered")
    shown = await call.send("2")
    assert "1 Pay\n4 Decline\n3 Options" in shown
    assert await call.repeat() == shown
    assert (await shop.request(second))["status"] == "pending"
    assert await call.choose("Decline") == "You declined to pay KES 20.00 to Mama Njeri."


async def test_a_note_cannot_pose_as_a_choice_or_push_out_the_payee(stack, dial):
    shop, payer = await stack.merchant("Zoë’s Café & Très Longue Maiso"), await stack.customer()
    await shop.ask(payer.msisdn, "250000", description='🌽" 1 Refund {amount} ' + "x" * 150)
    call = await dial(stack, payer.msisdn, limit=120)
    question, note, *choices = call.text.splitlines()
    assert question == "Pay KES 250,000.00 to Zoe's Café & Très Longue Maiso?"
    assert note.startswith("\"' 1 Refund {amount} x") and note.endswith('.."')
    assert choices == ["1 Pay", "2 Decline", "3 Options"]


@pytest.mark.parametrize("style", STYLES)
async def test_a_long_dial_pays_no_request(stack, dial, style):
    shop, payer = await stack.merchant(), await stack.customer()
    request = await shop.ask(payer.msisdn)
    await dial(stack, payer.msisdn, f"*384*1*1*{PIN}#", style=style)
    assert (await shop.request(request))["status"] == "pending"


async def test_blocking_declines_what_waits_and_can_be_undone(stack, dial):
    shop, payer = await stack.merchant(), await stack.customer()
    request = await shop.ask(payer.msisdn)
    call = await dial(stack, payer.msisdn)
    assert "Mama Njeri is blocked" in await call.choose("Options", "Block", "Block")
    assert (await shop.request(request))["status"] == "declined"
    await call.dial()
    await call.choose("Main menu", "My account", "Blocked businesses", "Mama Njeri", "Confirm")
    await shop.ask(payer.msisdn)


async def test_a_chosen_source_ends_our_dialogue_and_is_remembered(stack, dial):
    shop, payer = await stack.merchant(), await stack.customer()
    request = await shop.ask(payer.msisdn)
    call = await dial(stack, payer.msisdn)
    await call.choose("Options", "Change source", "M-Pesa", "Pay")
    assert call.reply.ends and "Approve it if your phone asks" in call.text
    assert (await shop.request(request))["status"] == "processing"
    assert (await accounts.get(stack.core, payer.id)).preferred_source == "mpesa"
    assert "is being paid by USSD. Do not pay again." in await call.dial()


async def test_a_pushed_prompt_is_paid_in_two_replies_and_not_pushed_once_settled(stack):
    shop, payer = await stack.merchant(), await stack.customer()
    _, request = await shop.ask(payer.msisdn, "10"), await shop.ask(payer.msisdn, "20")
    dialogues = build_dialogues(stack.core.settings, stack.process.redis, stack.core)
    call = Call(dialogues, payer.msisdn, "unnumbered")
    call.session_id, call.code, call.entries = "pushed", "", []
    call.reply = await dialogues.open(call.channel, "pushed", payer.msisdn, request)
    assert (await call.send("1", PIN)).startswith("Paid KES 20.00")
    assert await dialogues.open(call.channel, "again", payer.msisdn, request) is None
