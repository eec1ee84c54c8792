"""No list and no idle worker reads more rows because the history is longer."""

from dataclasses import replace

from benchmarks import books
from benchmarks.wide import surroundings
from payments import (
    audit,
    events,
    guests,
    housekeeping,
    ledger,
    links,
    merchants,
    paying,
    requests,
    search,
    takings,
    webhooks,
)
from payments.bulk import checking
from payments.bulk import records as uploads
from payments.database import Database
from payments.schedules import records as schedules
from payments.settlement import books as settlement_books
from payments.settlement import cases, deadlines, disbursements, health

PAGE = 5
# A page, and a few rows looked up for each of its lines. The least of the histories is 500 rows.
MOST_ROWS = 150
BUSY, SMALL = books.merchant_id(books.BUSY), books.merchant_id(books.SMALL)
OLD = books.payer_id(books.OLD)
ROWS_READ = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relnamespace = 'public'::regnamespace
"""


def merchants_reads(who):
    payee = schedules.Party("payee", who)
    return {
        "requests": lambda core: requests.of_payee(core, who, PAGE),
        "by reference": lambda core: requests.of_payee(core, who, PAGE, reference="INV-77"),
        "entries": lambda core: ledger.entries(core, who, PAGE),
        "links": lambda core: links.of_payee(core, who, PAGE),
        "payouts": lambda core: disbursements.of_account(core, who, "payout", PAGE),
        "schedules": lambda core: schedules.of(core, payee, PAGE),
        "live schedules": lambda core: schedules.of(core, payee, PAGE, live=True),
        "uploads": lambda core: uploads.of(core, who, PAGE),
        "events": lambda core: events.after(core, who, PAGE, None),
        "audit": lambda core: audit.latest(core.db, PAGE, about=who),
    }


async def takings_of_small(core):
    return await takings.today(core, await merchants.get(core, SMALL))


READS = {
    **{f"{name} of busy": read for name, read in merchants_reads(BUSY).items()},
    **{f"{name} of small": read for name, read in merchants_reads(SMALL).items()},
    "takings": takings_of_small,
    "webhook log": lambda core: webhooks.log(core, SMALL, f"hook_{SMALL}", PAGE),
    "waiting": lambda core: requests.waiting_for(core, OLD, PAGE),
    "paid": lambda core: requests.paid_by(core, OLD, PAGE),
    "lately settled": lambda core: requests.lately_settled(core, OLD, 1800),
    "old wallet's entries": lambda core: ledger.entries(core, OLD, PAGE),
    "guest's history": lambda core: guests.history(core, OLD, PAGE),
    "search by number": lambda core: search.payments(core, books.msisdn(books.OLD), None, PAGE),
    "search by reference": lambda core: search.payments(core, "INV-77", None, PAGE),
    "unapproved merchants": lambda core: search.merchants_named(core, "", "pending", PAGE),
    "expiry": paying.expire_due,
    "housekeeping": housekeeping.prune,
    "deadlines": deadlines.enforce,
    "returns": cases.return_separate_charges,
    "debts": settlement_books.recover_debts,
    "health": health.of_providers,
    "bulk names": checking.check_names,
}


async def greedy(core, db, plans):
    """The reads that take too many rows."""
    found = {}
    async with db.transaction() as tx:
        await tx.value(f"SET LOCAL plan_cache_mode = force_{plans}_plan")
        await tx.value("SET LOCAL idle_in_transaction_session_timeout = 0")
        for name, read in READS.items():
            before = await tx.value(ROWS_READ)
            await read(replace(core, db=tx))
            if (rows := await tx.value(ROWS_READ) - before) > MOST_ROWS:
                found[name] = int(rows)
    return found


async def test_reads_do_not_grow_with_the_history(start):
    core = (await start(works=False)).core
    # One connection, so that its cached plans are the ones used again.
    db = await Database.connect(core.settings.session_database_url, 1)
    await books.fill(core, db, books.Size(payers=600, merchants=200, past_payments=500))
    await db.value(
        "INSERT INTO webhook_endpoints (id, merchant_id, url, secret) VALUES ($1, $2, '', '')",
        *(f"hook_{SMALL}", SMALL),
    )
    found = {"small tables": await greedy(core, db, "generic")}
    await surroundings.add(db, books.Size(payers=600, merchants=200, past_payments=10_000))
    found["plans cached while small"] = await greedy(core, db, "generic")
    await db.pool.execute("ANALYZE")
    found |= {plans: await greedy(core, db, plans) for plans in ("generic", "custom")}
    await db.close()
    assert not any(found.values()), str(found)
