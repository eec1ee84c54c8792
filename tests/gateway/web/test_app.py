"""The payer app in Chromium, at phone size."""

import json
import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from gateway.web.app import labels
from menus.language import LANGUAGES, SOURCE_LANGUAGE
from payments import sign_in
from simulators.ussd import Phone
from tests.support.browser import MARKUP
from tests.support.stack import PIN, eventually


async def open_app(browser, stack, customer, at="/", **options):
    signed_in = [{"name": "dialpay.token", "value": customer.api.token}]
    state = {"origins": [{"origin": stack.url, "localStorage": signed_in}]}
    page = await browser.open(f"{stack.url}/app/#{at}", storage_state=state, **options)
    page.on("dialog", lambda dialog: dialog.accept())
    return page


async def press(page, name, role="button"):
    await page.get_by_role(role, name=name).first.click()


async def fill(page, **by_label):
    for label, text in by_label.items():
        await page.get_by_label(re.compile(f"^{label.replace('_', ' ')}( in .*)?$")).fill(text)


async def sees(page, text, where="main"):
    await expect(page.locator(where)).to_contain_text(text)
    assert await page.evaluate("document.documentElement.scrollWidth") <= 375


async def ask_for_code(page, stack, typed, msisdn):
    await sees(page, "Sign in", "h1")
    await fill(page, Phone_number=typed)
    await page.keyboard.press("Enter")
    return re.search(r"\b\d{6}\b", (await stack.inbox.wait_for(msisdn, "sms"))["text"])[0]


async def test_a_newcomer_registers_tops_up_pays_and_withdraws(stack, browser):
    msisdn, shop = "+254711000777", await stack.merchant()
    page = await browser.open(f"{stack.url}/app")
    await fill(page, Code=await ask_for_code(page, stack, "0711 000 777", msisdn), PIN=PIN)
    await press(page, "Sign in")
    await sees(page, "not registered yet")
    await fill(page, Full_name="Amina Wekesa", New_PIN=PIN, New_PIN_again="4862")
    await press(page, "Register")
    await sees(page, "not the same")
    await fill(page, New_PIN=PIN, New_PIN_again=PIN)
    await press(page, "Register")
    await sees(page, "Nobody is asking")

    await press(page, "Top up", "link")
    await fill(page, Amount="1,500")
    await sees(page, "From mobile money")
    await press(page, "Top up")
    await sees(page, "Topped up", "h1")
    await press(page, "Done", "link")
    await sees(page, "KES 1,500.00", "#balance")

    request_id = await shop.ask(msisdn, "450", description="Rice and beans")
    await sees(page, "Rice and beans")
    await sees(page, "Mama Njeri asks for KES 450.00", "#spoken")
    await press(page, "Mama Njeri", "link")
    await fill(page, PIN="1111")
    await press(page, "Pay KES 450.00")
    await sees(page, "Wrong PIN")
    await page.keyboard.type(PIN + "\n")
    await sees(page, "Receipt")
    await sees(page, (await shop.until(request_id, "paid"))["receipt"], "code")

    await press(page, "Home", "link")
    await press(page, "Withdraw", "link")
    await sees(page, "To mobile money")
    await fill(page, Amount="50", PIN=PIN)
    await press(page, "Withdraw")
    await sees(page, "Withdrawn", "h1")
    await press(page, "History", "link")
    await sees(page, "Rice and beans")
    await press(page, "Wallet", "link")
    await sees(page, "−KES 50.00")
    amounts = ["−KES 50.00", "−KES 450.00", "+KES 1,500.00"]
    await expect(page.locator(".line .number")).to_have_text(amounts)


async def test_a_request_is_followed_live_and_its_note_stays_text(stack, browser):
    shop, amina = await stack.merchant(), await stack.customer()
    await shop.ask(amina.msisdn, description=MARKUP)
    page = await open_app(browser, stack, amina)
    await sees(page, MARKUP)
    await press(page, "Mama Njeri", "link")
    await sees(page, MARKUP, ".quoted")
    phone = Phone.in_demo(stack.http, stack.world.demo, amina.msisdn)
    await phone.dial(stack.world.demo["service_code"])
    await phone.choose("Pay")
    await phone.send(PIN)
    await sees(page, "Already paid", "h1")
    await sees(page, "paid by USSD")
    await sees(page, MARKUP)
    await press(page, "History", "link")
    await sees(page, MARKUP, ".lines")

    by_mpesa = await shop.ask(amina.msisdn, "20")
    stack.world.services["mpesa"].faults.set(next=["hold"])
    await page.goto(f"{stack.url}/app/#/requests/{by_mpesa}")
    await page.get_by_label("M-Pesa").check()
    await press(page, "Pay KES 20.00")
    await sees(page, "Being paid", "h1")
    await stack.inbox.wait_for(amina.msisdn, "ussd", "M-PESA")
    await stack.world.services["mpesa"].release("declined")
    await sees(page, "No money was taken")
    await press(page, "Decline")
    await sees(page, "Declined", "h1")
    assert await amina.balance() == "850.00"

    unwanted = await shop.ask(amina.msisdn)
    await page.goto(f"{stack.url}/app/#/requests/{unwanted}")
    await press(page, "block")
    await sees(page, "Blocked", "h1")
    await shop.until(unwanted, "declined")


