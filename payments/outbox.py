"""The outbox, and what its rows become: messages to deliver and merchants' events."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from config.notify import PushService
from payments.database import Queries


class Notice(Struct, frozen=True):
    id: int
    topic: str
    subject_id: str
    detail: dict[str, Any]
    created_at: datetime


class Party(Struct, frozen=True):
    """An account as SQL's `party(id)` gives it."""

    id: str
    is_merchant: bool
    registered: bool
    name: str | None
    language: str | None
    time_zone: str
    # A merchant's is its owner's. None once the number has been detached.
    msisdn: str | None
    devices: dict[str, PushService]


class Message(Struct, frozen=True, kw_only=True):
    """A row of `deliveries`, whose migration explains the fields."""

    lane: str
    queue: str
    address: str
    content: dict[str, str]
    request_id: str | None = None
    prompts: bool = False
    delay_s: int = 0
    # Unset, it is tried for a day.
    expires_at: datetime | None = None


class NewEvent(Struct, frozen=True):
    merchant_id: str
    type: str
    happened_at: datetime
    data: object


async def take(tx: Queries, most: int, only: int | None = None) -> list[Notice]:
    """Remove the oldest rows. They come back if the transaction does not commit."""
    notices = await tx.all(Notice, "SELECT * FROM take_notices($1, $2)", most, only)
    return sorted(notices, key=lambda notice: notice.id)


async def postpone(db: Queries, notice_id: int) -> None:
    """The row is never given up on: a fix or a newer version can still tell it."""
    await db.value(
        "UPDATE outbox SET failures = failures + 1,"
        " due_at = now() + make_interval(secs => 2 ^ least(failures, 11))"
        " WHERE id = $1 AND due_at <= now()",
        notice_id,
    )


async def queue(tx: Queries, messages: list[Message], events: list[NewEvent]) -> None:
    await tx.value("SELECT queue_mail($1, $2)", messages, events)
