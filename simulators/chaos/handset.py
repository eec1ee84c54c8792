"""A payer at a feature phone, who reads each screen, behind an aggregator that repeats hops."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from aiohttp import ClientSession

from simulators.chaos import meanings
from simulators.chaos.client import PATIENCE_S, Client, Unanswered
from simulators.chaos.record import Direction, Told
from simulators.chaos.workload import PIN
from simulators.ussd import SERVICE_CODE, Phone, PhoneError, Screen
from simulators.world import World

REPEATED_HOP = "USSD hop repeated"
_REPEATED = 0.1
_MOST_HOPS = 16


@dataclass(frozen=True)
class Errand:
    # The choice that agrees to it, on the screen that shows its amount.
    agree: str = "Pay"
    # The main menu's choice that starts it. None for a request, which is waiting already.
    menu: str | None = None
    # What to type, by the words that ask for it.
    entries: Mapping[str, str] = field(default_factory=dict)
    direction: Direction = "in"


class Handset(Phone):
    def __init__(self, http: ClientSession, world: World, client: Client, errand: Errand) -> None:
        payment = client.payment
        url = world.demo["ussd_urls"].get(payment.dialect, world.demo["smsc_url"])
        super().__init__(http, payment.payer.msisdn, payment.dialect, url, world.url)
        self._record, self._dice, self._number = client.record, client.dice, payment.number
        self._errand = errand
        # The hop under way may move money; and one before it may have.
        self._deciding = self._in_doubt = False
        self._resumed = self._has_won = self._answered = False

    async def run(self, pushed: bool = False) -> None:
        """Dial until the errand has an answer, or it would be unsafe to try again."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            self._deciding = self._resumed = self._has_won = False
            with suppress(PhoneError):
                screen = await (self.prompt(0.5) if pushed else self.dial(SERVICE_CODE))
                for _ in range(_MOST_HOPS):
                    if screen.ends or (entry := self._entry_for(screen)) is None:
                        break
                    screen = await self.send(entry)
                if self._answered or not (pushed or screen.ends or self._may_be_lost):
                    await self.drop()
                    return
            if self._answered:
                return
            pushed = False
            await asyncio.sleep(0.2)
        raise Unanswered(f"No dialogue came to an end in {PATIENCE_S} s")

    async def repeat(self) -> Screen:
        """Every hop comes through here. Some go twice: at once, or after a lost reply."""
        roll = self._dice.random()
        if roll < _REPEATED:
            self._record.faults[REPEATED_HOP] += 1
            if roll < _REPEATED / 2:
                await asyncio.gather(self._hop(), self._hop(), return_exceptions=True)
            else:
                await asyncio.gather(self._hop(), return_exceptions=True)
        return await self._hop()

    async def _hop(self) -> Screen:
        try:
            screen = await super().repeat()
        except PhoneError as error:
            self._note(self._number, Told("screen", str(error), "unknown"))
            raise
        refusal = self._deciding and screen.ends
        told = meanings.of_words("screen", screen.text, "refused" if refusal else "nothing")
        if screen.text.startswith("Paid ") and not self._has_won:
            told, self._has_won = replace(told, claim="won"), True
        named = meanings.payment_named(screen.text) if told.claim != "nothing" else None
        self._note(self._number if named is None else named, told)
        self._answered |= refusal and told.claim != "unknown"
        return screen

    def _note(self, number: int, told: Told) -> None:
        self._record.told[number].append(told)
        if self._deciding and told.claim in ("won", "accepted", "unknown"):
            self._record.ordered.add((self._number, self._errand.direction))
            self._in_doubt = True

    @property
    def _may_be_lost(self) -> bool:
        """A repeated hop can lead astray. Only a first screen shows that nothing is left to do."""
        return bool(self.session.entries) and not (self._errand.menu and self._in_doubt)

    def _entry_for(self, screen: Screen) -> str | None:
        """None to hang up."""
        errand, text = self._errand, screen.text
        keys = {label: key for key, label in screen.choices.items()}
        mine = meanings.payment_named(text) == self._number
        # Starting again would be a second payment, by the payer's own choice. Resuming is not.
        may_start = not (errand.menu and self._in_doubt)
        self._deciding = False
        if "Enter your PIN" in text or errand.agree in keys:
            self._deciding = mine and (may_start or self._resumed)
            return keys.get(errand.agree, PIN) if self._deciding else None
        if errand.menu is None:
            listed = (
                k for label, k in keys.items() if meanings.payment_named(label) == self._number
            )
            return next(listed, keys.get("More"))
        if "Continue" in keys:
            self._resumed = self._in_doubt
            return keys["Continue" if self._in_doubt else "Start again"]
        if "Main menu" in keys:
            return keys["Main menu"]
        typed = (entry for question, entry in errand.entries.items() if question in text)
        return (keys.get(errand.menu) or next(typed, None)) if may_start else None
