"""What operators can see of dialogues. docs/aggregators.md has the queries."""

from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate
from math import inf

from prometheus_client import REGISTRY, Counter, Gauge
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

TROUBLED_HOPS = Counter(
    "dialpay_ussd_troubled_hops",
    "Hops that were repeated, busy, late, failed, unreadable or forbidden.",
    ["connection", "trouble"],
)
PROMPTS = Counter(
    "dialpay_ussd_prompts", "Prompts pushed, settled or failed.", ["connection", "outcome"]
)
SMPP_BOUND = Gauge("dialpay_ussd_smpp_bound", "1 while the link is bound.", ["connection"])

BY_SCREEN = ("connection", "flow", "screen")
_BOUNDS_S = (0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, inf)


class Timings:
    def __init__(self) -> None:
        self.counts = [0] * len(_BOUNDS_S)
        self.sum_s = 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(_BOUNDS_S, seconds)] += 1
        self.sum_s += seconds


class HopSeconds(Collector):
    """The library's own histogram takes locks, at a thirtieth of a hop's cost."""

    def __init__(self) -> None:
        self.by_connection: defaultdict[str, Timings] = defaultdict(Timings)
        REGISTRY.register(self)

    def collect(self) -> list[HistogramMetricFamily]:
        family = HistogramMetricFamily(
            "dialpay_ussd_hop_seconds", "Time to answer a hop.", labels=["connection"]
        )
        for connection, timings in self.by_connection.items():
            buckets = zip(map(floatToGoString, _BOUNDS_S), accumulate(timings.counts), strict=True)
            family.add_metric([connection], list(buckets), timings.sum_s)
        return [family]


class ByScreen(Collector):
    """A counter kept in a dictionary. Every hop counts twice, and needs no lock to do so."""

    def __init__(self, name: str, documentation: str) -> None:
        self._name = name
        self._documentation = documentation
        # By connection and "flow.screen". Flows declare their screens, so this stays small.
        self.counts: defaultdict[tuple[str, str], int] = defaultdict(int)
        REGISTRY.register(self)

    def collect(self) -> list[CounterMetricFamily]:
        family = CounterMetricFamily(self._name, self._documentation, labels=BY_SCREEN)
        for (connection, place), count in self.counts.items():
            flow, _, screen = place.rpartition(".")
            family.add_metric([connection, flow, screen], count)
        return [family]


HOP_SECONDS = HopSeconds().by_connection
SCREENS_ASKED = ByScreen("dialpay_ussd_screens_asked", "Screens that awaited a reply.").counts
SCREENS_ANSWERED = ByScreen("dialpay_ussd_screens_answered", "Screens replied to.").counts
DIALOGUES_ENDED = ByScreen("dialpay_ussd_dialogues_ended", "Last screens shown.").counts
DIALOGUES_DROPPED = ByScreen(
    "dialpay_ussd_dialogues_dropped", "Cancels and timeouts that the network reported."
).counts
