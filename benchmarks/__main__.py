"""`make bench`, or `python -m benchmarks [ROW]...`."""

import asyncio
import gc
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from benchmarks import books, confirmations, hops, isolation, overload, whole_life, wide
from benchmarks.site import fresh_site
from benchmarks.wide.stopwatch import report

_COMPARISONS = {
    "hops": hops.EXAMPLE_FLOW,
    "spread": confirmations.SPREAD,
    "one-merchant": confirmations.ONE_MERCHANT,
    "lone": confirmations.LONE,
    "api": confirmations.API,
    "hanging": isolation.HANGING_PROVIDER,
    "life": whole_life.LIFE,
}
ROWS = [*_COMPARISONS, "traffic", "overload", "memory", "wide"]


async def _run(
    directory: Path, sizes: list[books.Size], row: str, rounds: int, soak_s: int
) -> None:
    async with AsyncExitStack() as cleanup:
        wanted = sizes[:1] if row in ("overload", "memory") else sizes
        sites = [await cleanup.enter_async_context(fresh_site(directory, size)) for size in wanted]
        gc.freeze()
        match row:
            case "traffic":
                for site in sites:
                    await whole_life.traffic(site)
            case "overload":
                await overload.overload(sites[0])
            case "memory":
                await whole_life.memory(sites[0], soak_s)
            case "wide":
                report(*[await wide.measure(site) for site in sites])
            case _:
                await _COMPARISONS[row].run(sites, rounds)
        await asyncio.gather(*(site.verify() for site in sites))
        print("\nThe books are sound.", flush=True)


def main(
    rows: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(ROWS)}.")] = None,
    rounds: int = 5,
    tenfold: Annotated[bool, typer.Option(help="Also run with ten times the stored data.")] = True,
    soak: Annotated[int, typer.Option(help="Seconds of load for the memory row.")] = 600,
    keep: Annotated[Path | None, typer.Option(help="Keep the filled databases here.")] = None,
) -> None:
    rows = rows or ROWS
    if unknown := set(rows) - set(ROWS):
        raise typer.BadParameter(f"no such row: {', '.join(unknown)}")
    sizes = [books.USUAL, books.TENFOLD] if tenfold else [books.USUAL]
    with tempfile.TemporaryDirectory(prefix="dialpay-bench-") as scratch:
        for row in rows:
            uvloop.run(_run(keep or Path(scratch), sizes, row, rounds, soak))


app = typer.Typer(pretty_exceptions_enable=False, add_completion=False)
app.command()(main)
app()
