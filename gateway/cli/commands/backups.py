"""`backup` and `restore`."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.options import ConfigOption, actor, with_core


def register(app: typer.Typer) -> None:
    app.command()(backup)
    app.command()(restore)


def backup(
    file: Annotated[Path, typer.Argument(help="It must not exist yet.")],
    config: ConfigOption = None,
) -> None:
    """Dump the database as of one instant. Payments go on meanwhile."""
    from gateway.cli import backups

    with_core(config, lambda core: backups.back_up(core, file))
    typer.echo(f"Wrote {file}. Restoring it also takes the settings' [keys], which it lacks.")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    config: ConfigOption = None,
) -> None:
    """Load a backup into an empty database, and halt sends to providers."""
    from gateway.cli import backups

    latest = with_core(config, lambda core: backups.restore(core, file, actor()))
    typer.echo(
        "Restored. Sends to providers are halted, since they may have moved money after the"
        " backup.\n1. dialpay verify\n2. dialpay serve\n"
        # A day early, whatever the provider's time zone.
        f"3. dialpay reconcile --from {latest - timedelta(days=1):%Y-%m-%d}\n"
        "4. dialpay queue list, and settle each case\n5. dialpay sends resume"
    )
