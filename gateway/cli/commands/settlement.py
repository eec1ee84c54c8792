"""`books ...`, `sends ...`, `payouts ...` and `providers`."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer
import uvloop

from gateway.cli.options import ConfigOption, actor, settings_at, with_core

if TYPE_CHECKING:
    from payments.core import Core

books = typer.Typer(help="Money at providers, and who is owed what.", no_args_is_help=True)
sends = typer.Typer(help="Stop and restart all sends to providers.", no_args_is_help=True)
payouts = typer.Typer(help="Where accounts are paid out.", no_args_is_help=True)


def register(app: typer.Typer) -> None:
    app.add_typer(books, name="books")
    app.add_typer(sends, name="sends")
    app.add_typer(payouts, name="payouts")
    app.command()(providers)


def providers(config: ConfigOption = None) -> None:
    """Show how each provider is doing."""
    from payments.settlement import halt, health

    async def work(core: "Core") -> None:
        if halted := await halt.current(core.db):
            typer.echo(f"Sends are halted, by {halted.actor}: {halted.reason}")
        for h in await health.of_providers(core):
            reconciled = f"{h.reconciled_at:%Y-%m-%d %H:%M} UTC" if h.reconciled_at else "never"
            typer.echo(
                f"{h.provider}\n"
                f"  now: {h.queued} queued, {h.in_flight} in flight, {h.unknown} unknown\n"
                f"  last 15 minutes: {h.succeeded} succeeded, {h.declined} declined,"
                f" {h.failed} failed\n"
                f"  cases: {h.open_cases}; reconciled: {reconciled}"
            )

    with_core(config, work)


@books.command()
def balances(config: ConfigOption = None) -> None:
    """Show what each provider should be holding for us."""
    from payments.money import show_amount
    from payments.settlement.books import positions

    for held in with_core(config, positions):
        expected, reserved, in_suspense = (
            show_amount(amount, held.currency)
            for amount in (held.expected, held.reserved, held.in_suspense)
        )
        typer.echo(f"{held.provider}  {expected}  (reserved {reserved}, in suspense {in_suspense})")


@books.command()
def record(
    movement: Annotated[
        Literal["fee", "sweep", "float"],
        typer.Argument(help="The provider's fee, a sweep to our bank, or float from it."),
    ],
    provider: str,
    currency: str,
    amount: str,
    reference: Annotated[str, typer.Option(help="The provider's receipt. It books only once.")],
    config: ConfigOption = None,
) -> None:
    """Book the operator's own money leaving or reaching a provider."""
    from payments.limits import amount_limits
    from payments.money import parse_amount
    from payments.settlement.books import Movement, book

    kind: Movement = "provider_fee" if movement == "fee" else movement

    async def work(core: "Core") -> bool:
        unit = currency.upper()
        amount_limits(core.settings.limits, unit)
        minor = parse_amount(amount, unit)
        return await book(core, kind, provider, minor, unit, reference, actor())

    typer.echo("Booked." if with_core(config, work) else "This was booked before.")


@books.command()
def owed(
    config: ConfigOption = None,
    database_url: Annotated[
        str | None, typer.Option(envvar="DIALPAY_DATABASE_URL", help="Needs no other settings.")
    ] = None,
) -> None:
    """Write who is owed what, as CSV. It needs no provider, and no Redis."""
    from payments.database import Database
    from payments.settlement.owed import as_csv

    async def export(url: str) -> None:
        db = await Database.connect(url, 1, statement_timeout_s=None)
        try:
            async for line in as_csv(db):
                sys.stdout.buffer.write(line.encode())
        finally:
            await db.close()

    uvloop.run(export(database_url or settings_at(config).session_database_url))


@sends.command("halt")
def halt_sends(
    reason: Annotated[str, typer.Option(help="It goes in the audit log.")],
    config: ConfigOption = None,
) -> None:
    """Stop all sends. After a restore, run this before any gateway starts."""
    from payments.settlement import halt

    doubted = with_core(config, lambda core: halt.halt(core.db, reason, actor()))
    typer.echo(f"Sends are halted. Attempts now counted as unknown: {doubted}.")


@sends.command()
def resume(
    unreconciled: Annotated[
        bool, typer.Option("--unreconciled", help="Even if a provider has not been reconciled.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Send again, once every provider has been reconciled."""
    from payments.settlement import halt

    with_core(config, lambda core: halt.resume(core, actor(), unreconciled=unreconciled))
    typer.echo("Sends are running.")


@payouts.command()
def destination(
    payee: Annotated[str, typer.Argument(help="A phone number, till or account id.")],
    connected_account: Annotated[str, typer.Argument(help="Stripe's id for it: acct_...")],
    provider: Annotated[str, typer.Option(help="The name of the provider's section.")] = "stripe",
    config: ConfigOption = None,
) -> None:
    """Record the Stripe Connect account that has been onboarded for a payee."""
    from payments.settlement.cases import account_named
    from payments.settlement.payouts import set_destination

    async def work(core: "Core") -> str | None:
        account = await account_named(core, payee)
        await set_destination(core, account, provider, connected_account, actor())
        return account.name

    typer.echo(f"{with_core(config, work) or payee} is now paid out to {connected_account}.")
