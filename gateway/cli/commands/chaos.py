"""`chaos`."""

import shutil
import signal
import tempfile
from pathlib import Path
from typing import Annotated

import typer
import uvloop


def register(app: typer.Typer) -> None:
    app.command()(chaos)


def chaos(
    seed: Annotated[int, typer.Option(help="Fixes the workload and the fault plan.")] = 1,
    payments: Annotated[int, typer.Option(min=300, max=100_000)] = 1_000,
) -> None:
    """Break a cluster of its own under load. Exits 0 only if nothing was lost or doubled."""
    from gateway.cli.chaos import open_rig
    from simulators.chaos.checker import judge
    from simulators.chaos.plan import make_plan
    from simulators.chaos.report import report
    from simulators.chaos.run import run
    from simulators.chaos.workload import Workload

    # A shell has its background jobs ignore Ctrl-C, and SIGTERM is to act as one.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    plan = make_plan(seed, Workload(seed, payments))
    directory = Path(tempfile.mkdtemp(prefix="dialpay-chaos-"))
    try:
        with open_rig(directory) as rig:
            evidence = uvloop.run(run(rig, plan))
    except KeyboardInterrupt:
        shutil.rmtree(directory)
        raise
    breaches = judge(evidence)
    typer.echo(report(evidence, breaches))
    if breaches:
        typer.echo(f"The database and the logs are kept in {directory}")
        raise typer.Exit(1)
    shutil.rmtree(directory)
