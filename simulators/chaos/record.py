"""What happened in a run, as seen from outside: faults injected, and what clients were told."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

Direction = Literal["in", "out"]
Via = Literal["API", "screen", "page", "SMS", "webhook"]
Claim = Literal[
    "won",  # This very confirmation paid.
    "moved",  # The money has moved.
    "accepted",  # It is recorded, and under way.
    "unknown",
    "refused",  # This call changed nothing.
    "try failed",  # One attempt took no money. Another may.
    "never",  # It has ended, and took no money.
    "nothing",
]


@dataclass(frozen=True, slots=True)
class Told:
    via: Via
    text: str
    claim: Claim
    direction: Direction = "in"
    # The request, attempt, refund or payout that it names.
    subject_id: str | None = None
    receipt: str | None = None
    # Whose money it speaks of, where a payment has several would-be payers.
    msisdn: str | None = None
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass
class Record:
    faults: Counter[str] = field(default_factory=Counter)
    timeline: list[tuple[datetime, str]] = field(default_factory=list)
    told: defaultdict[int, list[Told]] = field(default_factory=lambda: defaultdict(list))
    # Payments for which some order to move money was not plainly refused.
    ordered: set[tuple[int, Direction]] = field(default_factory=set)
    # Signs that service did not recover, each with its payment if it has one.
    stalls: list[tuple[int | None, str]] = field(default_factory=list)
    # A run that stalls begins no more payments.
    begun: int = 0
    finished: int = 0

    def fault(self, name: str, target: str = "") -> None:
        self.faults[name] += 1
        self.timeline.append((datetime.now(UTC), f"{name} {target}".strip()))
