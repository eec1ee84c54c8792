"""Takes one size's figures, and sets two sizes side by side."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from statistics import median
from time import perf_counter

import psutil

from benchmarks.measuring import WrongAnswer

# PostgreSQL may change a statement's plan after its fifth run.
_WARM_UP = 6
_TIMED = 7
RUNS = _WARM_UP + _TIMED
_MEGABYTE = 1024 * 1024


def expect(name: str, expected: str, answer: str) -> None:
    if expected not in answer:
        raise WrongAnswer(f"{name}: no {expected!r} in {answer[-1500:]!r}")


@dataclass
class Stopwatch:
    figures: dict[str, float] = field(default_factory=dict)

    async def repeat(self, name: str, work: Callable[[int], Awaitable[object]]) -> None:
        """`work` is given the number of the run."""
        taken = []
        for run in range(RUNS):
            started = perf_counter()
            await work(run)
            taken.append(perf_counter() - started)
        self.figures[f"{name}, ms"] = median(taken[_WARM_UP:]) * 1000

    @asynccontextmanager
    async def once(self, name: str) -> AsyncIterator[None]:
        started = perf_counter()
        yield
        self.figures[f"{name}, s"] = perf_counter() - started

    @asynccontextmanager
    async def with_memory(self, name: str, pid: int) -> AsyncIterator[None]:
        peak, process = 0, psutil.Process(pid)

        async def watch() -> None:
            nonlocal peak
            with suppress(psutil.NoSuchProcess):
                while True:
                    peak = max(peak, process.memory_info().rss)
                    await asyncio.sleep(0.02)

        watcher = asyncio.create_task(watch())
        try:
            async with self.once(name):
                yield
        finally:
            watcher.cancel()
        self.figures[f"{name}, peak MB"] = peak / _MEGABYTE


def report(usual: dict[str, float], tenfold: dict[str, float] | None = None) -> None:
    print("\n## Everything else\n\n| | usual | tenfold | ratio |\n|---|--:|--:|--:|")
    for name, figure in usual.items():
        beside = f"{tenfold[name]:,.1f} | {tenfold[name] / figure:.1f}" if tenfold else " | "
        print(f"| {name} | {figure:,.1f} | {beside} |")
