"""The switch that stops every send to every provider. Look-ups go on, so attempts still settle."""

from datetime import datetime

from msgspec import Struct

from payments.core import Core
from payments.database import Queries
from payments.errors import Conflict


class Halt(Struct, frozen=True):
    reason: str
    actor: str
    at: datetime


async def current(db: Queries) -> Halt | None:
    return await db.first(Halt, "SELECT reason, actor, at FROM halt")


async def halt(db: Queries, reason: str, actor: str) -> int:
    """Returns how many attempts became `unknown`, since a lost future may have sent them."""
    doubted: int = await db.value("SELECT halt_sends($1, $2)", reason, actor)
    return doubted


async def resume(core: Core, actor: str, *, unreconciled: bool = False) -> None:
    """Unless `unreconciled`, refused until the books know of all that the providers have sent."""
    async with core.db.transaction() as tx:
        halted_at = await tx.value("DELETE FROM halt RETURNING at")
        if halted_at is None:
            return
        rows = await tx.rows(
            "SELECT name FROM unnest($1::text[]) AS name WHERE NOT EXISTS ("
            " SELECT FROM reconciliations"
            " WHERE provider = name AND started_at >= $2 AND finished_at IS NOT NULL)",
            [provider.name for provider in core.providers],
            halted_at,
        )
        waiting = [name for (name,) in rows]
        if waiting and not unreconciled:
            raise Conflict(
                "not_reconciled", f"Not reconciled since the halt: {', '.join(waiting)}."
            )
        forgotten = await tx.value(
            "SELECT count(*) FROM cases WHERE resolved_at IS NULL AND kind = 'missing_here'"
            " AND amount < 0 AND opened_at >= $1",
            halted_at,
        )
        if forgotten and not unreconciled:
            raise Conflict(
                "not_reconciled",
                f"Money has left that our books lack, and could be sent again. Cases: {forgotten}.",
            )
        await tx.value(
            "SELECT audit($1, 'sends.resume', 'providers', $2)",
            actor,
            {"unreconciled": waiting, "unbooked_cases": forgotten},
        )
