"""`demo`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from gateway.cli.embedded import embedded_servers
from gateway.cli.options import listen


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    data_dir: Annotated[Path, typer.Option(help="Kept between starts.")] = Path(".demo"),
    customers: Annotated[int, typer.Option(min=1, max=100_000)] = 20,
) -> None:
    """Run everything on this machine, with simulated phones and providers."""
    from gateway.cli.demo import run_demo

    # Until the event loop takes over, so that the servers are stopped in order.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with embedded_servers(data_dir) as servers, listen("127.0.0.1", port) as gateway:
        uvloop.run(run_demo(servers, gateway, data_dir, customers))
