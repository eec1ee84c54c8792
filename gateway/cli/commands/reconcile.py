"""`reconcile` and `queue ...`."""

from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo, available_timezones

import typer

from gateway.cli.options import ConfigOption, actor, with_core

if TYPE_CHECKING:
    from payments.core import Core
    from payments.providers.base import Provider
    from payments.settlement.cases import Case
    from payments.settlement.reconciliation import Progress, Run

queue = typer.Typer(help="What could not be settled by itself.", no_args_is_help=True)

_PAGE = 500


def register(app: typer.Typer) -> None:
    app.command()(reconcile)
    app.add_typer(queue, name="queue")


def reconcile(
    provider: Annotated[str | None, typer.Argument(help="By default, each with a list.")] = None,
    file: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="A CSV or xlsx statement; may be repeated."),
    ] = None,
    since: Annotated[str | None, typer.Option("--from", help="A date, or date and time.")] = None,
    until: Annotated[str | None, typer.Option("--to", help="A date alone is included.")] = None,
    currency: Annotated[str | None, typer.Option(help="For a file that names none.")] = None,
    time_zone: Annotated[str | None, typer.Option(help="By default, the provider's.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="For dates like 01/02/2027.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Compare our books with providers' records, and list each break that is open."""
    from payments.settlement import reconciliation
    from payments.settlement.statement_files import StatementFile

    if file and provider is None:
        raise typer.BadParameter("name the provider whose statement this is", param_hint="--file")
    if time_zone is not None and time_zone not in available_timezones():
        raise typer.BadParameter("is not a name like Africa/Nairobi", param_hint="--time-zone")

    async def run(core: "Core", chosen: "Provider", progress: "Progress") -> "Run":
        country, home_zone = reconciliation.home_of(core, chosen)
        zone = ZoneInfo(time_zone) if time_zone else home_zone
        start, end = _edge(since, zone, day_first), _edge(until, zone, day_first, is_end=True)
        if not file:
            return await reconciliation.against_list(core, chosen, start, end, progress)
        held = core.settings.providers.root[chosen.name].currencies
        unit = currency.upper() if currency else next(iter(held)) if len(held) == 1 else None
        files = [StatementFile(p.name, _read(p), unit, country, zone, day_first) for p in file]
        return await reconciliation.against_files(core, chosen, files, start, end, progress)

    async def work(core: "Core") -> bool:
        from rich.console import Console

        from payments.errors import Refusal

        all_ran = True
        for chosen in [core.providers.get(provider)] if provider else core.providers:
            if not (provider or chosen.capabilities.statement):
                typer.echo(f"{chosen.name}: not reconciled; it has no list, so it needs --file.")
                continue
            try:
                with Console(stderr=True).status(chosen.name) as status:
                    done = await run(core, chosen, lambda doing, n: status.update(f"{doing} {n:,}"))
            except Refusal as refusal:
                typer.echo(f"{chosen.name}: {refusal.detail}", err=True)
                all_ran = False
            else:
                await _report(core, done)
        return all_ran

    if not with_core(config, work):
        raise typer.Exit(1)


def _read(path: Path) -> bytes:
    from payments.tables.reading import LARGEST_FILE_BYTES

    with path.open("rb") as opened:
        return opened.read(LARGEST_FILE_BYTES + 1)


def _edge(
    text: str | None, zone: tzinfo, day_first: bool | None, *, is_end: bool = False
) -> datetime | None:
    from payments.tables import cells

    if text is None:
        return None
    return cells.moment(text, zone, day_first) + timedelta(days=is_end and ":" not in text)


async def _report(core: "Core", run: "Run") -> None:
    period = ""
    if run.start and run.end:
        edges = (f"{edge.astimezone(UTC):%Y-%m-%d %H:%M}" for edge in (run.start, run.end))
        period = f", {' to '.join(edges)} UTC"
    typer.echo(f"{run.provider}: {run.lines:,} lines{period}")
    typer.echo(f"{run.provider}: {await _list(core, run.provider):,} in the queue")


def _show(case: "Case") -> None:
    from payments.money import show_amount

    facts = (case.receipt, case.reference, case.msisdn, case.request_id, case.attempt_id)
    # References are typed by payers, and must not reach the terminal as control codes.
    known = "".join(c if c.isprintable() else "?" for c in "  ".join(filter(None, facts)))
    amount = show_amount(case.amount, case.currency) + " in suspense" * case.held
    typer.echo(f"{case.id}  {case.provider}  {case.kind.replace('_', ' ')}  {amount}")
    typer.echo(f"    {known}\n    {case.detail}")


async def _list(core: "Core", provider: str | None) -> int:
    from payments.settlement import cases

    count, after = 0, None
    while page := await cases.waiting(core, _PAGE, after, provider):
        for case in page:
            _show(case)
        count, after = count + len(page), page[-1].id
    return count


@queue.command("list")
def list_cases(provider: str | None = None, config: ConfigOption = None) -> None:
    """List the open cases, oldest first."""
    typer.echo(f"{with_core(config, lambda core: _list(core, provider)):,} in the queue")


@queue.command()
def show(case: str, config: ConfigOption = None) -> None:
    """Show a case, and the actions that it allows."""
    from payments.settlement import cases

    found = with_core(config, lambda core: cases.get(core, case))
    _show(found)
    if found.resolved_at:
        typer.echo(f"Resolved by {found.resolved_by}: {found.resolution}. {found.note or ''}")
    for name in found.actions:
        action = cases.ACTIONS[name]
        target = f" TARGET is {action.target}." if action.target else ""
        typer.echo(f"{name:10} {action.does}{target}")


@queue.command()
def resolve(
    case: str,
    action: Annotated[str, typer.Argument(help="One that `queue show` lists.")],
    note: Annotated[str, typer.Option(help="Why. It goes in the audit log.")],
    target: Annotated[str | None, typer.Argument()] = None,
    config: ConfigOption = None,
) -> None:
    """Resolve a case."""
    from payments.settlement import cases

    with_core(
        config,
        lambda core: cases.resolve(core, case, action, actor=actor(), note=note, target=target),
    )
    typer.echo(f"Resolved: {action}.")
