"""`keys ...`."""

import secrets
from typing import TYPE_CHECKING

import typer

from gateway.cli.options import ConfigOption, actor, with_core

if TYPE_CHECKING:
    from payments.core import Core

keys = typer.Typer(help="Rotate the keys that protect PINs and secrets.", no_args_is_help=True)


def register(app: typer.Typer) -> None:
    app.add_typer(keys, name="keys")


@keys.command()
def new(config: ConfigOption = None) -> None:
    """Print a fresh key, as a line for [keys], and how to bring it into use."""
    from payments import key_rotation

    async def work(core: "Core") -> None:
        version = await key_rotation.next_version(core)
        typer.echo(f'{version} = "{secrets.token_urlsafe(32)}"')
        typer.echo(
            f"1. Add that line under [keys] with active_key = {core.keys.active}, and restart"
            f" every process.\n2. Set active_key = {version}, and restart every process again.\n"
            "3. Run `dialpay keys reseal`.",
            err=True,
        )

    with_core(config, work)


async def _show(core: "Core") -> None:
    from payments import key_rotation

    await key_rotation.check(core.db, core.settings)
    used = await key_rotation.usage(core)
    for version in sorted({*core.settings.keys, *used.pins}):
        pins, sealed = used.pins.get(version, 0), used.secrets.get(version, 0)
        if version not in core.settings.keys:
            state = "MISSING from the settings"
        elif version == core.keys.active:
            state = "active"
        elif pins or sealed:
            state = "still needed"
        else:
            state = "not active yet" if version > core.keys.active else "may be removed"
        typer.echo(f"Key {version}: {state}. PINs: {pins:,}. Secrets: {sealed:,}.")
    if lost := used.secrets.get(None):
        typer.echo(f"Secrets that no key here opens: {lost:,}.")


@keys.command("list")
def list_keys(config: ConfigOption = None) -> None:
    """Show what each key still protects, and which may be removed."""
    with_core(config, _show)


@keys.command()
def reseal(config: ConfigOption = None) -> None:
    """Move webhook and second-factor secrets to the active key."""
    from payments import key_rotation

    async def work(core: "Core") -> None:
        await key_rotation.reseal(core, actor())
        await _show(core)

    with_core(config, work)
