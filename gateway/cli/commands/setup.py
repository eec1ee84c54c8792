"""`init` and `doctor`."""

from typing import Annotated

import typer
import uvloop

from gateway.cli.options import DEFAULT_CONFIG, ConfigOption, settings_at


def register(app: typer.Typer) -> None:
    app.command()(init)
    app.command()(doctor)


def init(
    database_url: Annotated[
        str, typer.Option(envvar="DIALPAY_DATABASE_URL", help="Of an empty PostgreSQL database.")
    ] = "postgresql://dialpay@127.0.0.1:5432/dialpay",
    redis_url: Annotated[str, typer.Option(envvar="DIALPAY_REDIS_URL")] = "redis://127.0.0.1:6379",
    public_url: Annotated[
        str, typer.Option(envvar="DIALPAY_PUBLIC_URL", help="Where the world reaches the gateway.")
    ] = "http://127.0.0.1:8080",
    operator_name: Annotated[str, typer.Option(help="The name that payers see.")] = "Dialpay",
    country: Annotated[str, typer.Option(help="Where local phone numbers are read.")] = "KE",
    config: ConfigOption = None,
) -> None:
    """Write a commented settings file with fresh secrets. It never overwrites one."""
    from gateway.cli.new_settings import write_new_settings

    path = config or DEFAULT_CONFIG
    given = {
        "database_url": database_url,
        "redis_url": redis_url,
        "public_url": public_url,
        "operator_name": operator_name,
        "country": country,
    }
    write_new_settings(path, given)
    typer.echo(
        f"Wrote {path}. Keep a copy of its [keys]: without them no PIN can be checked.\n"
        "Switch on an SMS service and an aggregator in it, then run `dialpay migrate` and"
        " `dialpay doctor`."
    )


def doctor(config: ConfigOption = None) -> None:
    """Check the settings and what they point to. Exits 1 if anything must be fixed."""
    from gateway.cli.doctor import examine

    settings = settings_at(config)

    async def report() -> list[str]:
        levels: list[str] = []
        async for finding in examine(settings, config or DEFAULT_CONFIG):
            typer.echo(f"{finding.level:7} {finding.text}")
            if finding.fix:
                typer.echo(f"{'':7} Fix: {finding.fix}")
            levels.append(finding.level)
        return levels

    levels = uvloop.run(report())
    typer.echo(f"Faults: {levels.count('FAILED')}. Warnings: {levels.count('warning')}.")
    if "FAILED" in levels:
        raise typer.Exit(1)
