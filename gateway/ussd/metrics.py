"""What operators can see of dialogues. docs/aggregators.md has the queries."""

from collections import defaultdict

from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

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

BY_SCREEN = ("connection", "flow", "screen")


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


SCREENS_ASKED = ByScreen("dialpay_ussd_screens_asked", "Screens that awaited a reply.").counts
SCREENS_ANSWERED = ByScreen("dialpay_ussd_screens_answered", "Screens replied to.").counts
DIALOGUES_ENDED = ByScreen("dialpay_ussd_dialogues_ended", "Last screens shown.").counts
DIALOGUES_DROPPED = ByScreen(
    "dialpay_ussd_dialogues_dropped", "Cancels and timeouts that the network reported."
).counts
