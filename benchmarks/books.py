"""A database filled with payers, merchants and a history of payments."""

import random
from dataclasses import dataclass
from hashlib import sha256

from payments import pins
from payments.core import Core
from payments.database import Database

PIN = "4826"
AMOUNT = 150_00
FEE_BASIS_POINTS = 150
# The busy merchant; a small one and an old wallet, which were both last used on the first day.
BUSY, SMALL, OLD = 0, 1, 0
OLD_PAYMENTS = 30
_CHUNK = 20_000


@dataclass(frozen=True)
class Size:
    payers: int
    merchants: int
    past_payments: int


USUAL = Size(100_000, 4_000, 100_000)
TENFOLD = Size(1_000_000, 40_000, 1_000_000)


def payer_id(number: int) -> str:
    return f"acct_{number:024x}"


def merchant_id(number: int) -> str:
    """Merchant 0 is the busy one, and alone pays a fee."""
    return f"mer_{number:024x}"


def msisdn(number: int) -> str:
    return f"+{254_710_000_000 + number}"


def token(kind: str, number: int) -> str:
    return f"dp_{kind}.{number:048x}"


async def fill(core: Core, db: Database, size: Size) -> None:
    """Every day has as many payments, so a larger size is a longer history."""
    daily = min(_CHUNK, size.past_payments)
    days = size.past_payments // daily
    await _date_postings(db, days)
    await db.value("SELECT ledger_account('fees', 'operator', 'KES')")
    for start in range(0, size.payers, _CHUNK):
        await _add_payers(core, db, range(start, min(start + _CHUNK, size.payers)))
    await _add_merchants(db, range(size.merchants))
    await _add_history(db, days, [OLD] * OLD_PAYMENTS, [SMALL] * OLD_PAYMENTS)
    pick = random.Random(1)
    for days_ago in reversed(range(days)):
        # The busy merchant has half of the history, so its lists are the long ones.
        payees = [pick.randrange(2, size.merchants) * pick.randrange(2) for _ in range(daily)]
        await _add_history(db, days_ago, pick.sample(range(1, size.payers), daily), payees)
    await db.pool.execute("ALTER TABLE postings ALTER created_at SET DEFAULT now()")
    await settle(db)


async def settle(db: Database) -> None:
    await db.pool.execute("VACUUM ANALYZE")
    await db.pool.execute("CHECKPOINT")


async def _date_postings(db: Database, days_ago: int) -> None:
    await db.pool.execute(
        f"ALTER TABLE postings ALTER created_at SET DEFAULT now() - interval '{days_ago} days'"
    )


async def _add_credentials(db: Database, kind: str, ids: list[str], numbers: range) -> None:
    await db.value(
        "INSERT INTO credentials (token_hash, kind, account_id)"
        " SELECT hash, $1, id FROM unnest($2::bytea[], $3::text[]) AS c (hash, id)",
        kind,
        [sha256(token(kind, n).encode()).digest() for n in numbers],
        ids,
    )


async def _add_payers(core: Core, db: Database, numbers: range) -> None:
    ids = [payer_id(n) for n in numbers]
    await db.value(
        """
        WITH account AS (
            INSERT INTO accounts (id, kind, msisdn, name, display_name, country, currency,
                time_zone, active, registered_at, pin_state, pin_key_version, pin_salt, pin_hash)
            SELECT id, 'person', msisdn, 'Amina Wekesa', 'Amina W.', 'KE', 'KES',
                'Africa/Nairobi', true, now(), 'set', 1, salt, pin_hash(salt, proof, 1)
            FROM unnest($1::text[], $2::text[], $3::bytea[]) AS p (id, msisdn, proof),
                LATERAL substr(sha256(proof), 1, 16) AS salt
            RETURNING id
        )
        INSERT INTO ledger_accounts SELECT id, 'wallet', id, 'KES' FROM account
        """,
        ids,
        [msisdn(n) for n in numbers],
        [pins.proof(core, account, PIN) for account in ids],
    )
    await db.value(
        "SELECT post(ARRAY(SELECT ('credit', id, account, amount, NULL)::leg"
        " FROM unnest($1::text[]) id, LATERAL (VALUES (id, 100000000), ($2, -100000000))"
        " AS side (account, amount)))",
        ids,
        await db.value("SELECT ledger_account('funding', 'operator', 'KES')"),
    )
    await _add_credentials(db, "payer", ids, numbers)


async def _add_merchants(db: Database, numbers: range) -> None:
    ids = [merchant_id(n) for n in numbers]
    await db.value(
        """
        WITH account AS (
            INSERT INTO accounts (id, kind, name, display_name, country, currency, time_zone,
                active, registered_at)
            SELECT id, 'merchant', 'Mama Njeri', 'Mama Njeri', 'KE', 'KES', 'Africa/Nairobi',
                true, now()
            FROM unnest($1::text[]) id RETURNING id
        ), merchant AS (
            INSERT INTO merchants (id, msisdn, fee_basis_points, fee_fixed)
            SELECT id, '+254722' || (100000 + row_number() OVER ()),
                CASE WHEN id = $2 THEN $3 ELSE 0 END, 0
            FROM account
        )
        INSERT INTO ledger_accounts SELECT id, 'merchant', id, 'KES' FROM account
        """,
        ids,
        merchant_id(0),
        FEE_BASIS_POINTS,
    )
    await _add_credentials(db, "merchant", ids, numbers)


async def _add_history(db: Database, days_ago: int, payers: list[int], payees: list[int]) -> None:
    await _date_postings(db, days_ago)
    await db.value(
        """
        WITH paid AS (
            INSERT INTO requests (kind, payer_id, msisdn, payee_id, amount, fee, currency,
                status, channel, receipt, created_at, expires_at, settled_at)
            SELECT 'request', payer, msisdn, payee, $4::bigint,
                CASE WHEN payee = $5 THEN $6 ELSE 0 END, 'KES',
                'paid', 'app', new_receipt(), day, day + interval '1 day', day
            FROM unnest($1::text[], $2::text[], $3::text[]) AS r (payer, msisdn, payee),
                (SELECT now() - make_interval(days => $7)) AS d (day)
            RETURNING *
        )
        SELECT post(ARRAY(
            SELECT ('payment', id, account, change, NULL)::leg FROM paid, LATERAL (VALUES
                (payer_id, -amount), (payee_id, amount - fee), ('fees:operator:KES', fee)
            ) AS side (account, change)))
        """,
        *_terms(payers, payees),
        days_ago,
    )


def _terms(payers: list[int], payees: list[int]) -> tuple[object, ...]:
    return (
        [payer_id(n) for n in payers],
        [msisdn(n) for n in payers],
        [merchant_id(n) for n in payees],
        AMOUNT,
        merchant_id(BUSY),
        AMOUNT * FEE_BASIS_POINTS // 10_000,
    )


async def add_pending(db: Database, payers: list[int], payees: list[int]) -> list[str]:
    rows = await db.rows(
        """
        INSERT INTO requests (kind, payer_id, msisdn, payee_id, amount, fee, currency, expires_at)
        SELECT 'request', payer, msisdn, payee, $4::bigint, CASE WHEN payee = $5 THEN $6 ELSE 0 END,
            'KES', now() + interval '1 day'
        FROM unnest($1::text[], $2::text[], $3::text[]) AS r (payer, msisdn, payee) RETURNING id
        """,
        *_terms(payers, payees),
    )
    return [row["id"] for row in rows]
