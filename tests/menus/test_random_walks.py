"""Seeded random keys through every flow, language and kind of network, on the smallest screen."""

import random

import pytest
from structlog.testing import capture_logs

from menus.engine.screens import Confirm, Pin, Step
from menus.flows import example, payer
from menus.language import LANGUAGES
from menus.service import build_dialogues
from payments import accounts, paying, pins
from payments.schedules import changes, records
from payments.schedules.consent import Consent
from sessions.dialogue import decode
from tests.support.dialling import STYLES, Call
from tests.support.stack import PIN

SCREENS = {
    f"{f.name}.{name}": s for f in (payer.flow, example.flow) for name, s in f.screens.items()
}
WIDE_NAME = "Zoë’s {€} 🌽 ሰላም Très Long Nom"
NOISE = [
    "",
    " 1 ",
    "*",
    "#",
    "1*1",
    "0",
    "0",
    "00",
    "98",
    "77",
    "-5",
    "1e3",
    "{x}",
    "🌽",
    "9" * 200,
]
EFFECTS = """
    SELECT (SELECT count(*) FROM requests WHERE status <> 'pending' AND payer_id = a.id)
        + (SELECT count(*) FROM consents) AS decisions,
        (SELECT coalesce(sum(balance), 0) FROM ledger_accounts WHERE id = a.id),
        cardinality(pin_misses) AS misses
    FROM accounts a WHERE id = $1
"""


async def set_scene(stack, chance, shop, language):
    """A new caller, in one of the situations that callers are found in."""
    msisdn = f"+254722{chance.randrange(10**6):06}"
    if chance.random() > 0.12:
        await stack.customer("9000", msisdn=msisdn)
    account = await accounts.find_or_open(stack.core, msisdn)
    await accounts.set_language(stack.core, account.id, language)
    situation = chance.choice(["asked", "asked", "scheduled", "other", "other", "plain"])
    if situation == "asked" and account.registered:
        for _ in range(chance.choice([1, 1, 6])):
            await shop.ask(msisdn, "1234.50", description="é" * 200)
    elif situation == "scheduled":
        terms = records.Terms(payee_id=shop.id, amount=9900, currency="KES", frequency="weekly")
        schedule = await changes.propose(stack.core, msisdn, terms)
        if account.registered and chance.random() < 0.6:
            consent = Consent(channel="app", operation_id="agreed", pin=PIN)
            await changes.agree(
                stack.core, records.Party("payer", account.id), schedule.id, 9900, consent
            )
    elif situation == "other":
        await paying.block(stack.core, account.id, shop.id, "app")
        for _ in range(chance.randrange(3)):
            await stack.merchant(WIDE_NAME, msisdn=msisdn)
        if account.registered and chance.random() < 0.2:
            await pins.reset(stack.core, account.id, "test")
    return account


def choose_entry(chance, call, answers):
    keys = [line.split()[0] for line in call.text.splitlines() if line[0] in "123456789"]
    if chance.random() < 0.2:
        return chance.choice(NOISE + list(answers.values()))
    name = call.reply.screen.split(".")[1]
    fitting = [answer for part, answer in answers.items() if part in name]
    return chance.choice(keys or fitting or ["12"])


async def walk(stack, chance, call, account, answers, seen):
    [before] = await stack.db.rows(EFFECTS, account.id)
    confirmed = False
    for _ in range(chance.choice([4, 20])):
        seen.add(call.reply.screen)
        if call.reply.ends:
            return
        screen, entry = SCREENS[call.reply.screen], choose_entry(chance, call, answers)
        offered = [line.split()[0] for line in call.text.splitlines()]
        if not isinstance(screen, Pin):
            confirmed = isinstance(screen, Confirm) and entry.strip() in offered
        shown = await call.send(entry)
        [after] = await stack.db.rows(EFFECTS, account.id)
        assert confirmed or after[0] == before[0]
        assert (confirmed and entry == PIN) or after[1] == before[1]
        before = after
        if chance.random() < 0.2:
            assert await call.repeat() == shown or call.style == "unnumbered"
            assert await stack.db.rows(EFFECTS, account.id) == [before]
        key = f"ussd:{call.style}:{call.msisdn}:{call.session_id}"
        assert decode(await stack.process.redis.get(key)).text == call.text
        assert await stack.process.redis.memory_usage(key) <= 1024


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("callers", "share"), [(50, 0.5), pytest.param(700, 0.85, marks=pytest.mark.long)]
)
async def test_no_screen_overflows_crashes_or_pays_unconfirmed(start, language, callers, share):
    stack = await start(works=False)
    chance = random.Random(language)
    shop, friend = await stack.merchant(WIDE_NAME), await stack.customer(name=WIDE_NAME)
    answers = {"pin": PIN, "till": shop.till, "amount": "1,200", "name": "Zoë Achieng"}
    answers |= dict.fromkeys(["recipient", "customer", "number"], friend.msisdn)
    dialogues = build_dialogues(stack.core.settings, stack.process.redis, stack.core)
    seen = set()
    with capture_logs() as logged:
        for _ in range(callers):
            account = await set_scene(stack, chance, shop, language)
            call = Call(dialogues, account.msisdn, chance.choice(STYLES), limit=120)
            for _ in range(3):
                await call.dial(chance.choice(["*384*1#"] * 8 + ["*384*1*2#", "*384*2#"]))
                await walk(stack, chance, call, account, answers, seen)
    assert [line for line in logged if line["log_level"] == "error"] == []
    visible = {name for name, screen in SCREENS.items() if not isinstance(screen, Step)}
    assert len(seen & visible) >= share * len(visible), visible - seen
