"""The leased queue of messages. The work is in sql/functions/60_outbox.sql."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from payments.database import Queries


class Delivery(Struct, frozen=True):
    id: int
    lane: str
    queue: str
    address: str
    content: dict[str, str]
    request_id: str | None
    # Counting this one.
    tries: int
    left_s: float
    waited_s: float
    leased_at: datetime
    # The device's or endpoint's details. None if the message should no longer be sent.
    target: dict[str, Any] | None


class Result(Struct, frozen=True):
    id: int
    tries: int
    outcome: Literal["delivered", "retrying", "failed", "dropped"]
    detail: str = ""
    duration_ms: int = 0
    retry_in_s: float | None = None


class Want(Struct, frozen=True):
    lane: str
    room: int
    per_queue: int
    # Sends in flight, by queue.
    busy: dict[str, int]
    # The queue that was served last.
    after: str


async def exchange(
    db: Queries, results: list[Result], wants: list[Want], lease_s: float
) -> list[Delivery]:
    return await db.all(
        Delivery, "SELECT * FROM exchange_deliveries($1, $2, $3)", results, wants, lease_s
    )


async def hasten_prompts(db: Queries, request_id: str) -> None:
    """Stop holding back the SMS that waits for a USSD prompt to be answered."""
    await db.value(
        "UPDATE deliveries SET due_at = NULL WHERE prompts AND request_id = $1 AND tries = 0"
        " AND due_at IS NOT NULL",
        request_id,
    )
