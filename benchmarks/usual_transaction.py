"""The baseline: the same schema and writes, as one multi-statement transaction per payment."""

import hmac
from hashlib import sha256

import asyncpg

from benchmarks.measuring import WrongAnswer
from payments import pins
from payments.core import Core

_DAILY_LIMIT = 500_000_00


async def pay(
    core: Core, pool: "asyncpg.Pool[asyncpg.Record]", payer_id: str, request_id: str, pin: str
) -> None:
    async with pool.acquire() as connection, connection.transaction():
        request = await connection.fetchrow(
            "UPDATE requests r SET status = 'paid', channel = 'app', receipt = new_receipt(),"
            " settled_at = now() FROM accounts payee WHERE r.id = $1 AND r.payer_id = $2"
            " AND r.status = 'pending' AND r.expires_at > now() AND payee.id = r.payee_id"
            " AND payee.active"
            " RETURNING r.payee_id, r.amount, r.fee, r.receipt, payee.display_name",
            request_id,
            payer_id,
        )
        if request is None:
            raise WrongAnswer("not payable")
        payee_id, amount, fee, *_ = request
        payer = await connection.fetchrow(
            "UPDATE accounts SET spent_on = (now() AT TIME ZONE time_zone)::date, spent = $2 +"
            " CASE WHEN spent_on = (now() AT TIME ZONE time_zone)::date THEN spent ELSE 0 END"
            " WHERE id = $1 AND active AND (pin_locked_until > now()) IS NOT TRUE"
            " RETURNING spent, pin_salt, pin_hash",
            payer_id,
            amount,
        )
        mac = pins.proof(core, payer_id, pin)[1:]
        if (
            payer is None
            or payer["spent"] > _DAILY_LIMIT
            or not hmac.compare_digest(sha256(payer["pin_salt"] + mac).digest(), payer["pin_hash"])
        ):
            raise WrongAnswer("refused")
        await connection.execute(
            "INSERT INTO outbox (topic, subject_id) VALUES ('request.paid', $1)", request_id
        )
        # The contended rows are locked last, and written with one statement.
        legs = {payer_id: -amount, payee_id: amount - fee}
        if fee:
            legs["fees:operator:KES"] = fee
        balances = await connection.fetch(
            "SELECT id, balance FROM ledger_accounts WHERE id = ANY ($1)"
            " ORDER BY id FOR NO KEY UPDATE",
            list(legs),
        )
        await connection.execute(
            "WITH posting AS (INSERT INTO postings (id, kind, subject_id)"
            "  VALUES (nextval('posting_ids'), 'payment', $1) RETURNING id)"
            " INSERT INTO entries (account_id, posting_id, amount, balance_after)"
            " SELECT account, posting.id, amount, after FROM posting,"
            "  unnest($2::text[], $3::bigint[], $4::bigint[]) AS leg (account, amount, after)",
            request_id,
            [account for account, _ in balances],
            [legs[account] for account, _ in balances],
            [balance + legs[account] for account, balance in balances],
        )


async def open_pool(url: str, size: int) -> "asyncpg.Pool[asyncpg.Record]":
    async def keep_session(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
        """Spares the baseline the pool's reset, as Dialpay spares itself."""

    return await asyncpg.create_pool(url, min_size=size, max_size=size, reset=keep_session)
