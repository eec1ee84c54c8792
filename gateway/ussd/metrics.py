"""What operators can see of dialogues. docs/aggregators.md has the queries."""

from functools import cache

from prometheus_client import Counter, Gauge, Histogram

HOP_SECONDS = Histogram(
    "dialpay_ussd_hop_seconds",
    "Time to answer a hop.",
    ["connection"],
    buckets=(0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4),
)
TROUBLED_HOPS = Counter(
    "dialpay_ussd_troubled_hops",
    "Hops that were repeated, busy, late, failed, unreadable or forbidden.",
    ["connection", "trouble"],
)
PROMPTS = Counter(
    "dialpay_ussd_prompts", "Prompts pushed, settled or failed.", ["connection", "outcome"]
)
SMPP_BOUND = Gauge("dialpay_ussd_smpp_bound", "1 while the link is bound.", ["connection"])

_BY_SCREEN = ["connection", "flow", "screen"]
SCREENS_ASKED = Counter("dialpay_ussd_screens_asked", "Screens that awaited a reply.", _BY_SCREEN)
SCREENS_ANSWERED = Counter("dialpay_ussd_screens_answered", "Screens replied to.", _BY_SCREEN)
DIALOGUES_ENDED = Counter("dialpay_ussd_dialogues_ended", "Last screens shown.", _BY_SCREEN)
DIALOGUES_DROPPED = Counter(
    "dialpay_ussd_dialogues_dropped", "Cancels and timeouts that the network reported.", _BY_SCREEN
)


# `labels` validates and locks on every call. Flows declare their screens, so this stays small.
@cache
def at_screen(counter: Counter, connection: str, screen: str) -> Counter:
    flow, _, name = screen.rpartition(".")
    return counter.labels(connection, flow, name)
