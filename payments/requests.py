"""Making and reading payment requests."""

from datetime import datetime
from hashlib import sha256
from typing import Any, Literal

import msgspec
from msgspec import Struct

from payments.accounts import place_of
from payments.core import Core
from payments.database import Key, Queries
from payments.errors import Conflict, Invalid, NotFound
from payments.limits import check_amount
from payments.paging import newest_of
from payments.sources import providers_for
from payments.transition import Channel, Status

Kind = Literal["request", "link", "schedule", "till", "transfer", "topup"]

LONGEST_DESCRIPTION = 200
LONGEST_REFERENCE = 100
REMINDERS_PER_HOUR = 5


class Draft(Struct, frozen=True, kw_only=True):
    payee_id: str
    msisdn: str
    amount: int
    currency: str
    kind: Kind = "request"
    description: str | None = None
    reference: str | None = None
    expires_in_s: int | None = None
    # False when the payer is already here, confirming it themselves.
    prompts: bool = True
    # False to close the request, rather than reopen it, when a provider attempt fails.
    reopens: bool = True
    # If given, the number must still point to this account.
    payer_id: str | None = None
    # The number is only claimed, so nothing is kept under its account.
    anonymous: bool = False
    origin_id: str | None = None
    exclusive_key: str | None = None


class Request(Struct, frozen=True):
    id: str
    kind: Kind
    status: Status
    payee_id: str
    payer_id: str | None
    msisdn: str
    amount: int
    fee: int
    refunded: int
    currency: str
    description: str | None
    reference: str | None
    origin_id: str | None
    cancel_requested: bool
    attempt_id: str | None
    provider: str | None
    channel: Channel | None
    receipt: str | None
    created_at: datetime
    expires_at: datetime
    settled_at: datetime | None
    # The rest is filled in by reads, not by `create`.
    payee_name: str = ""
    time_zone: str = "UTC"  # The payer's.
    charged_once: bool = False


class Attempt(Struct, frozen=True):
    id: str
    request_id: str
    provider: str
    status: Literal["queued", "sent", "pending", "unknown", "succeeded", "failed", "abandoned"]
    category: str | None
    code: str | None
    receipt: str | None
    created_at: datetime
    finished_at: datetime | None


SELECT = """
    SELECT r.*, (SELECT display_name FROM accounts WHERE id = r.payee_id) AS payee_name,
        (SELECT time_zone FROM accounts WHERE id = coalesce(r.payer_id, r.payee_id)) AS time_zone,
        r.status = 'paid' AND charged_once(r.id, r.attempt_id) AS charged_once
    FROM requests r
"""
# Other kinds are confirmed as they are made, and wait for nobody.
_ASKED = "r.kind IN ('request', 'schedule')"
_AFTER_EVERY_ID = "~"


def operation_key(owner_id: str, operation_id: str, asked: object) -> Key:
    """The key under which a confirmation screen or form does its work once."""
    return Key(owner_id, operation_id, sha256(msgspec.json.encode(asked)).digest())


async def made_under(core: Core, owner_id: str, operation_id: str) -> Any:
    """What that operation first answered, or None if it has done nothing."""
    return await core.db.value(
        "SELECT answer FROM idempotency_keys WHERE owner_id = $1 AND key = $2",
        owner_id,
        operation_id,
    )


def checked(core: Core, draft: Draft) -> dict[str, Any]:
    """The argument for SQL's `create_request`."""
    limits = core.settings.limits
    check_amount(limits, draft.amount, draft.currency)
    for field, longest in (("description", LONGEST_DESCRIPTION), ("reference", LONGEST_REFERENCE)):
        if len(getattr(draft, field) or "") > longest:
            raise Invalid(f"{field}_too_long", f"The {field} is over {longest} characters.")
    lifetime_s = limits.request_lifetime_s if draft.expires_in_s is None else draft.expires_in_s
    if not 1 <= lifetime_s <= limits.longest_request_lifetime_s:
        raise Invalid(
            "invalid_expiry",
            f"expires_in must be 1 to {limits.longest_request_lifetime_s} seconds.",
        )
    return msgspec.structs.asdict(draft) | {
        "expires_in_s": lifetime_s,
        "place": place_of(draft.msisdn),
        "provider": _prompting_provider(core, draft) if draft.prompts else None,
    }


