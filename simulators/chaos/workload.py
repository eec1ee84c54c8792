"""Who pays whom, and how. The seed fixes all of it.

Every payment has an amount of its own. A screen, an SMS or a provider's record therefore names its
payment with no help from the database that is being judged.
"""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from simulators.ussd import WIRES

Card = TypeVar("Card")
Source = Literal["wallet", "mpesa", "momo", "operator_wallet", "stripe"]
Way = Literal[
    "request in the app",
    "request by USSD",
    "request on both at once",
    "request to a stranger",
    "request beyond the balance",
    "QR code through the API",
    "QR code on the page",
    "schedule",
    "till by USSD",
    "transfer by USSD",
    "top-up by USSD",
    "top-up in the app",
    "withdrawal by USSD",
    "withdrawal in the app",
]
# What races the payer's answer to a request.
Rival = Literal["nothing", "cancel", "decline", "expiry"]
Sequel = Literal["nothing", "refund", "partial refund", "payout"]

PIN = "4826"
# The last amount stays within M-Pesa's limit for one payment.
MOST_PAYMENTS = 100_000
_FIRST_AMOUNT = 1_000
_AMPLE_BALANCE = 10**9


class Route(NamedTuple):
    way: Way
    source: Source

    def __str__(self) -> str:
        return f"{self.way} ({self.source})"


_BY_PHONE: tuple[Source, ...] = ("wallet", "mpesa", "momo", "operator_wallet")
_SOURCES: dict[Way, tuple[Source, ...]] = {
    "request in the app": _BY_PHONE,
    "request by USSD": _BY_PHONE,
    "request on both at once": _BY_PHONE,
    "request to a stranger": ("mpesa", "momo"),
    "request beyond the balance": ("wallet",),
    "QR code through the API": ("wallet", "momo", "stripe"),
    "QR code on the page": ("mpesa", "stripe"),
    "schedule": ("wallet", "mpesa", "momo"),
    "till by USSD": ("wallet", "mpesa"),
    "transfer by USSD": ("wallet",),
    "top-up by USSD": ("mpesa",),
    "top-up in the app": ("momo",),
    "withdrawal by USSD": ("mpesa",),
    "withdrawal in the app": ("momo",),
}
ROUTES = tuple(Route(way, source) for way, sources in _SOURCES.items() for source in sources)
_RIVALS: tuple[Rival, ...] = ("cancel", "decline", "expiry", *("nothing",) * 12)
_SEQUELS: tuple[Sequel, ...] = ("refund", "partial refund", "payout", *("nothing",) * 4)


class Country(NamedTuple):
    code: str
    currency: str
    prefixes: tuple[str, ...]


# The simulated networks push prompts to numbers that start +25471.
_KENYA = Country("KE", "KES", ("+254711", "+254722"))
COUNTRIES: dict[Source, Country] = {
    "wallet": _KENYA,
    "mpesa": _KENYA,
    "momo": Country("UG", "UGX", ("+256772",)),
    "operator_wallet": Country("TZ", "TZS", ("+255754",)),
    "stripe": Country("US", "USD", ("+1202555",)),
}


@dataclass(eq=False)
class Party:
    """A person or a merchant. The rig opens the account, and fills in the last three fields."""

    name: str
    msisdn: str
    country: Country
    balance: int = 0  # In major units.
    habit: Source = "wallet"
    fee_basis_points: int = 0
    id: str = ""
    token: str = field(default="", repr=False)
    till: str = ""


@dataclass(frozen=True)
class Payment:
    number: int
    route: Route
    payer: Party
    payee: Party
    # Numbers with no account: the payer of a request to a stranger, or those who scan a code.
    strangers: tuple[str, str]
    dialect: str
    rival: Rival
    sequel: Sequel

    @property
    def amount(self) -> int:
        """In major units. One less is the amount of its payout or partial refund."""
        return _FIRST_AMOUNT + 2 * self.number

    @property
    def currency(self) -> str:
        return self.payee.country.currency


