"""Faults of the outside world: providers, their callbacks, merchants' servers, and a flush."""

import asyncio
import itertools
import random
from collections import Counter

from redis.asyncio import Redis
from redis.exceptions import ConnectionError as RedisDown

from simulators.chaos.plan import PROVIDERS, Nuisance, Plan
from simulators.chaos.record import Record
from simulators.chaos.workload import dealt
from simulators.providers.faults import Faults
from simulators.world import World

# By the simulators' names for them.
_OF_CALLS = {
    "decline": "provider declined",
    "insufficient_funds": "provider declined",
    "busy": "provider call refused",
    "drop_request": "provider call dropped",
    "drop_reply": "provider reply dropped",
    "hang": "provider reply withheld",
    "server_error": "provider error after moving money",
}
_OF_CALLBACKS = {
    "lose_callback": "callback lost",
    "duplicate_callback": "callback doubled",
    "early_callback": "callback before the reply",
    "late_callback": "callback late",
    "forged_callback": "callback forged",
    "wrong_amount_callback": "callback with a wrong amount",
}
_TOGETHER = (
    "drop_reply+lose_callback",
    "drop_reply+decline",
    "hang+early_callback",
    "server_error+late_callback+duplicate_callback",
)
_NAMES = _OF_CALLS | _OF_CALLBACKS
PROVIDER_FAULTS = tuple(dict.fromkeys(_NAMES.values()))
_OUTAGES = {"provider down": "down", "provider busy": "busy", "provider silent": "hang"}
_SOUND_CALLS_PER_FAULT = 4
_SPELL_S = 0.8


class _DealtFaults(Faults):
    """Every fault comes once among the first calls, and at a lower rate from then on."""

    def __init__(self, provider: str, seed: int, counts: Counter[str]) -> None:
        super().__init__()
        self.set(late_s=2, approve_after_s=0.1)
        self.dealing = True
        self._counts = counts
        calls_back = provider != "operator_wallet"
        faults = [*_OF_CALLS, *((*_OF_CALLBACKS, *_TOGETHER) if calls_back else ())]
        dice = random.Random(f"{provider} {seed}")
        first, later = ([*faults, *[""] * len(faults) * n] for n in (1, _SOUND_CALLS_PER_FAULT))
        self._deck = itertools.chain(dice.sample(first, len(first)), dealt(later, dice))

    def draw(self, msisdn: str, outgoing: bool) -> frozenset[str]:
        card = next(self._deck) if self.dealing else ""
        drawn = frozenset(card.split("+") if card else ())
        self._counts.update(_NAMES[fault] for fault in drawn)
        return drawn


class Outside:
    def __init__(self, world: World, plan: Plan, redis_url: str, record: Record) -> None:
        self._redis_url = redis_url
        self._record = record
        shops = world.services["shops"]
        self._shops = [shops.faults[merchant.id] for merchant in plan.workload.merchants]
        self._providers = {name: _DealtFaults(name, plan.seed, record.faults) for name in PROVIDERS}
        for name, faults in self._providers.items():
            world.services[name].faults = faults

    async def disturb(self, nuisance: Nuisance, after_s: float, provider: str) -> None:
        """Returns once it has passed."""
        await asyncio.sleep(after_s)
        if nuisance == "Redis flushed":
            await self._flush()
            self._record.fault(nuisance)
        elif nuisance == "merchants' servers down":
            self._record.fault(nuisance)
            for shop in self._shops:
                shop.next.extend([(503, {})] * 1_000)
            await asyncio.sleep(_SPELL_S)
            for shop in self._shops:
                shop.next.clear()
        else:
            self._record.fault(nuisance, f"({provider})")
            faults, outage = self._providers[provider], _OUTAGES.get(nuisance)
            faults.set(outage=outage, slow_s=0 if outage else 1)
            await asyncio.sleep(_SPELL_S)
            faults.set(outage=None, slow_s=0)

    def calm(self) -> None:
        for faults in self._providers.values():
            faults.dealing = False

    async def _flush(self) -> None:
        async with Redis.from_url(self._redis_url) as redis:
            while True:
                try:
                    await redis.flushall()
                    return
                except RedisDown:  # It has been killed, and will be back.
                    await asyncio.sleep(0.3)
