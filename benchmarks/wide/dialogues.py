"""Whole USSD dialogues, through each dialect and down each of the payer's menus."""

from collections.abc import Callable
from functools import partial

from aiohttp import ClientSession

from benchmarks import books
from benchmarks.site import Site
from benchmarks.wide.stopwatch import RUNS, Stopwatch, expect
from simulators.ussd.phone import Phone

# After dialling: a choice by its label, or what is typed. Then what the last screen holds.
_FLOWS = {
    "balance": (("Balance", books.PIN), "Your balance"),
    "mini-statement": (("Mini-statement", books.PIN), "Mini-statement"),
    "send money": (("Send money", "0710000002", "50", "Pay", books.PIN), "Paid"),
    "pay a till": (("Pay a till", "{till}", "50", "Pay", books.PIN), "Paid"),
    "withdraw": (("Withdraw", "100", "Confirm", books.PIN), "accepted"),
    "schedules": (("My account", "Schedules"), "chedules"),
}


async def _walk(phone: Phone, code: str, steps: tuple[str, ...], expected: str) -> None:
    screen = await phone.dial(code)
    for step in steps:
        while not step.isdigit() and step not in screen.text:
            screen = await phone.choose("Main menu" if "Main menu" in screen.text else "More")
        screen = await (phone.send(step) if step.isdigit() else phone.choose(step))
    expect(" > ".join(steps), expected, screen.text)


async def everything(site: Site, watch: Stopwatch, fresh: Callable[[int], list[int]]) -> None:
    demo = site.world.demo
    busy = books.merchant_id(books.BUSY)
    [(till, owner)] = await site.db.rows("SELECT till, msisdn FROM merchants WHERE id = $1", busy)

    async def time(
        name: str, numbers: list[str], dialect: str, steps: tuple[str, ...], expected: str
    ) -> None:
        phone = partial(Phone.in_demo, client, demo, dialect=dialect)
        await watch.repeat(
            f"USSD {name}, {len(steps) + 1} hops",
            lambda run: _walk(phone(numbers[run]), demo["service_code"], steps, expected),
        )

    async with ClientSession() as client:
        for dialect in (*demo["ussd_urls"], "smpp"):
            payers = fresh(RUNS)
            await books.add_pending(site.db, payers, [books.BUSY] * RUNS)
            numbers = [books.msisdn(payer) for payer in payers]
            await time(f"payment by {dialect}", numbers, dialect, ("Pay", books.PIN), "Paid")
        for name, (steps, expected) in _FLOWS.items():
            numbers = [books.msisdn(payer) for payer in fresh(RUNS)]
            steps = tuple(step.format(till=till) for step in steps)
            await time(name, numbers, "africastalking", steps, expected)
        old = [books.msisdn(books.OLD)] * RUNS
        await time("an old wallet's statement", old, "africastalking", *_FLOWS["mini-statement"])
        takings = ("My business", "Today's takings")
        await time("takings", [owner] * RUNS, "africastalking", takings, "Today:")
