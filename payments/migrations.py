"""Brings a database up to date: numbered migrations once each, then the current functions."""

from hashlib import sha256
from pathlib import Path

import asyncpg

from payments.database import ALLOW_WHOLE_TABLE_PLANS, WHOLE_TABLE_PLANS, unreachable
from payments.errors import Conflict

_SQL = Path(__file__).parent / "sql"
_LOCK = 0x4449414C504159  # "DIALPAY"
# Set on the role, because PgBouncer does not pass them on from a connection's parameters.
_SESSION_DEFAULTS = {
    "lock_timeout": "3s",
    "idle_in_transaction_session_timeout": "10s",
    "synchronous_commit": "on",
    "timezone": "UTC",
    "jit": "off",
    **dict.fromkeys(WHOLE_TABLE_PLANS, "off"),
}


async def migrate(url: str) -> list[str]:
    """Return what was applied. One transaction under one lock, so processes may start together."""
    try:
        connection = await asyncpg.connect(url, timeout=10)
    except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        raise unreachable(error) from error
    try:
        async with connection.transaction():
            await connection.execute(
                f"SET LOCAL lock_timeout = 0; {ALLOW_WHOLE_TABLE_PLANS};"
                f" SELECT pg_advisory_xact_lock({_LOCK})"
            )
            await _set_session_defaults(connection)
            return await _apply(connection)
    finally:
        await connection.close()


async def _set_session_defaults(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    database = await connection.fetchval("SELECT quote_ident(current_database())")
    for name, value in _SESSION_DEFAULTS.items():
        # An operator's stronger durability, such as remote_apply, is left alone.
        if name != "synchronous_commit" or await connection.fetchval(f"SHOW {name}") == "off":
            await connection.execute(
                f"ALTER ROLE CURRENT_USER IN DATABASE {database} SET {name} = '{value}'"
            )


def _digest(sql: str) -> str:
    return sha256(sql.encode()).hexdigest()


async def pending(connection: "asyncpg.Connection[asyncpg.Record]") -> dict[str, str]:
    """The SQL that is yet to be applied, by name. Changes nothing."""
    started = await connection.fetchval("SELECT to_regclass('migrations') IS NOT NULL")
    rows = await connection.fetch("SELECT name, digest FROM migrations") if started else []
    done = {row["name"]: row["digest"] for row in rows}
    steps = {path.stem: path.read_text() for path in sorted(_SQL.glob("migrations/*.sql"))}
    steps["functions"] = "\n".join(p.read_text() for p in sorted(_SQL.glob("functions/*.sql")))
    if unknown := done.keys() - steps.keys():
        raise Conflict(
            "schema_too_new", f"A newer Dialpay has migrated this database, to {max(unknown)}."
        )
    due = {name: sql for name, sql in steps.items() if done.get(name) != _digest(sql)}
    if changed := (due.keys() & done.keys()) - {"functions"}:
        raise Conflict(
            "migration_changed", f"Migration {min(changed)} changed after it was applied."
        )
    return due


async def _apply(connection: "asyncpg.Connection[asyncpg.Record]") -> list[str]:
    await connection.execute(
        "CREATE TABLE IF NOT EXISTS migrations ("
        " name text PRIMARY KEY, digest text NOT NULL, applied_at timestamptz DEFAULT now())"
    )
    due = await pending(connection)
    for name, sql in due.items():
        await connection.execute(sql)
        await connection.execute(
            "INSERT INTO migrations VALUES ($1, $2)"
            " ON CONFLICT (name) DO UPDATE SET digest = $2, applied_at = now()",
            name,
            _digest(sql),
        )
    return list(due)
