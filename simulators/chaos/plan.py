"""Which fault strikes during which payments. The seed fixes all of it."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from simulators.chaos.workload import Payment, Workload, dealt

GATEWAYS = 3
Blow = Literal[
    "gateway killed", "gateway paused", "PostgreSQL crashed", "Redis killed", "rolling restart"
]
Nuisance = Literal[
    "Redis flushed",
    "provider slow",
    "provider down",
    "provider busy",
    "provider silent",
    "merchants' servers down",
]
BLOWS: tuple[Blow, ...] = get_args(Blow)
NUISANCES: tuple[Nuisance, ...] = get_args(Nuisance)
PROVIDERS = ("mpesa", "momo", "stripe", "operator_wallet")

_MOST_PAYMENTS_PER_ACT = 400
_HOUR_S = 3600


@dataclass(frozen=True)
class Act:
    """A blow and its recovery, with the payments that start meanwhile."""

    payments: Sequence[Payment]
    blow: Blow | None
    gateway: int
    # Each with the seconds after which it begins.
    nuisances: Sequence[tuple[Nuisance, float]]
    provider: str


@dataclass(frozen=True)
class Plan:
    seed: int
    workload: Workload
    acts: Sequence[Act]
    # Of the last gateway.
    clock_ahead_s: int


def make_plan(seed: int, workload: Workload, blows: Sequence[Blow | None] = BLOWS) -> Plan:
    dice = random.Random(f"faults {seed}")
    # A kill has the most places to land, so there are two in each round.
    deck = dealt([*blows, *(blow for blow in blows if blow == "gateway killed")], dice)
    gateways, providers = dealt(range(GATEWAYS), dice), dealt(PROVIDERS, dice)
    payments = workload.payments
    strikes: list[tuple[Blow | None, int]] = []
    for _ in range(max(len(blows) + 1, len(payments) // _MOST_PAYMENTS_PER_ACT)):
        blow = next(deck)
        struck = range(GATEWAYS) if blow == "rolling restart" else [next(gateways)]
        strikes += [(blow, gateway) for gateway in struck]
    nuisances = dealt(NUISANCES, dice)
    per_act = -(-len(NUISANCES) // len(strikes))
    edges = [len(payments) * place // len(strikes) for place in range(len(strikes) + 1)]
    acts = [
        Act(
            payments[edges[place] : edges[place + 1]],
            blow,
            gateway,
            [(next(nuisances), dice.uniform(0.2, 1)) for _ in range(per_act)],
            next(providers),
        )
        for place, (blow, gateway) in enumerate(strikes)
    ]
    return Plan(seed, workload, acts, dice.choice((-50, -3, 3, 50)) * _HOUR_S)
