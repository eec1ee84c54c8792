"""Payment links: an address, shown as a QR code, at which anyone can pay one payee."""

import secrets
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from payments import requests
from payments.core import Core
from payments.database import Key, Queries
from payments.errors import NotFound, after_commit
from payments.limits import check_amount
from payments.paging import newest_of
from payments.schedules.records import Frequency

Status = Literal["active", "processing", "paid", "deactivated", "expired"]

LONGEST_LIFETIME_S = 5 * 365 * 86_400
# Sixty bits, in characters that survive being copied from a printed card.
_ALPHABET = "23456789abcdefghijkmnpqrstuvwxyz"
_CODE_LENGTH = 12


class Draft(Struct, frozen=True, kw_only=True):
    payee_id: str
    amount: int | None
    currency: str
    single_use: bool
    description: str | None = None
    reference: str | None = None
    repeats: Frequency | None = None
    expires_in_s: int | None = None


class Link(Struct, frozen=True):
    id: str
    code: str
    status: Status
    payee_id: str
    payee_name: str
    payee_kind: Literal["person", "merchant"]
    payee_country: str
    payee_active: bool
    amount: int | None
    currency: str
    description: str | None
    reference: str | None
    single_use: bool
    repeats: Frequency | None
    created_at: datetime
    expires_at: datetime | None


_SELECT = """
    SELECT l.*, link_status(l) AS status, a.display_name AS payee_name, a.kind AS payee_kind,
        a.country AS payee_country, a.active AS payee_active
    FROM links l JOIN accounts a ON a.id = l.payee_id
"""


def url_of(core: Core, link: Link) -> str:
    return f"{core.settings.public_url}/l/{link.code}"


async def create(core: Core, draft: Draft, key: Key | None = None) -> Link:
    check_amount(core.settings.limits, draft.amount or 0, draft.currency)
    code = "".join(secrets.choice(_ALPHABET) for _ in range(_CODE_LENGTH))
    fields = msgspec.structs.asdict(draft) | {"code": code}
    link_id = await core.db.once(str, key, "create_link($1)", fields)
    with after_commit():
        return await get(core.db, link_id)


async def _one(db: Queries, condition: str, *args: str) -> Link:
    found = await db.first(Link, f"{_SELECT} WHERE {condition}", *args)
    if found is None:
        raise NotFound("link_not_found", "There is no such payment link.")
    return found


async def get(db: Queries, link_id: str) -> Link:
    return await _one(db, "l.id = $1", link_id)


async def lock(tx: Queries, link_id: str) -> Link:
    """It cannot be deactivated until the transaction ends."""
    return await _one(tx, "l.id = $1 FOR SHARE OF l", link_id)


async def by_code(core: Core, code: str) -> Link:
    return await _one(core.db, "l.code = $1", code.lower())


async def get_as_payee(core: Core, payee_id: str, link_id: str) -> Link:
    return await _one(core.db, "l.id = $1 AND l.payee_id = $2", link_id, payee_id)


async def of_payee(core: Core, payee_id: str, limit: int, before: str | None = None) -> list[Link]:
    """Newest first."""
    return await core.db.all(
        Link,
        f"{_SELECT} WHERE l.id < coalesce($2, '~')"
        f" AND {newest_of('l.payee_id', '$1', 'l.id')} LIMIT $3",
        *(payee_id, before, limit),
    )


async def deactivate(core: Core, payee_id: str, link_id: str) -> Link:
    """A payment in flight still finishes."""
    await core.db.value(
        "UPDATE links SET deactivated_at = now()"
        " WHERE id = $1 AND payee_id = $2 AND deactivated_at IS NULL",
        link_id,
        payee_id,
    )
    with after_commit():
        return await get_as_payee(core, payee_id, link_id)


async def payments_of(
    core: Core, link: Link, limit: int, before: str | None = None
) -> list[requests.Request]:
    """Newest first."""
    return await core.db.all(
        requests.Request,
        f"{requests.SELECT} WHERE r.id < coalesce($2, '~')"
        f" AND {newest_of('r.origin_id', '$1', 'r.id')} LIMIT $3",
        *(link.id, before, limit),
    )
