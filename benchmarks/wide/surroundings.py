"""What gathers around a history of payments, in proportion to it."""

from benchmarks import books
from payments.database import Database

# Of the rows numbered `n`, the small merchant and the old wallet have the first few, and the busy
# merchant half of the rest. $1 is the count, $2 and $3 the numbers of payers and merchants.
_NUMBERED = f"""
    WITH numbered AS (
        SELECT n, 'acct_' || lpad(to_hex(payer), 24, '0') AS payer_id,
            'mer_' || lpad(to_hex(payee), 24, '0') AS payee_id,
            'mer_' || lpad('{books.BUSY}', 24, '0') AS busy_id,
            '+' || 254710000000 + payer AS msisdn, now() - interval '2 days' AS at
        FROM generate_series(1, $1::bigint) AS n, LATERAL (SELECT
            CASE WHEN n <= {books.OLD_PAYMENTS} THEN {books.OLD} ELSE 1 + n * 7919 % ($2 - 1) END,
            CASE WHEN n <= {books.OLD_PAYMENTS} THEN {books.SMALL}
                WHEN n % 2 = 0 THEN {books.BUSY} ELSE 2 + n * 31 % ($3 - 2) END
        ) AS chosen (payer, payee)
    )
"""
# Each with the number of past payments that there are for one of its rows.
_ROWS = {
    """, unpaid AS (
        INSERT INTO requests (kind, payer_id, msisdn, payee_id, amount, fee, currency, reference,
            status, created_at, expires_at, settled_at)
        SELECT 'request', CASE WHEN n % 10 > 0 THEN payer_id END, msisdn, busy_id, 15000, 0, 'KES',
            'INV-' || n, 'expired', at, at, at FROM numbered RETURNING *
    )
    INSERT INTO attempts (request_id, provider, amount, currency, msisdn, status, category, code,
        due_at, created_at, finished_at)
    SELECT id, 'mpesa', amount, currency, msisdn, 'failed', 'action_required', 'declined', NULL,
        created_at, created_at FROM unpaid WHERE right(reference, 1) IN ('0', '5')""": 2,
    """, event AS (
        INSERT INTO events (merchant_id, type, happened_at, data)
        SELECT payee_id, 'payment_request.paid', at, jsonb_build_object('msisdn', msisdn)
        FROM numbered RETURNING *
    )
    INSERT INTO webhook_log (endpoint_id, event_id, try, outcome, detail, duration_ms)
    SELECT 'hook_' || merchant_id, id, 1, 'delivered', '200', 40 FROM event""": 4,
    """INSERT INTO links (code, payee_id, amount, currency, single_use)
    SELECT 'old' || n, payee_id, 15000, 'KES', true FROM numbered""": 20,
    """INSERT INTO schedules (payee_id, payer_id, msisdn, amount, currency, frequency, time_zone,
        status)
    SELECT payee_id, payer_id, msisdn, 15000, 'KES', 'monthly', 'Africa/Nairobi', 'declined'
    FROM numbered""": 20,
    """, attempt AS (
        INSERT INTO attempts (id, operation, provider, amount, currency, msisdn, status, category,
            code, due_at, created_at, finished_at)
        SELECT 'att_0' || n, 'payout', 'mpesa', 15000, 'KES', msisdn, 'failed', 'invalid',
            'no_account', NULL, at, at FROM numbered
    )
    INSERT INTO disbursements (id, kind, account_id, amount, currency, msisdn, provider,
        attempt_id, status)
    SELECT new_id('out'), 'payout', payee_id, 15000, 'KES', msisdn, 'mpesa', 'att_0' || n, 'failed'
    FROM numbered""": 20,
    """INSERT INTO bulk_uploads (merchant_id, currency, status, due_at, rows, faulty, amount)
    SELECT payee_id, 'KES', 'cancelled', NULL, 0, 0, 0 FROM numbered""": 200,
    """INSERT INTO idempotency_keys SELECT payee_id, 'old' || n, '' FROM numbered""": 4,
    """INSERT INTO audit_log (actor, action, subject_id)
    SELECT 'user:' || payee_id, 'request.create', payee_id FROM numbered""": 4,
}


async def add(db: Database, size: books.Size) -> None:
    """With these, the busy merchant has as many requests as there are past payments."""
    for sql, one_in in _ROWS.items():
        await db.value(_NUMBERED + sql, size.past_payments // one_in, size.payers, size.merchants)
    await db.value(
        "INSERT INTO webhook_endpoints (id, merchant_id, url, enabled, secret)"
        " SELECT 'hook_' || id, id, 'https://shop.example/hooks', false, '' FROM merchants"
        " ON CONFLICT DO NOTHING"
    )
