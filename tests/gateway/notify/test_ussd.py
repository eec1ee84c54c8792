"""When the SMS follows a USSD prompt. tests/gateway/ussd pushes over the real protocols."""

import pytest

from tests.support.notify import drained, skip_waits, texts
from tests.support.stack import eventually

PHONE = "+254722000555"
HELD_S = "SELECT date_part('epoch', due_at - created_at) FROM deliveries WHERE lane <> 'ussd'"


class Network:
    def __init__(self, takes):
        self.takes = takes

    def can_push(self, msisdn):
        return True

    async def push(self, msisdn, request_id):
        return self.takes


async def scene(start, takes):
    stack = await start(ussd={"sms_after_prompt_s": 600})
    stack.process.prompter = Network(takes)
    return stack, await stack.merchant(), await stack.customer(msisdn=PHONE)


@pytest.mark.parametrize(("answered", "first_word"), [(False, "Pay"), (True, "Paid")])
async def test_the_sms_follows_only_an_unanswered_prompt(start, answered, first_word):
    stack, shop, payer = await scene(start, takes=True)
    request_id = await shop.ask(PHONE, expires_in=3_600)
    assert await eventually(lambda: stack.db.value(HELD_S)) == 600
    if answered:
        await payer.pay(request_id)
    await skip_waits(stack)
    await drained(stack)
    assert [text.split()[0] for text in texts(stack, PHONE)] == [first_word]


async def test_a_short_lived_request_leaves_time_to_dial(start):
    stack, shop, _ = await scene(start, takes=True)
    await shop.ask(PHONE, expires_in=200)
    assert await eventually(lambda: stack.db.value(HELD_S)) == 100


async def test_a_refused_prompt_sends_the_sms_at_once(start):
    stack, shop, _ = await scene(start, takes=False)
    await shop.ask(PHONE, expires_in=3_600)
    await stack.inbox.wait_for(PHONE, "sms", "Dial *384*1#")
