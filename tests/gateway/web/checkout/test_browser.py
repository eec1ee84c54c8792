"""The checkout in Chromium, at phone size."""

import io
import re

import segno
from playwright.async_api import expect

from tests.support.checkout import CHALLENGED, GOOD, GUEST, latest_code, lawn, stripe
from tests.support.stack import PIN

MOST_BYTES = 50_000


async def sees(page, text, where="h1"):
    await expect(page.locator(where)).to_contain_text(text)
    assert await page.evaluate("document.documentElement.scrollWidth") <= 375


async def press(page, name, role="button"):
    await page.get_by_role(role, name=name).first.click()


def card_number(page):
    frame = page.frame_locator('iframe[title="Secure card payment input frame"]')
    return frame.get_by_label("Card number")


async def type_in(page, *fields):
    """With a Tab before each."""
    for text in fields:
        await page.keyboard.press("Tab")
        await page.keyboard.type(text)


async def test_a_new_guest_pays_returns_upgrades_and_finds_everything(stack, browser):
    merchant, first = await lawn(stack, repeats="weekly")
    page = await browser.open(first["url"])
    sent_to_us = []
    page.on("request", lambda r: r.url.startswith(stack.url) and sent_to_us.append(r.post_data))
    await page.get_by_label("Your phone number").fill("(202) 555-0143")
    await card_number(page).fill(GOOD)
    await type_in(page, "1240", "123")
    await page.get_by_label("Remember me").check()
    await press(page, "Pay USD 15.00")
    await sees(page, "Enter your code")
    code = re.search(r"\d{6}", (await stack.inbox.wait_for(GUEST, "sms"))["text"])[0]
    await page.get_by_label("Code").fill(code)
    await press(page, "Confirm and pay USD 15.00")
    await sees(page, "Payment made")
    assert "payment_method=pm_" in str(sent_to_us) and GOOD not in str(sent_to_us)

    await page.get_by_label("Number of payments").fill("6")
    await press(page, "Agree to USD 15.00")
    await sees(page, "USD 15.00 every week", "main")
    assert await stack.db.value("SELECT starts_on - follows FROM schedules") == 7
    next_payment = await page.get_by_text("Next payment").inner_text()
    await press(page, "Skip next")
    await expect(page.get_by_text("Next payment")).not_to_have_text(next_payment)
    await press(page, "Pause")
    await press(page, "Resume")
    await sees(page, "Active", ".badge")

    second = await merchant.api.post("/v1/payment-links", amount="22.00", description="Hedge")
    await page.goto(second["url"])
    await expect(page.get_by_label("Visa ending 4242")).to_be_checked()
    await press(page, "Pay USD 22.00")
    await sees(page, "Payment made")

    await press(page, "Your receipts", "link")
    await press(page, "Open the app", "link")
    await page.get_by_label("Phone number").fill(GUEST)
    await page.keyboard.press("Enter")
    await page.get_by_label("PIN", exact=True).fill(PIN)
    await page.get_by_label("Code", exact=True).fill(await latest_code(stack, GUEST))
    await press(page, "Sign in")
    for label, text in (("Full name", "Ada Lee"), ("New PIN", PIN), ("New PIN again", PIN)):
        await page.get_by_label(label, exact=True).fill(text)
    await press(page, "Register")
    await press(page, "History", "link")
    for job in ("Front lawn", "Hedge"):
        await sees(page, job, "main")
    await page.goto(f"{stack.url}/app/#/schedules")
    await sees(page, "Green Lawns", "main")
    await page.goto(f"{stack.url}/app/#/account")
    await sees(page, "4242", "main")

    request_id = await merchant.ask(GUEST, "9.00")
    await page.goto(f"{stack.url}/app/#/requests/{request_id}")
    await page.get_by_label("4242").check()
    await page.get_by_label("PIN").fill(PIN)
    await press(page, "Pay USD 9.00")
    await sees(page, "Payment made")
    assert [charge["amount"] for charge in stripe(stack).charges()] == ["15.00", "22.00", "9.00"]

    await page.goto(f"{stack.url}/guest")
    await expect(page).to_have_url(f"{stack.url}/guest/sign-in")


async def test_3d_secure_by_keyboard_survives_double_taps_refresh_and_back(stack, browser):
    _, link = await lawn(stack, single_use=False)
    page = await browser.open(link["url"])
    await expect(card_number(page)).to_be_visible()
    await type_in(page, "2025550143\n")
    await expect(page.get_by_role("alert")).to_contain_text("card number is incomplete")
    await expect(card_number(page)).to_be_focused()
    await page.keyboard.type(CHALLENGED)
    await type_in(page, "1240", "123")
    await page.get_by_role("button", name="Pay USD").press("Enter")
    await page.keyboard.press("Enter")

    complete = page.frame_locator('iframe[title="3-D Secure"]').get_by_text("Complete")
    await expect(complete).to_be_visible()
    await page.reload()
    await complete.press("Enter")
    await sees(page, "Payment made")
    await expect(page.locator("h1")).to_be_focused()
    for move in (page.reload, page.go_back, page.go_forward):
        await move()
        await sees(page, "Payment made")
    assert await stack.db.value("SELECT count(*) FROM requests") == 1
    assert len(stripe(stack).charges()) == 1


async def test_mobile_money_takes_under_50_kb_and_nothing_from_elsewhere(stack, browser):
    _, link = await lawn(stack, "KE", description="x" * 200, repeats="daily")
    page = await browser.open(link["url"])
    loaded = await page.evaluate(
        "performance.getEntries().filter((e) => 'decodedBodySize' in e)"
        ".map((e) => [e.name, e.decodedBodySize])"
    )
    assert all(url.startswith(stack.url) and size for url, size in loaded)
    assert {url.rpartition(".")[2] for url, _ in loaded} >= {"js", "css"}
    assert sum(size for _, size in loaded) < MOST_BYTES  # Before compression.

    await page.get_by_label("Your phone number").fill("0712 000 901")
    await page.keyboard.press("Enter")
    await sees(page, "Payment made")


async def test_both_qr_codes_draw_the_links_address(stack):
    _, link = await lawn(stack)
    for kind, url in (("svg", link["qr_url"]), ("png", link["qr_png_url"])):
        expected = io.BytesIO()
        segno.make_qr(link["url"], error="q").save(expected, kind=kind, scale=12, light="white")
        async with stack.http.get(url) as reply:
            assert (kind in reply.content_type, await reply.read()) == (True, expected.getvalue())
