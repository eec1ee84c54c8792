"""The stand-in for Stripe.js, used as a checkout page uses the real one."""

import pytest
from playwright.async_api import expect

from payments.providers.base import State

TOKENISE = "stripe.createPaymentMethod({type: 'card', card})"


@pytest.fixture
def name():
    return "stripe"


async def test_a_card_is_typed_into_the_providers_frame_and_passes_3d_secure(rig, browser):
    page = await browser.open(f"{rig.world.gateway_url}/checkout")
    await page.add_script_tag(url=rig.provider.script_url)
    await page.evaluate(
        "key => { stripe = Stripe(key); card = stripe.elements().create('card') }",
        rig.provider.publishable_key,
    )
    await page.evaluate("card.mount('main')")
    assert (await page.evaluate(TOKENISE))["error"]["code"] == "incomplete_number"
    field = page.frame_locator("iframe")
    await field.get_by_label("Card number").fill("4000 0027 6000 3184")
    await field.get_by_label("Expiry date").fill("12 / 40")
    await field.get_by_label("Security code").fill("123")
    assert await page.evaluate("document.querySelector('iframe').contentDocument") is None

    method = (await page.evaluate(TOKENISE))["paymentMethod"]["id"]
    order, report = await rig.send(instrument={"payment_method": method})
    await page.evaluate(
        "clientSecret => { answer = stripe.handleNextAction({clientSecret}) }",
        report.next_action["client_secret"],
    )
    await page.frame_locator("dialog iframe").get_by_role("button", name="Complete").click()
    assert (await page.evaluate("answer"))["paymentIntent"]["status"] == "succeeded"
    await expect(page.locator("dialog")).to_have_count(0)
    assert (await rig.provider.look_up(order)).state is State.SUCCEEDED
