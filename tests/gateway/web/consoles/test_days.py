"""A merchant's day and an operator's day, in a browser."""

import re

import pyotp
from playwright.async_api import expect

from payments import accounts, ledger
from payments.console_users import users
from tests.support.browser import DESKTOP
from tests.support.consoles import PASSWORD, enrol
from tests.support.providers import set_scene


async def fill(page, fields):
    for label, value in fields.items():
        await page.get_by_label(label).locator("visible=true").fill(value)


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def go(page, name):
    await page.get_by_role("link", name=name, exact=True).first.click()


async def unfold(page, title):
    await page.locator("summary", has_text=title).click()


async def sees(page, words):
    await expect(page.locator("main")).to_contain_text(words)


async def upload(page, text):
    file = {"name": "list.csv", "mimeType": "text/csv", "buffer": text.encode()}
    await page.get_by_label("CSV or Excel file").set_input_files(file)
    await press(page, "Preview")


async def ask(page, phone, amount):
    await go(page, "Today")
    await fill(page, {"Phone number": phone, "Amount": amount, "Reference": "INV-9"})
    await press(page, "Check name")
    await sees(page, "Amina W.")


async def test_a_merchants_day(stack, browser):
    shop, payer = await stack.merchant(msisdn="+254722000101"), await stack.customer()
    await enrol(stack, shop)
    owner = await browser.open(f"{stack.url}/merchant", DESKTOP)
    await fill(owner, {"Till number": shop.till, "Username": "owner", "Password": PASSWORD})
    await press(owner, "Sign in")
    await go(owner, "Staff")
    await fill(owner, {"Username": "mary"})
    await press(owner, "Make invitation")

    cashier = await browser.open(await owner.locator("#secret").inner_text())
    await fill(cashier, {"New password": PASSWORD, "The same again": PASSWORD})
    await press(cashier, "Save and sign in")
    await ask(cashier, "0711 000001", "250")
    await cashier.get_by_role("button", name="Send request").dblclick()
    await sees(cashier, "Waiting for the payer")
    await ask(cashier, "+254711000001", "250.00")
    await sees(cashier, "they could pay twice")
    await press(cashier, "Remind them of the first")
    await sees(cashier, "Reminder sent")
    await go(owner, "Today")
    await sees(owner, "0 payments")
    [request] = (await payer.api.get("/v1/payer/requests"))["data"]
    await payer.pay(request["id"])
    await expect(cashier.locator("#outcome")).to_have_text("Paid")
    await expect(cashier.get_by_text("Refund")).to_have_count(0)
    await expect(owner.locator("#takings .amount")).to_have_text("KES 250.00")
    await expect(owner.locator(".chart .bar")).to_have_count(1)

    await go(owner, "Payments")
    await owner.get_by_role("searchbox").fill("inv-9")
    await press(owner, "Search")
    await go(owner, "+254 711 000001")
    await unfold(owner, "Refund this payment")
    await fill(owner, {"Amount": "50"})
    await press(owner, "Refund")
    await sees(owner, "Refund of KES 50.00 completed")
    assert await payer.balance() == "800.00"

    await go(owner, "Links and QR")
    await press(owner, "Make link")
    await go(owner, "Print card")
    await sees(owner, "Mama Njeri")
    await owner.go_back()
    await go(owner, "Bulk requests")
    await upload(owner, "Phone,Amount\n711000001,30\n2.54711E+11,40\n")
    await sees(owner, "On record: Amina W.")
    await press(owner, "Send requests")
    await sees(owner, "Sending is finished")
    assert [r["amount"] for r in (await payer.api.get("/v1/payer/requests"))["data"]] == ["30.00"]

    await go(owner, "Balance")
    await fill(owner, {"Amount to pay out": "120"})
    await press(owner, "Pay out")
    await sees(owner, "Succeeded")
    async with owner.expect_download() as started:
        await press(owner, "Download CSV")
    statement = (await (await started.value).path()).read_text()
    assert '"-120.00","80.00","KES"' in statement.splitlines()[-1]
    await press(owner, "Sign out")
    await sees(owner, "You are signed out")


async def test_an_operators_day(start, world, browser):
    scene = await set_scene(start, world, "mpesa", {"escalate_unknown_after_s": 0.2})
    stack = scene.stack
    newcomer, payer = await stack.merchant("Duka Jipya", approved=False), await stack.customer()
    paid = await scene.merchant.ask(payer.msisdn)
    receipt = (await payer.pay(paid))["receipt"]
    await payer.pay(paid)
    waiting = await scene.merchant.ask(payer.msisdn, "5")
    for guess in ("1111", "2222", "3333"):
        await payer.pay(waiting, guess)
    lost = await scene.collect("drop_request")

    page = await browser.open(
        await users.add(stack.core, None, "alice", "operator", "test"), DESKTOP
    )
    code = pyotp.TOTP(await page.locator("#key").inner_text()).now()
    await fill(page, {"New password": PASSWORD, "The same again": PASSWORD, "Code from": code})
    await press(page, "Save and sign in")
    await go(page, "Duka Jipya")
    await press(page, "Approve")
    await sees(page, "Duka Jipya is approved")
    await newcomer.ask(payer.msisdn)

    await go(page, "Search")
    await page.get_by_role("searchbox").fill(receipt)
    await press(page, "Search")
    await go(page, "+254 711 000001")
    await expect(page.locator("#verdict h2")).to_have_text("No. They were charged once.")
    await go(page, "+254 711 000001")
    await unfold(page, "Unlock the PIN")
    await press(page, "Unlock")
    await sees(page, "wrong tries are forgotten")
    assert (await payer.pay(waiting))["outcome"] == "paid"

    await scene.case("unknown_outcome")
    await go(page, "Queue")
    await go(page, "Outcome unknown")
    await unfold(page, "no money moved")
    await fill(page, {"Reason": "Ticket 4471"})
    await press(page, "Resolve")
    await scene.merchant.until(lost, "pending")

    await go(page, "Members")
    await upload(page, "Phone,Name,Member no,Balance\n0711222333,Juma Ali,M7,500\n12,Bad,M8,\n")
    await sees(page, "to credit: KES 500.00")
    assert await accounts.find(stack.core, "+254711222333") is None
    await press(page, "Import these members")
    await sees(page, "Import finished")
    member = await accounts.find(stack.core, "+254711222333")
    assert (await ledger.balance(stack.core, member.id)).amount == 500_00

    await go(page, "Providers")
    await sees(page, "mpesa")
    await go(page, "Audit log")
    await sees(
        page, re.compile(r"members\.import.*Ticket 4471.*pin\.unlock.*merchant\.approve", re.S)
    )
