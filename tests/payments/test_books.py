import asyncpg
import pytest

from payments import ledger
from payments.errors import Conflict

WALLET = "(SELECT id FROM ledger_accounts WHERE kind = 'wallet')"
PAYMENT = "(SELECT id FROM postings WHERE kind = 'payment')"

CORRUPTIONS = {
    "Every posting balances": f"UPDATE entries SET amount = amount - 1 WHERE account_id = {WALLET}",
    "belong to each other": f"DELETE FROM entries WHERE posting_id = {PAYMENT}",
    "equals its entries": "UPDATE ledger_accounts SET balance = balance + 1 WHERE kind = 'wallet'",
    "running balance": "UPDATE entries SET balance_after = 7",
    "is negative": "ALTER TABLE ledger_accounts DROP CONSTRAINT no_overdraft;"
    " UPDATE ledger_accounts SET balance = -1 WHERE kind = 'wallet'",
    "exactly one payment posting": "UPDATE requests SET status = 'paid'",
    "each unpaid one none": "UPDATE requests SET status = 'cancelled'",
    "has exactly one": "ALTER TABLE postings DROP CONSTRAINT posted_once; INSERT INTO postings"
    " SELECT 99, kind, subject_id FROM postings WHERE kind = 'payment'",
    "moved its request's amount": "UPDATE requests SET amount = amount + 1",
    "while its attempt is live": "UPDATE requests SET status = 'processing' WHERE receipt IS NULL",
}


@pytest.fixture
async def stack(start):
    stack = await start(works=False, audited=False)
    shop, amina = await stack.merchant(), await stack.customer("1000")
    await amina.pay(await shop.ask(amina.msisdn))
    await shop.ask(amina.msisdn)
    return stack


@pytest.mark.parametrize("invariant", CORRUPTIONS)
async def test_verify_finds_each_corruption(stack, invariant):
    assert await stack.breaches() == []
    await stack.db.pool.execute(
        f"BEGIN; SET LOCAL session_replication_role = replica; {CORRUPTIONS[invariant]}; COMMIT"
    )
    assert any(invariant in finding.invariant for finding in await stack.breaches())


async def test_the_command_exits_0_only_on_sound_books(stack, database_url):
    assert (await stack.cli("verify", "--database-url", database_url))[0] == 0
    await stack.db.value(CORRUPTIONS["each unpaid one none"])
    code, output = await stack.cli("verify")
    assert code == 1 and "is cancelled with 1" in output


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE entries SET amount = 1",
        "DELETE FROM postings",
        "TRUNCATE entries",
        "UPDATE ledger_accounts SET balance = 5",
        "DELETE FROM audit_log",
        f"SELECT post(ARRAY[('x', 'y', {WALLET}, 5, NULL)::leg])",
        f"SELECT post(ARRAY[('x', 'y', {WALLET}, -999999, NULL)::leg,"
        " ('x', 'y', 'fees:operator:KES', 999999, NULL)::leg])",
        f"SELECT post(ARRAY[('x', 'y', {WALLET}, 5, NULL)::leg,"
        " ('x', 'y', ledger_account('funding', 'operator', 'USD'), -5, NULL)::leg])",
        f"INSERT INTO entries VALUES ({WALLET}, 77, 5, 0), ('fees:operator:KES', 77, -5, 0)",
    ],
)
async def test_the_database_itself_refuses_bad_books(stack, statement):
    with pytest.raises((asyncpg.RaiseError, asyncpg.CheckViolationError)):
        await stack.db.value(statement)


async def test_a_deposit_slip_credits_once(stack):
    brian = await stack.customer(None)
    for _ in range(2):
        assert await ledger.credit_wallet(stack.core, brian.id, 500, "slip 1", "test") == 500
    with pytest.raises(Conflict):
        await ledger.credit_wallet(stack.core, brian.id, 600, "slip 1", "test")
