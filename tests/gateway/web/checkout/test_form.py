"""The checkout and its result pages, as a browser without scripts meets them."""

import asyncio
import re

import pytest

from tests.support.checkout import (
    CHALLENGED,
    DECLINED,
    GUEST,
    Guest,
    Visitor,
    latest_code,
    lawn,
    stripe,
)
from tests.support.stack import eventually

PAID = "Payment made"


async def test_taps_tabs_refreshes_and_back_are_one_payment(stack):
    _, link = await lawn(stack, single_use=False)
    phone = Visitor(stack)
    form, other_tab = await phone.open(link["url"]), await phone.open(link["url"])
    # Every tap makes a new card token, so the repeats are not identical.
    await asyncio.gather(*(phone.pay(page) for page in (form, form, other_tab, form)))
    receipt = await phone.until(link["url"], PAID)
    assert (await phone.pay(form)).heading == PAID
    assert await stack.db.value("SELECT count(*) FROM requests") == 1

    again = await phone.open(re.search(r'href="([^"]+)">Make another', receipt.text)[1])
    await phone.until((await phone.pay(again)).url, PAID)
    for back in (again.url, form.url):
        assert (await phone.open(back)).heading == PAID
    assert (await phone.pay(again)).heading == (await phone.pay(form)).heading == PAID
    assert len(stripe(stack).charges()) == 2

    await stack.db.value("UPDATE attempts SET finished_at = now() - interval '1 day'")
    assert (await phone.open(link["url"])).heading == "Pay Green Lawns"
    assert (await phone.pay(form)).heading == PAID


async def test_the_other_payer_learns_only_that_it_is_taken(stack):
    _, link = await lawn(stack)
    first, second = Visitor(stack), Visitor(stack)
    late_form = await second.open(link["url"])
    sent = await first.pay(await first.open(link["url"]), CHALLENGED)
    challenge = await first.until(sent.url, "Confirm with your bank")

    during = [await second.pay(late_form, msisdn="202 555 0144"), await second.open(sent.url)]
    assert [page.heading for page in during] == ["Being paid right now"] * 2
    stripe(stack).authenticate(re.search(r'data-secret="([^"]+)', challenge.text)[1])
    await first.until(sent.url, PAID)
    after = [await second.pay(late_form, msisdn="202 555 0144"), await second.open(sent.url)]
    assert [page.heading for page in after] == ["Already paid"] * 2

    [(request_id, receipt)] = await stack.db.rows("SELECT id, receipt FROM requests")
    for page in during + after:
        assert not re.search(f"{request_id}|{receipt}|att_|secret|5550143", page.text)


async def test_an_altered_amount_is_refused_before_any_code_is_sent(stack):
    _, link = await lawn(stack)
    phone = Visitor(stack)
    refused = await phone.pay(await phone.open(link["url"]), amount="1.00", remember="on")
    assert (refused.status, refused.hidden["amount"]) == (422, "15.00")
    assert 'data-code="amount_mismatch"' in refused.text
    assert await stack.db.value("SELECT count(*) FROM sign_in_codes") == 0
    assert await stack.db.value("SELECT count(*) FROM requests") == 0


async def test_a_mistake_keeps_what_was_typed(stack):
    merchant, link = await lawn(stack, "KE", amount=None)
    phone = Visitor(stack)
    form = await phone.open(link["url"])
    for mistake, words in [
        ({"amount": "1,5"}, "with a point before any decimals"),
        ({"msisdn": "0712"}, "not a phone number"),
        ({"amount": "20.50", "method": "mobile_money"}, "we never round"),
    ]:
        typed = {"amount": "1,500", "msisdn": "0712 000 901"} | mistake
        shown = await phone.pay(form, **typed)
        assert words in shown.text and shown.text.count('aria-invalid="true"') == 1
        assert all(f'value="{typed[name]}"' in shown.text for name in ("amount", "msisdn"))
    sent = await phone.submit(shown, amount="1,500", msisdn="0712 000 901", method="entered_card")
    await phone.until(sent.url, PAID)
    assert await merchant.balance() == "1500.00"


async def test_a_wrong_code_charges_nothing_and_a_new_one_finishes(stack):
    _, link = await lawn(stack)
    phone = Visitor(stack)
    asked = await phone.pay(await phone.open(link["url"]), remember="on")
    wrong = await phone.submit(asked, code="12")
    assert (wrong.heading, wrong.status) == ("Enter your code", 401)
    assert await stack.db.value("SELECT count(*) FROM requests") == 0
    resent = await phone.submit(wrong, code="", resend="")
    code = await latest_code(stack, GUEST)
    await phone.until((await phone.submit(resent, code=code)).url, PAID)
    assert (await phone.submit(resent, code=code)).heading == PAID


async def test_a_persons_link_asks_for_a_code_before_prompting(stack):
    person, phone, msisdn = await stack.customer(), Visitor(stack), "+254712000901"
    link = await person.api.post("/v1/payer/payment-links", amount="15")
    asked = await phone.submit(await phone.open(link["url"]), msisdn=msisdn, method="mobile_money")
    sent = await phone.submit(asked, code=await latest_code(stack, msisdn))
    await phone.until(sent.url, PAID)
    [session] = [cookie for cookie in phone if cookie.key == "dp_guest"]
    assert not session["max-age"]  # They did not ask to be remembered.


