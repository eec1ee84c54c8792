"""Finding payments, people and merchants by whatever someone has to hand."""

from datetime import datetime, timedelta

from payments import accounts, merchants, requests
from payments.accounts import Account
from payments.core import Core
from payments.errors import Invalid
from payments.merchants import Merchant
from payments.phones import parse_msisdn
from payments.requests import Request
from payments.settlement import cases
from payments.settlement.cases import Case

_ACCOUNTS_OF_NUMBER = """
    SELECT id FROM accounts WHERE msisdn = $1
    UNION SELECT account_id FROM former_numbers WHERE msisdn = $1
"""
# $2 is the payee or null, $3 the cursor and $4 the page's size. OFFSET 0 keeps the planner on
# the payer's own requests, where it might otherwise walk all of the merchant's.
_BY_NUMBER = f"""
    SELECT page.id FROM ({_ACCOUNTS_OF_NUMBER}) AS payer, LATERAL (
        SELECT id FROM (
            SELECT id, payee_id, msisdn FROM requests WHERE payer_id = payer.id AND id < $3
            ORDER BY id DESC OFFSET 0
        ) AS theirs WHERE msisdn = $1 AND payee_id = coalesce($2, payee_id) LIMIT $4
    ) AS page
    UNION ALL (
        SELECT id FROM requests WHERE payer_id IS NULL AND msisdn = $1 AND id < $3
            AND payee_id = coalesce($2, payee_id) ORDER BY id DESC LIMIT $4
    )
"""
# Our receipts are in capitals, as are M-Pesa's; Stripe's have both cases.
_BY_TEXT = """
    SELECT id FROM requests WHERE id = $5 OR receipt = upper($5)
    UNION ALL SELECT request_id FROM attempts WHERE receipt IN ($5, upper($5))
        OR provider_ref = $5 OR reference = upper($5) OR id = $5
    UNION ALL SELECT request_id FROM disbursements WHERE id = $5
    UNION ALL SELECT requests_with_reference(typed, $2, $3, $4)
        FROM (SELECT DISTINCT unnest(ARRAY[$5, upper($5), lower($5)]) AS typed) AS spellings
"""


def number_in(text: str, country: str) -> str | None:
    try:
        return parse_msisdn(text, country)
    except Invalid:
        return None


def _first_id_at(at: datetime) -> str:
    """Request ids sort by the time at which they were made."""
    return f"req_{int(at.timestamp() * 1e6):x}"


async def payments(
    core: Core, text: str, merchant: Merchant | None, limit: int, before: str | None = None
) -> list[Request]:
    """By number, receipt, reference or id, newest first. With no merchant, everyone's."""
    text = text.strip()
    return await core.db.all(
        Request,
        f"{requests.SELECT} WHERE r.id = ANY (ARRAY({_BY_NUMBER} UNION ALL {_BY_TEXT}))"
        # Written so that no index can serve them, and the rows are fetched by id alone.
        " AND r.id || '' < $3 AND r.payee_id = coalesce($2, r.payee_id)"
        " ORDER BY r.id DESC LIMIT $4",
        number_in(text, merchant.country if merchant else core.settings.country),
        *(merchant and merchant.id, before or "~", limit, text),
    )


async def lookalikes(core: Core, request: Request) -> list[Request]:
    """Others within a day with this number, payee and amount, that took money or may have."""
    day, at = timedelta(days=1), request.settled_at or request.created_at
    return await core.db.all(
        Request,
        f"{requests.SELECT} WHERE r.id = ANY (ARRAY({_BY_NUMBER})) AND r.id <> $5"
        " AND r.amount = $6 AND coalesce(r.settled_at, r.created_at) BETWEEN $7 AND $8"
        " AND (r.status = 'paid' OR NOT charged_once(r.id, NULL)) ORDER BY r.id",
        *(request.msisdn, request.payee_id, _first_id_at(at + day), 500),
        *(request.id, request.amount, at - day, at + day),
    )


async def unplaced_money(core: Core, text: str) -> list[Case]:
    """Open cases about a statement line of no attempt of ours, by its number or receipt."""
    rows = await core.db.rows(
        "SELECT id FROM cases c WHERE resolved_at IS NULL AND kind = 'missing_here' AND ("
        " SELECT msisdn = $1 OR upper(receipt) = upper($2)"
        " FROM statement_lines WHERE id = c.line_id"
        ") ORDER BY id DESC LIMIT 10",
        *(number_in(text, core.settings.country), text.strip()),
    )
    return [await cases.get(core, case_id) for (case_id,) in rows]


async def account_holders(core: Core, text: str) -> list[Account]:
    """Those who have or had this number, merchants too, or have this id or member number."""
    text = text.strip()
    return await core.db.all(
        Account,
        f"SELECT {accounts.COLUMNS} FROM accounts WHERE id = ANY (ARRAY({_ACCOUNTS_OF_NUMBER}"
        "  UNION SELECT id FROM merchants WHERE msisdn = $1 OR till = $2"
        "  UNION SELECT id FROM accounts WHERE id = $2"
        "  UNION SELECT id FROM accounts WHERE member_number IS NOT NULL"
        "   AND member_key(member_number) = member_key($2)"
        ")) ORDER BY msisdn, id LIMIT 50",
        *(number_in(text, core.settings.country), text),
    )


async def merchants_named(
    core: Core, text: str, status: str, limit: int, before: str | None = None
) -> list[Merchant]:
    """By part of the name or by till, newest first. An empty `text` or `status` matches all."""
    # Spelt out, so that the index of the few who are not approved can serve.
    unapproved = "NOT active" if status in ("pending", "suspended") else "true"
    return await core.db.all(
        Merchant,
        f"SELECT * FROM ({merchants.SELECT}) AS m WHERE {unapproved}"
        " AND (strpos(lower(name), lower($1)) > 0"
        "  OR id = (SELECT id FROM merchants WHERE till = $1))"
        " AND $2 IN ('', status) AND id < $3 ORDER BY id DESC LIMIT $4",
        *(text.strip(), status, before or "~", limit),
    )
