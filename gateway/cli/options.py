"""What commands share: finding the settings, and running a piece of work on the core."""

import getpass
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
import uvloop

from config.settings import Settings, SettingsError, load_settings

if TYPE_CHECKING:
    from payments.core import Core

T = TypeVar("T")

DEFAULT_CONFIG = Path("dialpay.toml")

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        envvar="DIALPAY_CONFIG",
        help=f"The settings file; by default {DEFAULT_CONFIG}, if there is one.",
    ),
]


def settings_at(config: Path | None) -> Settings:
    return load_settings(config or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None))


def actor() -> str:
    """Who a command's action is recorded under in the audit log."""
    return f"cli:{getpass.getuser()}"


def with_core(config: Path | None, work: "Callable[[Core], Awaitable[T]]") -> T:
    from gateway.cli.redis import connect_redis
    from payments.core import open_core

    settings = settings_at(config)

    async def run() -> T:
        async with connect_redis(settings) as redis, open_core(settings, redis) as core:
            return await work(core)

    return uvloop.run(run())


def listen(host: str, port: int, *, shared: bool = False) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024, reuse_port=shared)
    except (OSError, OverflowError) as error:
        raise SettingsError(f"Cannot listen on {host}:{port}: {error}") from None
