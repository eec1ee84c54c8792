import asyncio
import sys

import pytest

from payments.schedules import scheduler

# Five schedules a payer, spread so that batches meet on the same wallets. One in ten is by M-Pesa.
SCHEDULES = """
    SELECT open_schedule(
        jsonb_build_object('payee_id', $1::text, 'amount', 1000, 'currency', 'KES',
            'frequency', 'monthly'),
        msisdn, '{}', jsonb_build_object('payer_id', id, 'channel', 'app', 'under_pin', true,
            'method', CASE WHEN by_mpesa THEN 'mobile_money' ELSE 'wallet' END,
            'source', CASE WHEN by_mpesa THEN 'mpesa' ELSE 'wallet' END),
        '{"per_pair": 5, "proposal_days": 1}')
    FROM (SELECT *, msisdn LIKE '%0' AS by_mpesa FROM accounts WHERE kind = 'person') AS payer
"""


async def due_schedules(stack, count):
    shop = await stack.merchant()
    await stack.db.value(
        "INSERT INTO accounts (kind, msisdn, country, currency, time_zone, active, registered_at)"
        " SELECT 'person', '+' || 254711000000 + n, 'KE', 'KES', 'Africa/Nairobi', true, now()"
        " FROM generate_series(1, $1) n",
        count // 5,
    )
    await stack.db.value(
        "SELECT credit_wallet(ledger_account('wallet', id, 'KES'), 100000, 'opening', 'test')"
        " FROM accounts WHERE kind = 'person'"
    )
    for _ in range(5):
        await stack.db.value(SCHEDULES, shop.id)
    await stack.db.value("UPDATE schedules SET wake_at = now() - random() * interval '1 minute'")
    return shop


async def dying_scheduler(stack, seed):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.support.dying_scheduler", stack.config, str(seed)),
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        return int((await process.communicate())[0])
    finally:
        if process.returncode is None:
            process.kill()


@pytest.mark.parametrize(
    "count", [500, pytest.param(10_000, marks=[pytest.mark.long, pytest.mark.timeout(900)])]
)
async def test_three_schedulers_killed_at_random_charge_each_occurrence_once(start, count):
    stack = await start(works=False)
    shop = await due_schedules(stack, count)
    killed = await asyncio.gather(*(dying_scheduler(stack, seed) for seed in (1, 2, 3)))
    print(f"{sum(killed)} schedulers killed")
    assert sum(killed) > 0

    by_wallet, by_mpesa = count * 9 // 10, count // 10
    rows = await stack.db.rows(
        "SELECT status, count(*), count(DISTINCT origin_id) FROM requests GROUP BY 1 ORDER BY 1"
    )
    assert [tuple(row) for row in rows] == [
        ("paid", by_wallet, by_wallet),
        ("processing", by_mpesa, by_mpesa),
    ]
    assert await stack.db.value("SELECT count(*) FROM attempts") == by_mpesa
    assert await shop.balance() == f"{by_wallet * 10}.00"


async def test_a_scheduler_passes_over_the_batch_that_another_holds(start):
    stack = await start(works=False)
    await due_schedules(stack, 100)
    async with stack.db.transaction() as stalled:
        await stalled.rows("SELECT * FROM wake_schedules(70)")
        await scheduler.run_due(stack.core)
        assert await stack.db.value("SELECT count(*) FROM requests") == 30
    await scheduler.run_due(stack.core)
    await scheduler.run_due(stack.core)
    assert await stack.db.value("SELECT count(*) FROM requests") == 100
