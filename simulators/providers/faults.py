"""What goes wrong at a simulated provider, and when."""

import random
from collections import deque
from typing import Annotated, Any, Literal

import msgspec

from simulators.inbox import e164

FAULTS = {
    "none": "nothing goes wrong",
    "decline": "the payer or the provider says no",
    "insufficient_funds": "the paying account is short",
    "no_answer": "the prompt expires",
    "hold": "it stays pending until it is released",
    "busy": "the provider's own 'try again'; nothing happens",
    "drop_request": "the connection is cut; nothing happens",
    "drop_reply": "money moves, and the connection is cut",
    "hang": "money moves, and no reply comes",
    "server_error": "money moves, and the reply is a 500",
    "lose_callback": "no callback",
    "duplicate_callback": "the callback comes twice",
    "early_callback": "the callback comes before the reply",
    "late_callback": "the callback comes `late_s` seconds late",
    "forged_callback": "it is declined, yet a callback claims success",
    "wrong_amount_callback": "money moves, and the callback names ten times the sum",
}
Seconds = Annotated[float, msgspec.Meta(ge=0, le=3600)]


class Plan(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """Each fault is a name in FAULTS, or several joined by `+`."""

    next: list[str] = []
    next_out: list[str] = []
    phones: dict[str, list[str]] = {}
    # The chance of each fault, for whatever the lists leave.
    rates: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1)]] = {}
    seed: int = 0
    # Every call gets a bare 503, the provider's own refusal, or no answer.
    outage: Literal["down", "busy", "hang"] | None = None
    slow_s: Seconds = 0
    approve_after_s: Seconds = 0.25
    late_s: Seconds = 8
    fee_basis_points: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 0

    def __post_init__(self) -> None:
        by_phone = [fault for faults in self.phones.values() for fault in faults]
        for fault in (*self.next, *self.next_out, *by_phone, *self.rates):
            if not FAULTS.keys() >= set(fault.split("+")):
                raise ValueError(f"{fault!r} is no fault; choose from {', '.join(FAULTS)}")


class Faults:
    def __init__(self) -> None:
        self.plan = Plan()
        self._queues: dict[str, deque[str]] = {}
        self._random = random.Random(self.plan.seed)

    def set(self, **changes: Any) -> None:
        """Replace the named parts of the plan, and keep the others."""
        self.plan = plan = msgspec.convert(msgspec.structs.asdict(self.plan) | changes, Plan)
        for queue in changes.keys() & {"next", "next_out"}:
            self._queues[queue] = deque(getattr(plan, queue))
        if "phones" in changes:
            self._queues |= {e164(phone): deque(faults) for phone, faults in plan.phones.items()}
        if "seed" in changes:
            self._random.seed(plan.seed)

    def draw(self, msisdn: str, outgoing: bool) -> frozenset[str]:
        if queue := self._queues.get(msisdn) or self._queues.get(
            "next_out" if outgoing else "next"
        ):
            return frozenset(queue.popleft().split("+"))
        drawn = [fault for fault, rate in self.plan.rates.items() if self._random.random() < rate]
        return frozenset(part for fault in drawn for part in fault.split("+"))
