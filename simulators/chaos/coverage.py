"""What a run must have done for its silence to mean anything."""

from collections import Counter
from collections.abc import Iterator

from simulators.chaos.browser import REPEATED_FORM
from simulators.chaos.client import REPEATED_CALL
from simulators.chaos.cluster import WRONG_CLOCK
from simulators.chaos.evidence import LIVE, Evidence
from simulators.chaos.handset import REPEATED_HOP
from simulators.chaos.movements import movements
from simulators.chaos.nuisances import PROVIDER_FAULTS
from simulators.chaos.plan import BLOWS, NUISANCES, PROVIDERS
from simulators.chaos.relays import CUTS
from simulators.chaos.stories import SECOND_ANSWER
from simulators.chaos.workload import ROUTES

FAULTS = (
    *(*BLOWS, WRONG_CLOCK, *CUTS, *NUISANCES, *PROVIDER_FAULTS),
    *(REPEATED_HOP, REPEATED_CALL, REPEATED_FORM, SECOND_ANSWER),
)
# If one of these is never heard, its wording has probably changed and is no longer understood.
# Only answers that every run brings are listed: timing decides whether a page ever shows a payment
# under way, or a decline meets one of the few payments whose failure is sent by SMS.
_HEARD = (
    *(("API", "in", claim) for claim in ("won", "moved", "never", "try failed", "unknown")),
    *(("screen", "in", claim) for claim in ("won", "moved", "accepted")),
    *(("page", "in", "moved"), ("SMS", "in", "moved")),
    *(("webhook", "in", claim) for claim in ("moved", "never", "try failed")),
    *(("SMS", "out", "moved"), ("webhook", "out", "moved"), ("screen", "out", "accepted")),
)
_LEAST_SHARE_MOVED = 0.6
_MOST_SHARE_WAITING = 0.1


def moved_by_way(evidence: Evidence) -> Counter[str]:
    """How many payments moved money, by route and by sequel."""
    counts: Counter[str] = Counter()
    for history in evidence.histories:
        payment, came_in = history.payment, movements(history, "in")
        went_out = movements(history, "out")
        counts[str(payment.route)] += bool(came_in or went_out)
        if came_in and went_out:
            counts[payment.sequel] += 1
    return counts


def gaps(evidence: Evidence) -> Iterator[str]:
    histories, counts = evidence.histories, moved_by_way(evidence)
    yield from (f"never injected: {name}" for name in FAULTS if not evidence.record.faults[name])
    ways = (*map(str, ROUTES), "refund", "partial refund", "payout")
    yield from (f"no money moved by {way}" for way in ways if not counts[way])
    sources = {movement.source for history in histories for movement in movements(history, "in")}
    yield from (f"nothing was paid from {name}" for name in {"wallet", *PROVIDERS} - sources)
    heard = {(told.via, told.direction, told.claim) for h in histories for told in h.told}
    for via, direction, claim in _HEARD:
        if (via, direction, claim) not in heard:
            yield f'no {via} said "{claim}" of money going {direction}'
    if (moved := sum(counts[str(route)] for route in ROUTES)) < _LEAST_SHARE_MOVED * len(histories):
        yield f"only {moved} of {len(histories)} payments moved money"
    waiting = sum(attempt["status"] in LIVE for h in histories for attempt in h.attempts)
    if waiting > _MOST_SHARE_WAITING * len(histories):
        yield f"{waiting} attempts were left to the operator"
