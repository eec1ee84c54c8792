from playwright.async_api import expect

from gateway.api.mounting import route_table
from tests.support.browser import DESKTOP


async def test_the_reference_shows_every_route_and_needs_no_other_host(start, browser):
    stack = await start(works=False)
    page = await browser.open(f"{stack.url}/docs", DESKTOP)
    await expect(page.locator("details")).to_have_count(len(list(route_table())))
    create = page.locator("#merchant_create_request")
    await create.locator("summary").click()
    await expect(create.get_by_role("row", name="msisdn")).to_contain_text("body, required")
    await expect(create.locator("pre")).to_contain_text(
        '{"msisdn": "0711 000 001", "amount": "150.00", "currency": "KES"}'
    )
    await create.get_by_role("link", name="PaymentRequest").click()
    await expect(page.locator(":target")).to_contain_text("paid_via")

    dangling = """[...document.querySelectorAll('a[href^="#"]')]
        .map(a => a.hash).filter(hash => !document.getElementById(hash.slice(1)))"""
    assert await page.evaluate(dangling) == []
    loaded = await page.evaluate("performance.getEntriesByType('resource').map(r => r.name)")
    assert loaded and all(url.startswith(stack.url) for url in loaded)