def _prompting_provider(core: Core, draft: Draft) -> str | None:
    able = providers_for(core, draft.msisdn, draft.amount, draft.currency)
    best = next((p for p in able if p.capabilities.method != "card"), None)
    return best.name if best and best.capabilities.method == "mobile_money" else None


async def create(
    core: Core, draft: Draft, key: Key | None = None, db: Queries | None = None
) -> Request:
    """A repeat under `key` returns the request as it was when first made."""
    return await (db or core.db).once(
        Request, key, "create_request($1, $2)", checked(core, draft), core.transition.rules
    )


def not_found() -> NotFound:
    return NotFound("request_not_found", "There is no such payment request.")


async def _one(core: Core, condition: str, *args: str) -> Request:
    found = await core.db.first(Request, f"{SELECT} WHERE r.id = $1 {condition}", *args)
    if found is None:
        raise not_found()
    return found


async def get(core: Core, request_id: str) -> Request:
    """For the system's own use; callers who act for someone use the two below."""
    return await _one(core, "", request_id)


async def get_as_payee(core: Core, payee_id: str, request_id: str) -> Request:
    return await _one(core, "AND r.payee_id = $2", request_id, payee_id)


async def get_as_payer(core: Core, payer_id: str, request_id: str) -> Request:
    return await _one(core, "AND r.payer_id = $2", request_id, payer_id)


async def of_payee(
    core: Core, payee_id: str, limit: int, before: str | None = None, reference: str | None = None
) -> list[Request]:
    """Newest first."""
    by_reference = "$4::text IS NULL" if reference is None else "r.reference = $4"
    return await core.db.all(
        Request,
        f"{SELECT} WHERE r.id < $2 AND {by_reference}"
        f" AND {newest_of('r.payee_id', '$1', 'r.id')} LIMIT $3",
        *(payee_id, before or _AFTER_EVERY_ID, limit, reference),
    )


async def waiting_for(
    core: Core, payer_id: str, limit: int, after: str | None = None
) -> list[Request]:
    """Pending or in flight, oldest first."""
    return await core.db.all(
        Request,
        f"{SELECT} WHERE r.payer_id = $1 AND r.status IN ('pending', 'processing') AND {_ASKED}"
        " AND (r.expires_at > now() OR r.status = 'processing') AND r.id > $2"
        " ORDER BY r.id LIMIT $3",
        *(payer_id, after or "", limit),
    )


async def paid_by(
    core: Core, payer_id: str, limit: int, before: str | None = None
) -> list[Request]:
    """From any source, newest first."""
    return await core.db.all(
        Request,
        f"{SELECT} WHERE r.id < $2 AND r.status = 'paid'"
        f" AND {newest_of('r.payer_id', '$1', 'r.id')} LIMIT $3",
        *(payer_id, before or _AFTER_EVERY_ID, limit),
    )


async def lately_settled(core: Core, payer_id: str, within_s: int) -> Request | None:
    """The request that someone who follows an old SMS is probably looking for."""
    return await core.db.first(
        Request,
        f"{SELECT} WHERE r.id = ANY (ARRAY(SELECT id FROM requests"
        f" WHERE {newest_of('payer_id', '$1', 'id')} LIMIT 200)) AND {_ASKED}"
        " AND r.settled_at > now() - make_interval(secs => $2) ORDER BY r.settled_at DESC LIMIT 1",
        payer_id,
        within_s,
    )


async def attempts_of(core: Core, request_ids: list[str]) -> list[Attempt]:
    return await core.db.all(
        Attempt,
        f"SELECT {', '.join(Attempt.__struct_fields__)} FROM attempts"
        " WHERE request_id = ANY ($1) AND operation = 'collect' ORDER BY id",
        request_ids,
    )


async def remind(core: Core, payee_id: str, request_id: str, key: Key | None = None) -> Request:
    """Prompt again for the same request."""
    request = await get_as_payee(core, payee_id, request_id)
    if not await core.db.once(bool, key, "remind($1, $2)", request.id, REMINDERS_PER_HOUR):
        raise Conflict(
            "not_pending", "Only a pending request of an approved merchant can be sent again."
        )
    return request
