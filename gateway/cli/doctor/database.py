"""PostgreSQL: the way to it, its durability, its clock and its schema."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import TypeAlias

import asyncpg

from config.settings import Settings
from gateway.cli.doctor.findings import Finding, fault, sound, warning
from payments import migrations
from payments.database import through_pooler
from payments.errors import Conflict

Connection: TypeAlias = "asyncpg.Connection[asyncpg.Record]"

_OLDEST_MAJOR = 16
_MOST_SKEW_S = 5
_WHICH_DATABASE = "SELECT (pg_control_system()).system_identifier || '/' || current_database()"


async def examine(settings: Settings) -> AsyncIterator[Finding]:
    urls = {"database_url": settings.database_url}
    if settings.direct_database_url:
        urls["direct_database_url"] = settings.direct_database_url
    async with AsyncExitStack() as cleanup:
        connections: list[Connection] = []
        for name, url in urls.items():
            try:
                connection = await asyncpg.connect(
                    url.get_secret_value(), timeout=5, command_timeout=10, statement_cache_size=0
                )
            except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
                yield fault(
                    f"PostgreSQL cannot be used: {str(error) or 'it does not answer'}.",
                    f"Start it, create the role and the database, or correct {name}.",
                    blocks=True,
                )
                return
            cleanup.callback(connection.terminate)
            connections.append(connection)
        usual, direct = connections[0], connections[-1]
        yield (route := await _route(usual, direct))
        if route.blocks:
            return
        yield await _durability(direct)
        yield await _clock(direct)
        yield await _schema(direct)


async def _route(usual: Connection, direct: Connection) -> Finding:
    major = direct.get_server_version().major
    if major < _OLDEST_MAJOR:
        fix = f"Upgrade to {_OLDEST_MAJOR} or later."
        return fault(f"PostgreSQL {major} is too old.", fix, blocks=True)
    if await through_pooler(direct):
        return fault(
            "PostgreSQL is reached only through a pooler such as PgBouncer.",
            "Set direct_database_url to PostgreSQL itself, for migrations and LISTEN.",
            blocks=True,
        )
    if await usual.fetchval(_WHICH_DATABASE) != await direct.fetchval(_WHICH_DATABASE):
        return fault(
            "database_url and direct_database_url lead to different databases.",
            "Point both at the same one.",
            blocks=True,
        )
    if await direct.fetchval("SELECT pg_is_in_recovery()"):
        fix = "Point the database URLs at the primary."
        return fault("PostgreSQL is a read-only standby.", fix, blocks=True)
    if await direct.fetchval("SHOW server_encoding") != "UTF8":
        return fault(
            "The database is not in UTF-8.", "Create it with `createdb -E UTF8 -T template0`."
        )
    return sound(f"PostgreSQL {major} answers.")


async def _durability(connection: Connection) -> Finding:
    if off := await connection.fetchval(
        "SELECT string_agg(name, ' and ' ORDER BY name) FROM pg_settings"
        " WHERE name IN ('fsync', 'full_page_writes', 'synchronous_commit') AND setting = 'off'"
    ):
        return fault(
            f"With {off} off, a power cut can undo payments that were confirmed.",
            f"Set {off} to on in postgresql.conf, and reload.",
        )
    if await connection.fetchval("SHOW autovacuum") == "off":
        return warning("Autovacuum is off, so queues will slow down.", "Set autovacuum to on.")
    return sound("Commits are durable.")


async def _clock(connection: Connection) -> Finding:
    before = time.time()
    theirs = await connection.fetchval("SELECT extract(epoch FROM clock_timestamp())::float8")
    return judge_clock(theirs, before, time.time())


def judge_clock(theirs: float, before: float, after: float) -> Finding:
    """Signed calls, webhooks and second factors go by this machine's clock."""
    skew_s = max(before - theirs, theirs - after)
    if skew_s > _MOST_SKEW_S:
        text = f"This machine's clock and PostgreSQL's are {skew_s:.0f} s apart."
        return fault(text, "Run NTP on both.")
    return sound("This machine's clock agrees with PostgreSQL's.")


async def _schema(connection: Connection) -> Finding:
    try:
        due = await migrations.pending(connection)
    except Conflict as conflict:
        fix = "Install the version of Dialpay that last ran on this database, or a later one."
        return fault(conflict.detail, fix, blocks=True)
    if due:
        text = f"The schema is behind: {len(due)} to apply."
        return fault(text, "Run `dialpay migrate`.", blocks=True)
    return sound("The schema is up to date.")
