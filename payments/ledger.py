"""Reading the ledger, and cash paid in to the operator. Postings are made by SQL's `post`."""

from datetime import datetime

from msgspec import Struct

from payments.core import Core
from payments.errors import NotFound
from payments.paging import newest_of


class Balance(Struct, frozen=True):
    amount: int
    currency: str


class Entry(Struct, frozen=True):
    posting_id: int
    at: datetime
    # The request's kind for a payment; otherwise the posting's: credit, refund, ...
    kind: str
    subject_id: str
    amount: int
    balance_after: int
    currency: str
    other_party: str | None
    receipt: str | None


async def balance(core: Core, account_id: str) -> Balance:
    found = await core.db.first(
        Balance, "SELECT balance AS amount, currency FROM ledger_accounts WHERE id = $1", account_id
    )
    if found is None:
        raise NotFound("no_wallet", "This account has no wallet.")
    return found


async def entries(
    core: Core, account_id: str, limit: int, before: int | None = None
) -> list[Entry]:
    """Newest first."""
    return await core.db.all(
        Entry,
        f"""
        SELECT e.posting_id, p.created_at AS at, coalesce(r.kind, p.kind) AS kind, p.subject_id,
            e.amount, e.balance_after, r.receipt,
            (SELECT display_name FROM accounts WHERE id = nullif(
                CASE WHEN r.payee_id = $1 THEN r.payer_id ELSE r.payee_id END, $1)) AS other_party,
            (SELECT currency FROM ledger_accounts WHERE id = $1) AS currency
        FROM (
            SELECT * FROM entries WHERE posting_id < $2
                AND {newest_of("account_id", "$1", "posting_id")} LIMIT $3
        ) AS e
        CROSS JOIN LATERAL (SELECT * FROM postings WHERE id = e.posting_id LIMIT 1) p
        LEFT JOIN LATERAL (
            SELECT * FROM requests WHERE id = p.subject_id AND p.kind = 'payment' LIMIT 1
        ) r ON true
        ORDER BY e.posting_id DESC
        """,
        account_id,
        2**63 - 1 if before is None else before,
        limit,
    )


async def credit_wallet(
    core: Core, account_id: str, amount: int, reference: str, actor: str
) -> int:
    """Return the new balance. A repeat of the reference credits nothing more."""
    after: int = await core.db.value(
        "SELECT credit_wallet($1, $2, $3, $4)", account_id, amount, reference, actor
    )
    return after
