"""`merchant ...` and `customer ...`."""

from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.options import ConfigOption, actor, with_core

if TYPE_CHECKING:
    from payments.accounts import Account
    from payments.core import Core
    from payments.merchants import Merchant

merchant = typer.Typer(help="Create and manage merchants.", no_args_is_help=True)
customer = typer.Typer(help="Enrol and manage customers.", no_args_is_help=True)

MerchantArgument = Annotated[str, typer.Argument(metavar="MERCHANT", help="Its id or till number.")]


def register(app: typer.Typer) -> None:
    app.add_typer(merchant, name="merchant")
    app.add_typer(customer, name="customer")


def _show(found: "Merchant") -> None:
    typer.echo(f"{found.id}  till {found.till}  {found.currency}  {found.status:9}  {found.name}")


@merchant.command()
def create(
    name: Annotated[str, typer.Argument(help="The name that payers see.")],
    country: Annotated[str | None, typer.Option(help="By default, the operator's.")] = None,
    currency: Annotated[str | None, typer.Option(help="By default, the country's.")] = None,
    phone: Annotated[str | None, typer.Option(help="Gets receipts and payouts.")] = None,
    fee_percent: Annotated[float, typer.Option(min=0, max=50)] = 0,
    config: ConfigOption = None,
) -> None:
    """Create a merchant and print its API key. It can send requests once approved."""
    from payments import merchants

    basis_points = Decimal(str(fee_percent)) * 100
    if basis_points % 1:
        raise typer.BadParameter("has at most two decimals", param_hint="--fee-percent")

    async def work(core: "Core") -> None:
        created = await merchants.create(
            core,
            name,
            country or core.settings.country,
            actor=actor(),
            currency=currency,
            msisdn=phone,
            fee_basis_points=int(basis_points),
        )
        _show(created)
        typer.echo(f"API key, shown once: {await merchants.new_key(core, created.id, actor())}")

    with_core(config, work)


@merchant.command("list")
def list_merchants(config: ConfigOption = None) -> None:
    """List every merchant."""
    from payments import merchants

    for found in with_core(config, merchants.every):
        _show(found)


def _set_approved(which: str, approved: bool, config: ConfigOption) -> None:
    from payments import merchants

    async def work(core: "Core") -> None:
        found = await merchants.get(core, which)
        _show(await merchants.set_approved(core, found.id, approved, actor()))

    with_core(config, work)


@merchant.command()
def approve(which: MerchantArgument, config: ConfigOption = None) -> None:
    """Let a merchant send requests under its name."""
    _set_approved(which, True, config)


@merchant.command()
def suspend(which: MerchantArgument, config: ConfigOption = None) -> None:
    """Stop a merchant from sending requests or being paid."""
    _set_approved(which, False, config)


@merchant.command()
def rotate_key(
    which: MerchantArgument,
    overlap: Annotated[int, typer.Option(min=0, help="Seconds that older keys still work.")] = 0,
    config: ConfigOption = None,
) -> None:
    """Print a new API key and retire the older ones."""
    from payments import merchants

    async def work(core: "Core") -> str:
        return await merchants.new_key(
            core, (await merchants.get(core, which)).id, actor(), overlap
        )

    typer.echo(with_core(config, work))


async def _registered(core: "Core", phone: str) -> "Account":
    from payments import accounts, errors, phones

    account = await accounts.find(core, phones.parse_msisdn(phone, core.settings.country))
    if account is None or not account.registered:
        raise errors.NotFound("not_registered", "That number is not enrolled.")
    return account


@customer.command()
def enrol(
    phone: str,
    name: str,
    pin: Annotated[str, typer.Option(prompt="PIN", hide_input=True, help="Asked for if left out.")],
    config: ConfigOption = None,
) -> None:
    """Give a phone number a wallet and a PIN."""
    from payments import accounts, phones

    async def work(core: "Core") -> None:
        msisdn = phones.parse_msisdn(phone, core.settings.country)
        account = await accounts.register(core, msisdn, name, pin)
        await core.db.value("SELECT audit($1, 'customer.enrol', $2)", actor(), account.id)
        typer.echo(f"{account.id}  {msisdn}  {account.currency}  {account.name}")

    with_core(config, work)


@customer.command()
def credit(
    phone: str,
    amount: str,
    reference: Annotated[str, typer.Option(help="The deposit slip. It credits only once.")],
    config: ConfigOption = None,
) -> None:
    """Credit a wallet with money paid in to the operator."""
    from payments import ledger, money

    async def work(core: "Core") -> str:
        account = await _registered(core, phone)
        minor = money.parse_amount(amount, account.currency)
        after = await ledger.credit_wallet(core, account.id, minor, reference, actor())
        return f"Balance: {money.show_amount(after, account.currency)}"

    typer.echo(with_core(config, work))
