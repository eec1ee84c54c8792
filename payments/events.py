"""What has happened to a merchant's money: the bodies of webhooks, kept to be polled."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from payments.core import Core
from payments.errors import NotFound
from payments.paging import oldest_of

_SELECT = "SELECT id, type, happened_at AS timestamp, data FROM events"


class Event(Struct, frozen=True):
    id: str
    type: str
    timestamp: datetime
    data: dict[str, Any]


async def after(core: Core, merchant_id: str, limit: int, event_id: str | None) -> list[Event]:
    """Oldest first. No event ever appears before one that has been returned."""
    return await core.db.all(
        Event,
        f"{_SELECT} WHERE id > $2 AND {oldest_of('merchant_id', '$1', 'id')} LIMIT $3",
        *(merchant_id, event_id or "", limit),
    )


async def get(core: Core, merchant_id: str, event_id: str) -> Event:
    found = await core.db.first(
        Event, f"{_SELECT} WHERE merchant_id = $1 AND id = $2", merchant_id, event_id
    )
    if found is None:
        raise NotFound("event_not_found", "There is no such event.")
    return found