async def test_a_form_sent_again_after_a_lost_answer_moves_money_once(stack, browser):
    amina = await stack.customer()
    page = await open_app(browser, stack, amina, "/withdraw", service_workers="block")

    async def lose_answer(route):
        await route.fetch()
        await route.abort()

    await page.route("**/v1/payer/withdrawals", lose_answer, times=1)
    await fill(page, Amount="100", PIN=PIN)
    await press(page, "Withdraw")
    await sees(page, "not confirmed")
    await fill(page, Amount="200")
    await press(page, "Withdraw")
    await sees(page, "Your earlier try went through")
    await fill(page, Amount="100")
    await press(page, "Withdraw")
    await sees(page, "Withdrawn", "h1")
    assert await amina.balance() == "900.00"


async def test_links_and_schedules(stack, browser):
    school, amina = await stack.merchant("Baraka Academy"), await stack.customer()
    page = await open_app(browser, stack, amina, "/links/new", timezone_id="Africa/Nairobi")
    await fill(page, What_it_is_for="Lawn mowing", Amount="300")
    await sees(page, "New payment link")
    await press(page, "Make the link")
    await sees(page, "Can be paid once")
    await page.get_by_alt_text("QR code").evaluate("image => image.decode()")
    await press(page, "Deactivate")
    await sees(page, "Deactivated", "h1")
    await press(page, "Get paid", "link")
    await sees(page, "Lawn mowing", ".lines")

    link = await school.api.post("/v1/payment-links", description=MARKUP)
    await page.goto(f"{stack.url}/app/#/pay/{link['code']}")
    await sees(page, MARKUP)
    await fill(page, Amount="1200", PIN=PIN)
    await press(page, "Pay from my wallet")
    await sees(page, "balance is too low")
    await fill(page, Amount="120")
    await press(page, "Pay from my wallet")
    await sees(page, "Paid", "h1")

    terms = {"amount": "80", "currency": "KES", "frequency": "weekly", "description": MARKUP}
    await school.api.post("/v1/schedules", msisdn=amina.msisdn, **terms)
    await press(page, "Schedules", "link")
    await sees(page, "Answer needed")
    await press(page, "Baraka Academy", "link")
    await sees(page, "as soon as you agree")
    await sees(page, MARKUP)
    await fill(page, PIN=PIN)
    await press(page, "Agree")
    await sees(page, "KES 80.00", ".lines")
    await page.goto(f"{stack.url}/app/#/schedules/new")
    await fill(page, Their_number=school.till, Amount="45", PIN=PIN)
    await sees(page, "Nothing is paid today")
    await press(page, "Start the schedule")
    for button, shown in (
        ("Skip", "Skipped"),
        ("Pause", "You paused this"),
        ("Cancel the schedule", "Cancelled"),
    ):
        await press(page, button)
        await sees(page, shown)
    assert await amina.balance() == "800.00"


async def test_a_saved_card_pays_and_is_removed(stack, browser):
    lawns = await stack.merchant("Green Lawns", "US")
    dana = await stack.customer(balance=None, msisdn="+12025550143")
    link = await lawns.api.post("/v1/payment-links", amount="15")
    card = {"method": "card", "payment_method": "pm_card_visa", "save_card": True, "pin": PIN}
    first = await dana.api.post(f"/v1/payer/checkouts/{link['code']}/payments", amount="15", **card)
    await lawns.until(first["id"], "paid")
    request_id = await lawns.ask(dana.msisdn, "20")
    page = await open_app(browser, stack, dana, f"/requests/{request_id}")
    await page.get_by_label("Visa ending 4242").check()
    await fill(page, PIN=PIN)
    await press(page, "Pay USD 20.00")
    await sees(page, (await lawns.until(request_id, "paid"))["receipt"])
    await page.goto(f"{stack.url}/app/#/account")
    await sees(page, "Visa ending 4242")
    await press(page, "Remove")
    await sees(page, "None.", "#cards")


