"""The app, USSD, a retry of each and a cancel, all at once, against two processes."""

import asyncio
import dataclasses
from collections import Counter

import pytest

from simulators.ussd import WIRES
from tests.gateway.ussd.calls import at_pin_screen


async def race(stack, shop, dialect, urls, lap):
    customer = await stack.customer("1000")
    request = await shop.ask(customer.msisdn, "150.00")
    phone = await at_pin_screen(stack, customer, dialect, urls[lap % 2])
    elsewhere = dataclasses.replace(customer, api=customer.api.at(urls[1]))

    async def in_app(payer):
        await asyncio.sleep(0.01 * (lap % 4))  # So that each channel wins some.
        return (await payer.pay(request)).json.get("outcome")

    async def cancel():
        if lap % 3 == 2:
            await shop.api.post(f"/v1/payment-requests/{request}/cancel")

    screen, again, *outcomes, _ = await asyncio.gather(
        phone.send(customer.pin), phone.repeat(), in_app(customer), in_app(elsewhere), cancel()
    )
    final, text = await shop.request(request), screen.text.lower()
    assert screen == again and screen.ends, dialect
    assert await customer.balance() == ("850.00" if final["status"] == "paid" else "1000.00")
    assert outcomes.count("paid") == (final["paid_via"] == "app")
    match final["paid_via"]:
        case "ussd":
            assert "paid" in text and "already" not in text, (dialect, text)
            assert outcomes == ["already_paid", "already_paid"]
        case "app":
            assert "already paid" in text, (dialect, text)
        case _:
            assert final["status"] == "cancelled" and "cancel" in text, (dialect, text)
    return final["paid_via"]


@pytest.mark.parametrize("laps", [6, pytest.param(120, marks=pytest.mark.long)])
async def test_the_pay_race_has_one_winner_in_every_dialect(start, laps):
    stack = await start(works=False)
    second = await stack.spawn()
    shop, winners = await stack.merchant(), Counter()
    for lap in range(laps):
        races = (race(stack, shop, dialect, (stack.url, second.url), lap) for dialect in WIRES)
        winners.update(await asyncio.gather(*races))
    assert await shop.balance() == f"{150 * (winners['app'] + winners['ussd'])}.00"
