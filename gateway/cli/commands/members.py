"""`members import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.options import ConfigOption, actor, with_core

if TYPE_CHECKING:
    from payments.core import Core
    from payments.members.enrolling import Report

members = typer.Typer(help="Bring existing members in.", no_args_is_help=True)


def register(app: typer.Typer) -> None:
    app.add_typer(members, name="members")


@members.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV or xlsx.")],
    apply: Annotated[bool, typer.Option("--apply", help="Without it, nothing changes.")] = False,
    config: ConfigOption = None,
) -> None:
    """Preview or import a file of members. Safe to run again. Exits 1 if a row has a fault."""
    from menus.language import LANGUAGES
    from payments.members import enrolling, entries
    from payments.money import show_amount

    async def work(core: "Core") -> "Report":
        roll = await entries.read_file(core, file.read_bytes(), LANGUAGES)
        return await enrolling.enrol(core, roll, actor(), preview=not apply)

    report = with_core(config, work)
    for fault in report.faults:
        typer.echo(f"Line {fault.line}: {fault.detail}")
    counts = (f"{report.actions[action]} {action}" for action in enrolling.ACTIONS)
    typer.echo(f"{', '.join(counts)}, {len(report.faults)} with faults.")
    for currency, amount in report.credited.items():
        typer.echo(f"Opening balances: {show_amount(amount, currency)}")
    if report.preview:
        typer.echo("This was a preview. Add --apply to import the rows that have no fault.")
    if report.faults:
        raise typer.Exit(1)
