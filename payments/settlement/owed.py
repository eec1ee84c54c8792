"""Who is owed what, from the database alone, so that it outlives every provider."""

from collections.abc import AsyncIterator

from payments.database import ALLOW_WHOLE_TABLE_PLANS, Database
from payments.money import to_major
from payments.tables.writing import BYTE_ORDER_MARK, csv_line

_HEADER = ("kind", "id", "name", "phone", "member_number", "provider", "currency", "amount")
# Up to `unconfirmed_payment`, each currency's rows add up to all that the ledger owes to others.
_OWED = """
    SELECT CASE l.kind WHEN 'receivable' THEN 'owes_us' ELSE l.kind END, a.id, a.name,
        coalesce(a.msisdn, m.msisdn), a.member_number, NULL, l.currency, l.balance
    FROM ledger_accounts l JOIN accounts a ON a.id = l.owner COLLATE "C"
    LEFT JOIN merchants m ON m.id = a.id
    WHERE l.kind IN ('wallet', 'merchant', 'receivable') AND l.balance <> 0
    UNION ALL
    SELECT 'pending_' || d.kind, d.id, CASE WHEN d.kind = 'payout' THEN a.name END, d.msisdn,
        NULL, d.provider, d.currency, d.amount
    FROM disbursements d LEFT JOIN accounts a ON a.id = d.account_id WHERE d.status = 'pending'
    UNION ALL
    SELECT 'suspense', c.id, NULL, CASE WHEN l.id IS NULL THEN a.msisdn ELSE l.msisdn END, NULL,
        c.provider, c.currency, c.amount
    FROM cases c LEFT JOIN attempts a ON a.id = c.attempt_id
    LEFT JOIN statement_lines l ON l.id = c.line_id WHERE c.held AND c.resolved_at IS NULL
    UNION ALL
    SELECT 'unconfirmed_payment', id, NULL, msisdn, NULL, provider, currency, amount FROM attempts
    WHERE operation = 'collect' AND status IN ('sent', 'pending', 'unknown', 'abandoned')
"""


async def as_csv(db: Database) -> AsyncIterator[str]:
    """One line at a time, all from one instant."""
    yield BYTE_ORDER_MARK + csv_line(_HEADER)
    async with db.transaction(snapshot=True) as tx:
        await tx.value("SET LOCAL idle_in_transaction_session_timeout = 0")
        await tx.value(ALLOW_WHOLE_TABLE_PLANS)
        async for *names, currency, amount in tx.connection.cursor(_OWED, prefetch=1_000):
            yield csv_line([*names, currency, to_major(amount, currency)])