async def test_a_decline_says_why_and_leads_back_to_the_form(stack):
    _, link = await lawn(stack)
    phone = Visitor(stack)
    sent = await phone.pay(await phone.open(link["url"]), DECLINED)
    failed = await phone.until(sent.url, "Not paid")
    assert "(card refused). No money was taken." in failed.text
    form = await phone.open(re.search(r'href="([^"]+)">Try again', failed.text)[1])
    await phone.until((await phone.pay(form)).url, PAID)


async def test_an_unknown_outcome_offers_no_way_to_pay_again(start):
    stack = await start(works=False)
    _, link = await lawn(stack, single_use=False)
    phone = Visitor(stack)
    assert (await phone.pay(await phone.open(link["url"]))).heading == "Payment in progress"
    request_id = await stack.db.value("UPDATE attempts SET status = 'unknown' RETURNING request_id")
    for url in (link["url"], f"{link['url']}?after={request_id}"):
        page = await phone.open(url)
        assert page.heading == "Not confirmed yet" and "<form" not in page.text


async def test_cancelling_3d_secure_frees_the_link_at_once(stack):
    _, link = await lawn(stack)
    phone = Visitor(stack)
    sent = await phone.pay(await phone.open(link["url"]), CHALLENGED)
    challenge = await phone.until(sent.url, "Confirm with your bank")
    await phone.submit(challenge, re.search(r'action="([^"]+/cancel)"', challenge.text)[1])
    await phone.until(sent.url, "Not paid")
    assert (await Visitor(stack).open(link["url"])).heading == "Pay Green Lawns"
    assert stripe(stack).pending() == stripe(stack).charges() == []


@pytest.mark.parametrize(
    ("change", "heading"),
    [
        ("UPDATE links SET expires_at = now()", "This link has expired"),
        ("UPDATE links SET deactivated_at = now()", "This link is closed"),
        ("UPDATE accounts SET active = false", "This link cannot be paid now"),
    ],
)
async def test_a_link_that_closes_under_an_open_form_says_so(stack, change, heading):
    _, link = await lawn(stack)
    phone = Visitor(stack)
    form = await phone.open(link["url"])
    await stack.db.value(change)
    assert (await phone.pay(form)).heading == (await phone.open(link["url"])).heading == heading


async def test_a_payees_words_stay_text_in_the_visitors_language(stack):
    _, link = await lawn(stack, description='<script>alert("{x}")</script>')
    phone = Visitor(stack)
    french = await phone.open(link["url"], headers={"Accept-Language": "de, fr-CI;q=0.8"})
    assert french.heading == "Payer Green Lawns"
    await phone.open(link["url"] + "?language=sw")
    for page in (await phone.open(link["url"]), await phone.open(link["card_url"])):
        assert page.heading == "Lipa Green Lawns" and "&lt;script&gt;alert" in page.text
    assert (await phone.open("/l/nothing")).status == 404


async def test_a_form_from_another_site_or_browser_pays_nothing(stack):
    _, link = await lawn(stack)
    form = await Visitor(stack).open(link["url"])
    victim = Visitor(stack)
    await victim.open(link["url"])
    assert (await victim.pay(form)).status == 403


async def test_a_new_browser_with_the_sim_can_stop_a_schedule_but_not_restart_it(stack):
    _, link = await lawn(stack)
    owner, swapper = Visitor(stack), Visitor(stack)
    receipt = await owner.pay_and_save(link)
    agreed = await asyncio.gather(
        *(owner.submit(receipt, "/guest/schedules", frequency="weekly") for _ in range(3))
    )
    assert all("USD 15.00 every week" in page.text for page in agreed)
    [(schedule_id, card_id)] = await stack.db.rows("SELECT s.id, c.id FROM schedules s, cards c")

    sign_in = await swapper.open("/guest")
    asked = await swapper.submit(sign_in, msisdn=GUEST)
    mine = await swapper.submit(asked, code=await latest_code(stack, GUEST))
    assert "Paused" in (await swapper.submit(mine, f"/guest/schedules/{schedule_id}/pause")).text
    resume = f"/guest/schedules/{schedule_id}/agree"
    assert "card_needs_entering" in (await swapper.submit(mine, resume, source=card_id)).url
    assert "Active" in (await owner.submit(agreed[0], resume, source=card_id)).text


async def test_a_guest_accepts_a_proposal_and_pays_a_request_with_their_card(stack):
    merchant, link = await lawn(stack)
    phone = Visitor(stack)
    await phone.pay_and_save(link)
    card_id = await stack.db.value("SELECT id FROM saved_cards")
    proposal = await merchant.api.post(
        "/v1/schedules", msisdn=GUEST, amount="40.00", currency="USD", frequency="monthly"
    )
    request_id = await merchant.ask(GUEST, "7.00")
    mine = await phone.open("/guest")
    await phone.submit(mine, f"/guest/schedules/{proposal['id']}/agree", source=card_id)
    paying = await phone.submit(mine, f"/guest/requests/{request_id}/pay", card_id=card_id)
    await phone.until(paying.url, PAID)

    async def charged():
        return sorted(c["amount"] for c in stripe(stack).charges()) == ["15.00", "40.00", "7.00"]

    await eventually(charged)


async def test_signing_out_revokes_the_session_and_a_typed_number_opens_no_page(stack):
    _, link = await lawn(stack)
    phone = Visitor(stack)
    await phone.pay_and_save(link)
    [token] = [cookie.value for cookie in phone if cookie.key == "dp_guest"]
    await phone.submit(await phone.open("/guest"), "/guest/sign-out")
    for stale in (token, (await Guest.of(stack)).api.token):
        page = await Visitor(stack).open("/guest", cookies={"dp_guest": stale})
        assert page.url.endswith("/guest/sign-in")