def number_of(amount: int) -> int:
    return (amount + 1 - _FIRST_AMOUNT) // 2


def dealt(cards: Sequence[Card], dice: random.Random) -> Iterator[Card]:
    """Shuffled over and over, so that even a short run meets every card."""
    while True:
        yield from dice.sample(cards, len(cards))


class Workload:
    def __init__(self, seed: int, size: int, routes: Sequence[Route] = ROUTES) -> None:
        self.people: list[Party] = []
        self.merchants: list[Party] = []
        self.payments: list[Payment] = []
        self._dice = dice = random.Random(f"workload {seed}")
        self._size = size
        self._lines = itertools.count(1)
        self._pools: dict[object, list[Party]] = {}
        self._dialects = dealt(sorted(WIRES), dice)
        self._rivals = dealt(_RIVALS, dice)
        self._sequels = {source: dealt(_SEQUELS, dice) for source in COUNTRIES}
        deck = dealt(routes, dice)
        while len(self.payments) < size:
            self._add(next(deck))
        del self.payments[size:]

    def _add(self, route: Route) -> None:
        way, source = route
        if way == "request beyond the balance":
            # Two requests at once, to a wallet that can pay either of them.
            payer = self._person(source, _FIRST_AMOUNT + 2 * len(self.payments) + 2)
            for _ in range(2):
                self._append(route, payer, self._merchant(source), "nothing", "nothing")
            return
        # Those who start payments by USSD get no requests, so their menu offers to resume.
        starts_by_ussd = way.endswith("by USSD") and not way.startswith("request")
        payer = self._regular(source, starts_by_ussd)
        if way.startswith(("top-up", "withdrawal")):
            self._append(route, payer, payer, "nothing", "nothing")
        elif way == "transfer by USSD":
            self._append(route, payer, self._regular(source, False), "nothing", "nothing")
        else:
            rival = next(self._rivals) if way.startswith("request") else "nothing"
            sequel = "nothing" if starts_by_ussd else next(self._sequels[source])
            self._append(route, payer, self._merchant(source), rival, sequel)

    def _append(
        self, route: Route, payer: Party, payee: Party, rival: Rival, sequel: Sequel
    ) -> None:
        # A card may be used with any country's number, and the US range here is small.
        home = _KENYA if route.source == "stripe" else payee.country
        strangers = self._number(home), self._number(home)
        dialect, number = next(self._dialects), len(self.payments)
        self.payments.append(
            Payment(number, route, payer, payee, strangers, dialect, rival, sequel)
        )

    def _number(self, country: Country) -> str:
        return f"{self._dice.choice(country.prefixes)}{next(self._lines):06}"

    def _person(self, habit: Source, balance: int) -> Party:
        country = COUNTRIES[habit]
        self.people.append(Party("Amina Wekesa", self._number(country), country, balance, habit))
        return self.people[-1]

    def _regular(self, source: Source, starts_by_ussd: bool) -> Party:
        """Few enough that payments contend for a wallet, and no phone's inbox overflows."""
        habit = "wallet" if source == "stripe" else source
        pool = self._pools.setdefault((habit, starts_by_ussd), [])
        if len(pool) < 4 + self._size // 250:
            pool.append(self._person(habit, _AMPLE_BALANCE))
            return pool[-1]
        return self._dice.choice(pool)

    def _merchant(self, source: Source) -> Party:
        country = COUNTRIES[source]
        pool = self._pools.setdefault(country, [])
        if len(pool) >= 2 + self._size // 2_000:
            return self._dice.choice(pool)
        in_us = source == "stripe"
        msisdn = f"{country.prefixes[0]}{100 + len(pool):04}" if in_us else self._number(country)
        name = f"Shop {len(self.merchants) + 1}"
        pool.append(Party(name, msisdn, country, fee_basis_points=len(pool) % 2 * 135))
        self.merchants.append(pool[-1])
        return pool[-1]
