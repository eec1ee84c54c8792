"""`serve`, `migrate` and `verify`."""

import gc
import resource
from typing import Annotated

import typer
import uvloop

from config.settings import Settings, SettingsError
from gateway.cli.options import ConfigOption, listen, settings_at

_OPEN_FILES = 65_536
# With Python's 700, the collector mostly inspects calls that are still in flight.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def register(app: typer.Typer) -> None:
    for command in (serve, migrate, verify):
        app.command()(command)


def serve(
    config: ConfigOption = None,
    port: Annotated[int | None, typer.Option(help="Overrides http.port.")] = None,
    web: Annotated[bool, typer.Option(help="Serve USSD, the APIs and pages.")] = True,
    workers: Annotated[bool, typer.Option(help="Run the background jobs.")] = True,
    share_port: Annotated[
        bool, typer.Option("--share-port", help="Let other processes listen on the port too.")
    ] = False,
    metrics_port: Annotated[
        int | None, typer.Option(help="Serve /metrics here instead. A shared port has none.")
    ] = None,
) -> None:
    """Run one gateway process, after applying any pending migrations."""
    if share_port and not web:
        raise typer.BadParameter(
            "it would take calls and not serve them", param_hint="--share-port"
        )
    settings = settings_at(config)
    uvloop.run(_serve(settings, port or settings.http.port, web, workers, share_port, metrics_port))


async def _serve(
    settings: Settings, port: int, web: bool, workers: bool, shared: bool, metrics_port: int | None
) -> None:
    import structlog

    from gateway.cli.process import run_process, stop_signal
    from gateway.edge.logs import configure_logs

    configure_logs(settings.log_level)
    log = structlog.get_logger(__name__)
    stopped = stop_signal()
    # Each connection is a file, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    applied = await _prepare_database(settings)
    listener = listen(settings.http.host, port, shared=shared)
    metrics = listen(settings.http.host, metrics_port) if metrics_port else None
    async with run_process(settings, listener, serves=web, works=workers, metrics_listener=metrics):
        gc.freeze()  # Start-up's objects live for ever; the collector need not revisit them.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        log.info("started", host=settings.http.host, port=port, migrated=applied)
        await stopped()
        log.info("draining")
    log.info("stopped")


async def _prepare_database(settings: Settings) -> list[str]:
    from payments import key_rotation, migrations
    from payments.database import Database, through_pooler

    # Whether a pooler is in the way is not known yet.
    db = await Database.connect(settings.session_database_url, 1, behind_pooler=True)
    try:
        async with db.transaction() as tx:
            if await through_pooler(tx.connection):
                raise SettingsError(
                    "PostgreSQL is reached only through a pooler such as PgBouncer."
                    " Set direct_database_url to PostgreSQL itself."
                )
        applied = await migrations.migrate(settings.session_database_url)
        await key_rotation.register(db, settings)
    finally:
        await db.close()
    return applied


def migrate(config: ConfigOption = None) -> None:
    """Bring the database's schema up to date."""
    applied = uvloop.run(_prepare_database(settings_at(config)))
    typer.echo(f"Applied {', '.join(applied)}." if applied else "The schema is up to date.")


def verify(
    config: ConfigOption = None,
    database_url: Annotated[
        str | None, typer.Option(envvar="DIALPAY_DATABASE_URL", help="Needs no other settings.")
    ] = None,
) -> None:
    """Audit the books. Exits 0 only if every invariant holds."""
    if not uvloop.run(_verify(database_url or settings_at(config).session_database_url)):
        raise typer.Exit(1)


async def _verify(url: str) -> bool:
    from payments import verify as books
    from payments.database import Database

    db = await Database.connect(url, 1, statement_timeout_s=None, behind_pooler=True)
    broken = 0
    try:
        async for finding in books.verify(db):
            typer.echo(f"{'FAILED' if finding.breaches else 'ok':6} {finding.invariant}")
            for example in finding.examples:
                typer.echo(f"         {example}")
            if hidden := finding.breaches - len(finding.examples):
                typer.echo(f"         and {hidden} more")
            broken += bool(finding.breaches)
    finally:
        await db.close()
    typer.echo(f"Invariants broken: {broken}." if broken else "The books are sound.")
    return not broken
