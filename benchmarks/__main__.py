"""`make bench`, or `python -m benchmarks [ROW]...`."""

import gc
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from benchmarks import books, confirmations, hops, isolation, overload, whole_life, wide
from benchmarks.measuring import judge
from benchmarks.site import Site, open_site
from benchmarks.wide.stopwatch import report

# Run at both sizes. Each returns Dialpay's rate, for comparing the two.
AT_EACH_SIZE: dict[str, Callable[[Site, int], Awaitable[float]]] = {
    "hops": hops.example_flow,
    "spread": confirmations.spread,
    "one-merchant": confirmations.one_merchant,
    "lone": confirmations.lone,
    "api": confirmations.api,
    "hanging": isolation.hanging_provider,
    "life": whole_life.life,
}
ROWS = [*AT_EACH_SIZE, "overload", "memory", "wide"]


async def _run(
    directory: Path, size: books.Size, rows: list[str], rounds: int, soak_s: int
) -> tuple[dict[str, float], dict[str, float]]:
    """The rate of each row that has one, and the figures of `wide`."""
    print(f"\n## {size.payers:,} payers, {size.past_payments:,} past payments", flush=True)
    async with open_site(directory / str(size.payers), size) as site:
        gc.freeze()
        rates = {row: await run(site, rounds) for row, run in AT_EACH_SIZE.items() if row in rows}
        if "overload" in rows:
            await overload.overload(site)
        if "memory" in rows:
            await whole_life.memory(site, soak_s)
        figures = await wide.measure(site) if "wide" in rows else {}
        await site.verify()
        print("\nThe books are sound.")
    return rates, figures


def main(
    rows: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(ROWS)}.")] = None,
    rounds: int = 5,
    tenfold: Annotated[bool, typer.Option(help="Repeat with ten times the stored data.")] = True,
    soak: Annotated[int, typer.Option(help="Seconds of load for the memory row.")] = 600,
    keep: Annotated[Path | None, typer.Option(help="Keep the filled databases here.")] = None,
) -> None:
    rows = rows or ROWS
    if unknown := set(rows) - set(ROWS):
        raise typer.BadParameter(f"no such row: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory(prefix="dialpay-bench-") as scratch:
        directory = keep or Path(scratch)
        usual, figures = uvloop.run(_run(directory, books.USUAL, rows, rounds, soak))
        again, large_figures = [row for row in rows if row in usual or row == "wide"], None
        if tenfold and again:
            large, large_figures = uvloop.run(_run(directory, books.TENFOLD, again, rounds, soak))
            for row, rate in usual.items():
                judge(f"{row}, tenfold against usual", large[row] / rate, 0.8)
        if figures:
            report(figures, large_figures)


app = typer.Typer(pretty_exceptions_enable=False, add_completion=False)
app.command()(main)
app()
