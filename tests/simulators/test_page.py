"""The simulator's page, in Chromium, against a real gateway."""

import re

import pytest
from playwright.async_api import expect

from tests.support.browser import DESKTOP, MARKUP
from tests.support.stack import PIN


@pytest.fixture
async def amina(stack):
    shop, amina = await stack.merchant(), await stack.customer()
    stack.world.demo |= {
        "merchants": [{"name": "Mama Njeri", "currency": "KES", "api_key": shop.api.token}],
        "customers": [{"name": "Amina Wekesa", "msisdn": amina.msisdn, "pin": PIN}],
    }
    return amina


@pytest.fixture
async def page(stack, amina, browser):
    phone = stack.api.at(stack.world.url)
    device = await phone.post(f"/phones/{amina.msisdn}/devices", service="webpush")
    assert (await amina.api.post("/v1/payer/devices", **device.json)).status == 201
    return await browser.open(stack.world.url, DESKTOP)


async def ask(page, description="Rice and beans"):
    await page.locator("[name=description]").fill(description)
    await page.get_by_role("button", name="Send request").click()
    await expect(page.locator("#banner")).to_contain_text("450.00")
    await expect(page.locator("#screen")).to_contain_text("450.00")
    await expect(page.locator("#asked-for")).to_have_text(description)


async def key_in(page, keys):
    for key in (*keys, "OK"):
        await page.locator("#keys").get_by_role("button", name=key, exact=True).click()


async def choose_pay(page):
    await key_in(page, re.search(r"(?m)^(\d)\W+Pay$", await page.inner_text("#screen"))[1])
    await expect(page.locator("#screen")).to_contain_text("PIN")


async def pay_in_app(page):
    await page.locator("#confirm").get_by_label("PIN").fill(PIN)
    await page.keyboard.press("Enter")


async def one_debit(page, account):
    await expect(page.locator("#slip-status")).to_have_text("paid")
    await expect(page.locator("#verdict")).to_contain_text("One debit")
    await expect(page.locator("#ledger .debit")).to_have_text([re.compile(f"{account}.*−450.00")])


async def test_ussd_wins_and_the_app_is_told(page, amina):
    await page.get_by_label("Send every USSD hop twice").check()
    await ask(page)
    await choose_pay(page)
    await key_in(page, PIN)
    await expect(page.locator("#screen")).to_contain_text("Receipt")
    await pay_in_app(page)
    await expect(page.locator("#outcome")).to_contain_text("already paid by USSD")
    await one_debit(page, "Wallet")
    await expect(page.locator("#traffic .repeat")).to_have_count(2)
    assert await amina.balance() == "550.00"


async def test_the_app_wins_and_ussd_is_told(page, amina):
    await ask(page, MARKUP.replace("\n", " "))
    await choose_pay(page)
    await pay_in_app(page)
    await expect(page.locator("#outcome-title")).to_have_text("Paid")
    await page.locator("#entry").press_sequentially(PIN + "\n")
    await expect(page.locator("#screen")).to_contain_text(
        re.compile(r"already\spaid\sin\sthe\sapp")
    )
    await one_debit(page, "Wallet")
    assert await amina.balance() == "550.00"


async def test_both_at_once_then_mobile_money_with_faults(page, amina, stack):
    await ask(page)
    await page.get_by_role("button", name="Pay on both at once").click()
    await one_debit(page, "Wallet")
    await expect(page.locator("#screen")).to_contain_text(re.compile("receipt", re.IGNORECASE))
    await expect(page.locator("#outcome")).to_be_visible()
    told = await page.inner_text("#screen") + await page.inner_text("#outcome-text")
    assert told.count("already paid") == 1

    await page.get_by_label("Repeat M-Pesa's callback").check()
    await page.get_by_label("Drop M-Pesa's reply").check()
    await ask(page, "Cooking oil")
    await page.locator("#confirm").get_by_label("M-Pesa").check()
    await page.locator("#confirm").get_by_role("button", name="Pay").click()
    await one_debit(page, "M-Pesa")
    await expect(page.locator("#outcome-title")).to_have_text("Paid")
    [charge] = stack.world.services["mpesa"].moved()
    assert set(charge.faults) == {"duplicate_callback", "drop_reply"}
    assert await amina.balance() == "550.00"


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Host": "rebound.example"}],
)
async def test_other_origins_cannot_drive_the_simulator(stack, amina, headers):
    simulator, path = stack.api.at(stack.world.url), f"/page/customers/{amina.msisdn}"
    ask = {"type": "Ask", "amount": "10", "currency": "KES", "description": ""}
    for url, body in ((path, ask), ("/providers/mpesa/faults", {"next": ["decline"]})):
        assert (await simulator.call("POST", url, json=body, headers=headers)).status == 403
        ours = {"Origin": stack.world.url}
        assert (await simulator.call("POST", url, json=body, headers=ours)).status == 200
    assert len((await amina.api.get("/v1/payer/requests"))["data"]) == 1
