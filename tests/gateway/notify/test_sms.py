import asyncio
import re

import pytest

from payments import accounts, pins, requests
from payments.transition import Move
from tests.support.notify import drained, next_retry_s, skip_waits, texts
from tests.support.stack import eventually

# No simulated network pushes USSD prompts to this range.
PHONE = "+254722000555"
OWNER = "+254722000101"


async def test_a_request_is_prompted_and_both_sides_get_the_receipt(stack):
    shop, payer = await stack.merchant(msisdn=OWNER), await stack.customer(msisdn=PHONE)
    request_id = await shop.ask(PHONE, description="Milk")
    prompt = await stack.inbox.wait_for(PHONE, "sms")
    assert prompt["text"] == (
        'Pay KES 150.00 to Mama Njeri? Dial *384*1# to pay or decline. Their note: "Milk"'
    )
    receipt = (await payer.pay(request_id))["receipt"]
    await drained(stack)
    assert re.fullmatch(
        rf"Paid KES 150.00 to Mama Njeri at [0-9:/ ]+\. Receipt {receipt}\.", texts(stack, PHONE)[1]
    )
    [told] = texts(stack, OWNER)
    assert told.startswith("Received KES 150.00 from Amina W. at ") and receipt in told


async def test_a_sign_in_code_works_and_is_never_stored(stack):
    await stack.customer(msisdn=PHONE)
    service = stack.world.services["africastalking"]
    service.faults.answering.clear()
    asking = asyncio.create_task(stack.sms_code(PHONE))
    stored = await eventually(lambda: stack.db.value("SELECT content FROM deliveries"))
    service.faults.answering.set()
    code = await asking
    assert stored.keys() == {"code_id", "language"}
    signed_in = await stack.api.post("/v1/auth/payer-sessions", msisdn=PHONE, code=code, pin="4826")
    assert signed_in.status == 201


async def test_numbers_are_routed_by_country_in_their_owners_language(stack):
    payer = await stack.customer(msisdn=PHONE)
    await accounts.set_language(stack.core, payer.id, "sw")
    await stack.customer(msisdn="+12025550123")
    await (await stack.merchant()).ask(PHONE)
    await (await stack.merchant("Green Lawns", "US")).ask("+12025550123", "15")
    kenyan = await stack.inbox.wait_for(PHONE, "sms", "Lipa KES 150.00")
    american = await stack.inbox.wait_for("+12025550123", "sms", f"Open {stack.url}/app/ to pay")
    assert (kenyan["service"], american["service"]) == ("africastalking", "twilio")


async def test_a_prompt_that_waited_is_dropped_once_its_request_is_settled(stack):
    shop, payer = await stack.merchant(), await stack.customer(msisdn=PHONE)
    stack.world.services["africastalking"].faults.next.append((429, {"Retry-After": "600"}))
    request_id = await shop.ask(PHONE)
    assert 540 < await next_retry_s(stack, "africastalking") <= 720
    await payer.pay(request_id)
    await skip_waits(stack)
    await drained(stack)
    assert [text.split()[0] for text in texts(stack, PHONE)] == ["Paid"]


async def test_a_retry_that_would_outlive_the_request_is_not_made(stack):
    await stack.customer(msisdn=PHONE)
    stack.world.services["africastalking"].faults.next.append((503, {"Retry-After": "600"}))
    await (await stack.merchant()).ask(PHONE, expires_in=300)
    await drained(stack)
    assert texts(stack, PHONE) == []


@pytest.mark.parametrize(("status_code", "arrives"), [(405, True), (501, True), (406, False)])
async def test_only_a_refusal_that_can_pass_is_retried(stack, status_code, arrives):
    service = stack.world.services["africastalking"]
    service.refusals[PHONE] = status_code
    await stack.api.post("/v1/auth/codes", msisdn=PHONE)
    if arrives:
        await next_retry_s(stack, "africastalking_codes")
        service.refusals.clear()
        await skip_waits(stack)
    await drained(stack)
    assert len(texts(stack, PHONE)) == arrives and service.faults.calls >= 1 + arrives


async def test_pin_warnings(stack):
    shop, payer = await stack.merchant(), await stack.customer(msisdn=PHONE)
    request_id = await shop.ask(PHONE)
    for guess in range(stack.core.settings.limits.pin_tries):
        await payer.pay(request_id, pin=f"900{guess}")
    assert "PIN is locked" in (await stack.inbox.wait_for(PHONE, "sms", "PIN"))["text"]
    code = await pins.reset(stack.core, payer.id, "test")
    assert code not in (await stack.inbox.wait_for(PHONE, "sms", "being reset"))["text"]


async def attempt(stack, action, *, kind="request", provider="mpesa", anonymous=False, **more):
    """One attempt, ended by hand before any provider hears of it."""
    shop = await stack.merchant()
    draft = requests.Draft(
        payee_id=shop.id,
        msisdn=PHONE,
        amount=150_00,
        currency="KES",
        kind=kind,
        prompts=False,
        reopens=kind == "request",
        anonymous=anonymous,
    )
    made = await requests.create(stack.core, draft)
    claim = Move(made.id, "claim", made.payer_id, "web", provider=provider, delay_s=3_600)
    claimed = await stack.core.transition(claim)
    await stack.core.transition(Move(made.id, action, attempt_id=claimed.attempt_id, **more))
    await drained(stack)
    return texts(stack, PHONE)


async def test_a_failed_attempt_reopens_with_the_code_to_dial(stack):
    assert await attempt(stack, "release", code="insufficient_funds") == [
        "Pay KES 150.00 to Mama Njeri? The last try took no money (not enough money)."
        " Dial *384*1# to pay or decline."
    ]


@pytest.mark.parametrize("kind", ["request", "till"])
async def test_an_abandoned_attempt_is_unconfirmed_never_failed(stack, kind):
    [text] = await attempt(stack, "abandon", kind=kind)
    assert "is unconfirmed" in text and "do not pay again" in text
    assert not re.search("fail|no money|Dial", text, re.IGNORECASE)


async def test_a_payment_made_on_the_spot_tells_its_payer_of_a_failure(stack):
    assert await attempt(stack, "release", kind="till", code="wrong_pin") == [
        "KES 150.00 was not paid to Mama Njeri (wrong PIN). No money was taken."
    ]


@pytest.mark.parametrize(
    ("action", "provider", "told"),
    [("release", "mpesa", []), ("settle", "stripe", ["Paid"]), ("settle", "mpesa", ["Paid"])],
)
async def test_an_unproven_number_hears_only_of_money_that_moved(stack, action, provider, told):
    sent = await attempt(stack, action, kind="link", provider=provider, anonymous=True)
    assert [text.split()[0] for text in sent] == told
