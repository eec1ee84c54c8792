"""Uploads and their rows, as their merchant reads them."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, convert

from payments.core import Core
from payments.database import Queries
from payments.errors import NotFound
from payments.paging import newest_of
from payments.transition import Status as RequestStatus

Status = Literal["checking", "ready", "sending", "sent", "cancelling", "cancelled"]
State = Literal["faulty", "waiting", "left_out", "already_billed", "refused", "sent"]
Again = Literal["never", "unpaid", "all"]
NoName = Literal["not_registered", "no_lookup", "provider_unavailable", "not_allowed"]


class Sending(Struct, frozen=True, kw_only=True):
    # For rows that have none of their own.
    description: str | None = None
    expires_in_s: int | None = None
    # Which rows to send though an earlier file has billed them.
    again: Again = "never"
    # Lines of the file.
    leave_out: tuple[int, ...] = ()


class Upload(Struct, frozen=True):
    id: str
    merchant_id: str
    filename: str | None
    currency: str
    status: Status
    done_to: int
    rows: int
    faulty: int
    amount: int
    sending: Sending | None
    confirmed_at: datetime | None
    created_at: datetime


class NameFound(Struct, frozen=True):
    name: str | None
    # None when the file or the check has no name to compare.
    matches: bool | None
    reachable: bool | None
    why_no_name: NoName | None


class Row(Struct, frozen=True):
    line: int
    state: State
    msisdn: str
    amount: int | None
    name: str | None
    description: str | None
    reference: str | None
    # Why it is faulty or was refused.
    code: str | None
    detail: str | None
    name_check: NameFound | None
    # Its own request or, if it has not been sent, the one that an earlier file made for it.
    request_id: str | None
    request_status: RequestStatus | None
    receipt: str | None


class Counts(Struct, frozen=True):
    checked: int
    names_differ: int
    waiting: int
    # Of those waiting.
    billed_before: int
    left_out: int
    already_billed: int
    refused: int
    sent: int
    paid: int


_AFTER_EVERY_ID = "~"
# Subqueries, so that each row is an index look-up however long the merchant's history is.
_EARLIER_REQUEST = (
    "(SELECT request_id FROM bills WHERE merchant_id = $2 AND fingerprint = b.fingerprint)"
)


async def get(core: Core, merchant_id: str, upload_id: str) -> Upload:
    found = await core.db.first(
        Upload,
        "SELECT * FROM bulk_uploads WHERE id = $1 AND merchant_id = $2",
        *(upload_id, merchant_id),
    )
    if found is None:
        raise NotFound("upload_not_found", "There is no such upload.")
    return found


async def of(core: Core, merchant_id: str, limit: int, before: str | None = None) -> list[Upload]:
    """Newest first."""
    return await core.db.all(
        Upload,
        "SELECT * FROM bulk_uploads WHERE id < $2"
        f" AND {newest_of('merchant_id', '$1', 'id')} LIMIT $3",
        *(merchant_id, before or _AFTER_EVERY_ID, limit),
    )


async def rows(
    db: Queries, upload: Upload, limit: int, after_line: int = 0, state: State | None = None
) -> list[Row]:
    """In the file's order."""
    return await db.all(
        Row,
        f"""
        SELECT b.line, b.state, b.msisdn, b.amount, b.name, b.description, b.reference, b.code,
            b.detail, b.name_check, r.id AS request_id, r.status AS request_status, r.receipt
        FROM bulk_page($1, $3, $4, $5) b LEFT JOIN LATERAL (
            SELECT * FROM requests WHERE id = coalesce(b.request_id, {_EARLIER_REQUEST}) LIMIT 1
        ) r ON true ORDER BY b.line
        """,
        *(upload.id, upload.merchant_id, after_line, limit, state),
    )


async def progress(core: Core, upload: Upload) -> tuple[Counts, int]:
    """Counts of rows, and the sum paid."""
    [counted] = await core.db.rows(
        f"""
        SELECT * FROM (
            SELECT count(name_check) AS checked,
                count(*) FILTER (WHERE name_check -> 'matches' = 'false') AS names_differ,
                count(*) FILTER (WHERE state = 'waiting') AS waiting,
                count({_EARLIER_REQUEST}) FILTER (WHERE state = 'waiting') AS billed_before,
                count(*) FILTER (WHERE state = 'left_out') AS left_out,
                count(*) FILTER (WHERE state = 'already_billed') AS already_billed,
                count(*) FILTER (WHERE state = 'refused') AS refused,
                count(*) FILTER (WHERE state = 'sent') AS sent
            FROM bulk_rows b WHERE upload_id = $1
        ) AS of_rows, (
            SELECT count(*) AS paid, coalesce(sum(amount), 0)::bigint AS amount_paid
            FROM requests WHERE origin_id = $1 AND status = 'paid'
        ) AS of_requests
        """,
        *(upload.id, upload.merchant_id),
    )
    return convert(dict(counted), Counts), counted["amount_paid"]
