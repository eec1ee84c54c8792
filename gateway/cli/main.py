"""The `dialpay` command."""

import pkgutil
import sys
from importlib import import_module

import typer

from config.settings import SettingsError
from gateway.cli import commands
from gateway.cli.embedded import EmbeddedError
from payments.errors import Refusal


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A self-hosted, USSD-first Request-to-Pay gateway.",
        no_args_is_help=True,
        add_completion=False,
        # Pretty tracebacks can print local variables, and those hold PINs and keys.
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    try:
        build_app()(prog_name="dialpay")
    except (Refusal, SettingsError, EmbeddedError) as error:
        sys.exit(f"dialpay: {error}")