async def test_the_app_installs_shows_pushes_and_signs_out(stack, browser):
    shop, amina = await stack.merchant(), await stack.customer()
    other = stack.client(await sign_in.payer_token(stack.core, amina.id))
    page = await open_app(browser, stack, amina, "/account", permissions=["notifications"])
    await page.evaluate("navigator.serviceWorker.ready")
    devtools = await page.context.new_cdp_session(page)
    assert (await devtools.send("Page.getAppManifest"))["errors"] == []

    # A browser subscribes only at its maker's push service, so the simulator's stands in.
    simulated = stack.api.at(stack.world.url)
    device = await simulated.post(f"/phones/{amina.msisdn}/devices", service="webpush")
    await page.evaluate(
        """({token, p256dh, auth}) => {
            const made = {toJSON: () => ({endpoint: token, keys: {p256dh, auth}})};
            PushManager.prototype.subscribe = async () => {
                PushManager.prototype.getSubscription = async () => made;
                return made;
            };
        }""",
        device.json,
    )
    await press(page, "Turn on notifications")
    await sees(page, "On for this device")

    async def notifications():
        return await page.evaluate(
            """async () => (await (await navigator.serviceWorker.ready).getNotifications())
                .map(({title, body, data}) => [title, body, data.open])"""
        )

    async def hand_over(containing):
        data = (await stack.inbox.wait_for(amina.msisdn, "push", containing))["data"]
        push = {"origin": stack.url, "registrationId": "0", "data": json.dumps(data)}
        # Chromium can lose a notification if asked for its list while one is on its way up.
        # The worker tells the page when it is up.
        await page.evaluate(
            "told = false; navigator.serviceWorker.onmessage = () => { told = true }; null"
        )
        await devtools.send("ServiceWorker.deliverPushMessage", push)
        await eventually(lambda: page.evaluate("told"))
        link = f"/app/#/requests/{request_id}"
        assert await notifications() == [[data["title"], data["body"], link]]

    await devtools.send("ServiceWorker.enable")
    request_id = await shop.ask(amina.msisdn, description=MARKUP)
    await hand_over("150.00")
    await hand_over((await amina.pay(request_id))["receipt"])

    await page.context.set_offline(True)
    await page.reload()
    await sees(page, "Check your connection")
    await page.context.set_offline(False)
    await press(page, "Try again")

    await press(page, "Sign out of other devices")
    await sees(page, "Every other device is signed out")
    assert (await other.get("/v1/payer/balance")).status == 401
    await page.get_by_label("Language").select_option("fr")
    await press(page, "Save")
    await sees(page, "Compte", "h1")
    await press(page, "Se déconnecter")
    await sees(page, "Connexion", "h1")
    assert (await amina.api.get("/v1/payer/balance")).status == 401


async def test_the_app_pays_from_the_operators_own_wallet(start, world, browser):
    wallet, msisdn = world.services["operator_wallet"], "+254711000777"
    wallet.open_account(msisdn, "Amina Wekesa", PIN, "1000")
    stack = await start(wallets=False, providers={"operator_wallet": wallet.settings})
    shop = await stack.merchant()
    page = await browser.open(f"{stack.url}/app/")
    await fill(page, Code=await ask_for_code(page, stack, msisdn, msisdn), PIN=PIN)
    await press(page, "Sign in")
    await sees(page, "Nobody is asking")
    assert not re.search("Balance|Top up|Get paid", await page.inner_text("body"))
    request_id = await shop.ask(msisdn)
    await press(page, "Mama Njeri", "link")
    await page.get_by_label("Wallet").check()
    await fill(page, PIN=PIN)
    await press(page, "Pay KES 150.00")
    await sees(page, (await shop.until(request_id, "paid"))["receipt"])
    assert [charge["amount"] for charge in wallet.charges()] == ["150.00"]
    for tab in ("History", "Schedules", "Account"):
        await press(page, tab, "link")
        await sees(page, tab, "h1")


@pytest.mark.parametrize("language", sorted(LANGUAGES.keys() - {SOURCE_LANGUAGE}))
def test_every_label_is_translated_with_its_fields(language):
    folder = Path(labels.__file__).parent
    source = "".join(path.read_text() for path in (*folder.rglob("*.html"), *folder.rglob("*.js")))
    catalogue = labels.catalogue_of(language)
    assert set(re.findall(r'\b[_t]\(\s*"([^"]+)"', source)) == catalogue.keys()
    for msgid, text in catalogue.items():
        assert set(re.findall("{.*?}", msgid)) == set(re.findall("{.*?}", text))
