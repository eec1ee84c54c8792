"""What goes wrong at a simulated provider, and when."""

import random
from collections import deque
from typing import Annotated, Any, Literal

import msgspec

from simulators.inbox import e164

# docs/providers/simulators.md says what each does.
FAULTS = (
    *("none", "decline", "insufficient_funds", "no_answer", "hold"),
    *("busy", "drop_request", "drop_reply", "hang", "server_error"),
    *("lose_callback", "duplicate_callback", "early_callback", "late_callback"),
    *("forged_callback", "wrong_amount_callback"),
)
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
            if set(fault.split("+")).difference(FAULTS):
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
