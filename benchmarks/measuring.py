"""Rounds of load, and the figures that report them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")


class WrongAnswer(Exception):
    """An error is not throughput."""


@dataclass(frozen=True)
class Round:
    seconds: float
    latencies_s: list[float]

    @property
    def per_second(self) -> float:
        return len(self.latencies_s) / self.seconds

    def percentile_ms(self, share: float) -> float:
        return sorted(self.latencies_s)[int(len(self.latencies_s) * share)] * 1000


@dataclass(frozen=True)
class Result:
    name: str
    rounds: list[Round]

    @property
    def per_second(self) -> float:
        return median(r.per_second for r in self.rounds)

    def percentile_ms(self, share: float) -> float:
        return median(r.percentile_ms(share) for r in self.rounds)

    def __str__(self) -> str:
        rates = [r.per_second for r in self.rounds]
        return (
            f"| {self.name} | {self.per_second:,.0f} | {min(rates):,.0f}-{max(rates):,.0f}"
            f" | {self.percentile_ms(0.5):.2f} | {self.percentile_ms(0.99):.1f} |"
        )


async def drive(work: Callable[[T], Awaitable[None]], items: Iterable[T], callers: int) -> Round:
    """Each caller starts its next item as soon as its last is answered."""
    queue = iter(items)
    latencies: list[float] = []

    async def call() -> None:
        for item in queue:
            started = perf_counter()
            await work(item)
            latencies.append(perf_counter() - started)

    started = perf_counter()
    await asyncio.gather(*(call() for _ in range(callers)))
    return Round(perf_counter() - started, latencies)


Contenders = dict[str, Callable[[], Awaitable[Round]]]


def judge(what: str, value: float, target: float, *, at_most: bool = False) -> None:
    met = value <= target if at_most else value >= target
    bound = "at most" if at_most else "at least"
    verdict = "met" if met else "MISSED"
    print(f"\n{what}: {value:.2f} (target {bound} {round(target, 2):g}: {verdict})", flush=True)
