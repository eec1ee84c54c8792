"""The append-only record of who did what."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from payments.database import Queries
from payments.paging import newest_of


class Record(Struct, frozen=True):
    id: int
    at: datetime
    actor: str
    action: str
    subject_id: str
    detail: dict[str, Any]


async def record(db: Queries, actor: str, action: str, subject_id: str, **detail: object) -> None:
    """With an `operation` among the details, a repeat of it adds nothing."""
    await db.value(
        "INSERT INTO audit_log (actor, action, subject_id, detail) VALUES ($1, $2, $3, $4)"
        " ON CONFLICT DO NOTHING",
        *(actor, action, subject_id, detail),
    )


async def latest(
    db: Queries, limit: int, before: int | None = None, about: str = ""
) -> list[Record]:
    """Newest first. `about` is an actor or a subject."""
    page = "(SELECT * FROM audit_log WHERE id < $2 AND {} LIMIT $1)"
    theirs = [newest_of(column, "$3", "id") for column in ("actor", "subject_id")]
    conditions = theirs if about else ["$3 = '' ORDER BY id DESC"]
    return await db.all(
        Record,
        f"SELECT * FROM ({' UNION '.join(map(page.format, conditions))}) AS found"
        " ORDER BY id DESC LIMIT $1",
        *(limit, 2**63 - 1 if before is None else before, about),
    )
