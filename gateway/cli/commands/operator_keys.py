"""`operator-key ...`."""

from typing import Annotated

import typer

from gateway.cli.options import ConfigOption, actor, with_core

keys = typer.Typer(help="Issue and revoke keys to the operator API.", no_args_is_help=True)


def register(app: typer.Typer) -> None:
    app.add_typer(keys, name="operator-key")


@keys.command()
def issue(
    holder: Annotated[str, typer.Argument(help="Who the audit log names for what it does.")],
    config: ConfigOption = None,
) -> None:
    """Print a new key. It is shown once."""
    from payments import operator_keys

    typer.echo(with_core(config, lambda core: operator_keys.issue(core, holder, actor())))


@keys.command("list")
def list_keys(config: ConfigOption = None) -> None:
    """List the keys that work."""
    from payments import operator_keys

    for key in with_core(config, operator_keys.every):
        typer.echo(f"{key.id}  ...{key.label}  {key.created_at:%Y-%m-%d}  {key.holder}")


@keys.command()
def revoke(
    which: Annotated[str, typer.Argument(metavar="KEY", help="Its id, or its holder.")],
    config: ConfigOption = None,
) -> None:
    """Stop a key, or all of a holder's keys, from working."""
    from payments import operator_keys

    count = with_core(config, lambda core: operator_keys.revoke(core, which, actor()))
    typer.echo(f"Revoked {count}.")
