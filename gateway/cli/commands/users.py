"""`user ...`: the people who sign in to the consoles."""

from collections.abc import Awaitable, Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from gateway.cli.options import ConfigOption, actor, with_core

if TYPE_CHECKING:
    from payments.console_users.users import User
    from payments.core import Core

T = TypeVar("T")

user = typer.Typer(help="Manage who can sign in to the consoles.", no_args_is_help=True)

MerchantOption = Annotated[
    str | None, typer.Option("--merchant", help="Its id or till number. Left out for an operator.")
]


class Role(StrEnum):
    operator = "operator"
    owner = "owner"
    cashier = "cashier"


def register(app: typer.Typer) -> None:
    app.add_typer(user, name="user")


async def _merchant_id(core: "Core", which: str | None) -> str | None:
    from payments import merchants

    return None if which is None else (await merchants.get(core, which)).id


def _with_user(
    config: ConfigOption,
    merchant: str | None,
    username: str,
    change: "Callable[[Core, User, str], Awaitable[T]]",
) -> T:
    from payments.console_users import users

    async def work(core: "Core") -> T:
        found = await users.get(core.db, await _merchant_id(core, merchant), username)
        return await change(core, found, actor())

    return with_core(config, work)


def _show_invitation(url: str) -> None:
    from payments.console_users.users import INVITATION_DAYS

    typer.echo(f"Give them this link. It works once, for {INVITATION_DAYS} days.\n{url}")


@user.command()
def add(
    username: str,
    role: Annotated[Role, typer.Option()],
    merchant: MerchantOption = None,
    config: ConfigOption = None,
) -> None:
    """Add a user and print the link at which they choose a password."""
    from payments.console_users import users

    if (role == Role.operator) != (merchant is None):
        raise typer.BadParameter(
            "is needed for an owner or cashier, and not for an operator", param_hint="--merchant"
        )

    async def work(core: "Core") -> str:
        merchant_id = await _merchant_id(core, merchant)
        return await users.add(core, merchant_id, username, role.value, actor())

    _show_invitation(with_core(config, work))


@user.command("list")
def list_users(merchant: MerchantOption = None, config: ConfigOption = None) -> None:
    """List the operators, or a merchant's staff."""
    from payments.console_users import users

    async def work(core: "Core") -> "list[User]":
        return await users.of(core.db, await _merchant_id(core, merchant))

    for found in with_core(config, work):
        typer.echo(f"{found.role:8}  {found.state:7}  {found.username}")


@user.command()
def reset_password(
    username: str, merchant: MerchantOption = None, config: ConfigOption = None
) -> None:
    """Void a password, sign the user out and print a link for choosing another."""
    from payments.console_users import users

    _show_invitation(_with_user(config, merchant, username, users.reset_password))


@user.command()
def reset_second_factor(username: str, config: ConfigOption = None) -> None:
    """Void an operator's authenticator, sign them out and print a link for setting up another."""
    from payments.console_users import users

    _show_invitation(_with_user(config, None, username, users.reset_second_factor))


@user.command()
def remove(username: str, merchant: MerchantOption = None, config: ConfigOption = None) -> None:
    """Remove a user and sign them out. The audit log keeps what they did."""
    from payments.console_users import users

    _with_user(config, merchant, username, users.remove)
    typer.echo(f"Removed {username}.")
