"""The money has moved, and the screen that says so never reaches the phone."""

import pytest
from structlog.testing import capture_logs

from menus.engine.kept import KeptWalk
from payments.errors import Unconfirmed
from payments.transition import Transition
from tests.support.dialling import STYLES
from tests.support.stack import PIN


@pytest.fixture
async def stack(start):
    return await start(works=False)


class Killed(BaseException):
    pass


async def send_and_die(call, monkeypatch, entry):
    """The gateway dies between the hop's work and its reply."""

    async def die(self):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(KeptWalk, "save", die)
        await call.send(entry)


@pytest.mark.parametrize(
    ("label", "entries", "told"),
    [
        ("Pay a till", ["100001", "300", "1", PIN], "KES 300.00 to Mama Njeri: already paid"),
        ("Top up", ["300", "1"], "is being paid by USSD. Do not pay again."),
        ("Withdraw", ["300", "1", PIN], "Your withdrawal of KES 300.00 is accepted."),
        ("Pay a till", ["100001", "300", "3", "1", "6", "1", PIN], "You will pay KES 300.00"),
        ("My business", ["1", "0711000002", "300", "1"], "KES 300.00 is requested"),
    ],
)
async def test_dialling_again_says_what_was_done(stack, dial, monkeypatch, label, entries, told):
    payer, _ = await stack.customer(), await stack.customer()
    await stack.merchant(msisdn=payer.msisdn)
    call = await dial(stack, payer.msisdn)
    await call.choose(label)
    await call.send(*entries[:-1])
    await send_and_die(call, monkeypatch, entries[-1])
    assert told in await call.dial()
    assert "Send money" in await call.dial()


async def test_a_payment_that_was_not_made_can_be_continued(stack, dial, monkeypatch):
    shop, payer = await stack.merchant(), await stack.customer()
    call = await dial(stack, payer.msisdn, f"*384*1*2*{shop.till}*300#")

    async def cut_before_the_commit(self, move):
        raise Unconfirmed("not_confirmed", "The connection was cut.")

    with monkeypatch.context() as patch, capture_logs() as logged:
        patch.setattr(Transition, "__call__", cut_before_the_commit)
        assert "not confirmed" in await call.send("1", PIN)
    assert [line["log_level"] for line in logged] == ["warning"]
    await call.dial()
    await call.choose("Continue", "Pay")
    assert (await call.send(PIN)).startswith("Paid KES 300.00")
    assert await stack.db.value("SELECT count(*) FROM requests") == 1


@pytest.mark.parametrize("style", STYLES)
async def test_a_pin_hop_repeated_after_redis_is_lost_invites_no_second_payment(stack, dial, style):
    shop, payer = await stack.merchant(), await stack.customer()
    call = await dial(stack, payer.msisdn, style=style)
    await call.choose("Pay a till")
    assert (await call.send(shop.till, "300", "1", PIN)).startswith("Paid")
    await stack.process.redis.flushall()
    again = await dial(stack, "+254711000099", style=style)  # Another process, which knows nothing.
    assert "an SMS will follow" in await again.deliver(call.hop)
    assert again.reply.ends
