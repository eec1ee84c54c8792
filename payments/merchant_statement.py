"""Every movement of a merchant's balance in a period, as a spreadsheet."""

from collections.abc import AsyncIterator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct

from payments.core import Core
from payments.errors import Invalid
from payments.merchants import Merchant
from payments.money import to_major
from payments.tables.writing import BYTE_ORDER_MARK, csv_line

_PAGE = 250
# Each join is a look-up for one entry, so a page costs the same wherever it is in the history.
_LINES = """
    SELECT e.posting_id, p.created_at AS at, p.kind, p.subject_id, e.amount AS net,
        e.balance_after, coalesce(d.msisdn, r.msisdn) AS msisdn, r.receipt, r.reference,
        coalesce(p.memo, r.description) AS description,
        CASE WHEN p.kind = 'payment' THEN r.fee
            ELSE coalesce(d.fee * sign(e.amount)::integer, 0) END AS fee,
        (SELECT receipt FROM attempts WHERE id = CASE WHEN p.kind = 'payment' THEN r.attempt_id
            ELSE d.attempt_id END) AS provider_receipt
    FROM entries_between($1, $2, $3, $4) e
    CROSS JOIN LATERAL (SELECT * FROM postings WHERE id = e.posting_id LIMIT 1) p
    LEFT JOIN LATERAL (
        SELECT * FROM disbursements WHERE p.kind <> 'payment' AND id = p.subject_id LIMIT 1
    ) d ON true
    LEFT JOIN LATERAL (
        SELECT * FROM requests WHERE id = coalesce(d.request_id, p.subject_id) LIMIT 1
    ) r ON true
    ORDER BY e.posting_id
"""


class _Line(Struct, frozen=True):
    posting_id: int
    at: datetime
    kind: str
    subject_id: str
    net: int
    fee: int
    balance_after: int
    msisdn: str | None
    receipt: str | None
    provider_receipt: str | None
    reference: str | None
    description: str | None


async def as_csv(core: Core, merchant: Merchant, first: date, last: date) -> AsyncIterator[bytes]:
    """Both days are included. A bad period is refused here, before anything is streamed."""
    if not date(2000, 1, 1) <= first <= last <= date(2999, 1, 1):
        raise Invalid("invalid_period", "The period must run forwards, from 2000 at the earliest.")
    zone = ZoneInfo(merchant.time_zone)
    since = datetime.combine(first, time(), zone)
    until = datetime.combine(last + timedelta(days=1), time(), zone)
    [(after, last_id)] = await core.db.rows("SELECT * FROM postings_around($1, $2)", since, until)
    header = (
        *(f"Time ({merchant.time_zone})", "Type", "Phone", "Reference", "Description"),
        *("Amount", "Fee", "Net", "Balance", "Currency", "Receipt", "Provider receipt", "Id"),
    )

    async def pages(after: int) -> AsyncIterator[bytes]:
        yield (BYTE_ORDER_MARK + csv_line(header)).encode()
        while lines := await core.db.all(_Line, _LINES, merchant.id, after, last_id, _PAGE):
            after = lines[-1].posting_id
            if within := [line for line in lines if since <= line.at < until]:
                yield "".join(_row(line, zone, merchant.currency) for line in within).encode()

    return pages(after)


def _row(line: _Line, zone: ZoneInfo, currency: str) -> str:
    amounts = (line.net + line.fee, line.fee, line.net, line.balance_after)
    return csv_line(
        (
            line.at.astimezone(zone).replace(microsecond=0, tzinfo=None),
            *(line.kind, line.msisdn, line.reference, line.description),
            *(to_major(amount, currency) for amount in amounts),
            *(currency, line.receipt, line.provider_receipt, line.subject_id),
        )
    )
