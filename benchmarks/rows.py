"""Dialpay and its baselines taking turns, at each size, so that drift hits them all alike."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass

from benchmarks.measuring import Contenders, Result, judge
from benchmarks.site import Site

_LEAST_SHARE_AT_TENFOLD = 0.8


@dataclass(frozen=True)
class Row:
    title: str
    # Dialpay first, and then the baseline that the target is set against.
    contenders: Callable[[Site], AbstractAsyncContextManager[Contenders]]
    # How many times as fast Dialpay must be.
    target: float | None = None
    # Where speed means latency, the percentile that counts.
    percentile: float | None = None
    # Short rounds are run more often.
    turns_per_round: int = 1

    async def run(self, sites: Sequence[Site], rounds: int) -> None:
        async with AsyncExitStack() as cleanup:
            entered = [await cleanup.enter_async_context(self.contenders(site)) for site in sites]
            by_size = [[Result(name, []) for name in contenders] for contenders in entered]
            for turn in range(rounds * self.turns_per_round + 1):
                for contenders, results in zip(entered, by_size, strict=True):
                    for result in results:
                        measured = await contenders[result.name]()
                        if turn:  # The first is a warm-up.
                            result.rounds.append(measured)
        for site, results in zip(sites, by_size, strict=True):
            print(f"\n## {self.title}; {site.size.payers:,} payers\n")
            print("| | per second | spread | p50 ms | p99 ms |\n|---|--:|--:|--:|--:|")
            print(*results, sep="\n")
            if self.target:
                judge("Times as fast", self._ratio(*results[:2]), self.target)
        if len(by_size) == 2:
            share = self._ratio(by_size[1][0], by_size[0][0])
            judge("Tenfold against usual", share, _LEAST_SHARE_AT_TENFOLD)

    def _ratio(self, one: Result, other: Result) -> float:
        if self.percentile is None:
            return one.per_second / other.per_second
        return other.percentile_ms(self.percentile) / one.percentile_ms(self.percentile)
