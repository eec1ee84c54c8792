"""Work that no caller waits for: idling, fan-out, the scheduler, expiry and bulk uploads."""

import asyncio
import json
import secrets
from collections.abc import Callable

from benchmarks import books
from benchmarks.site import Site
from benchmarks.wide.caller import Caller
from benchmarks.wide.commands import FILE_ROWS
from benchmarks.wide.stopwatch import Stopwatch, expect

_IDLE_S = 10
_BATCH = 2_000
_PATIENCE_S = 300
_BUFFERS = "SELECT blks_hit + blks_read FROM pg_stat_database WHERE datname = current_database()"


async def forget_messages(site: Site) -> None:
    await site.db.pool.execute("DELETE FROM outbox; DELETE FROM deliveries")


async def until(site: Site, condition: str, *args: object) -> None:
    async with asyncio.timeout(_PATIENCE_S):
        while not await site.db.value(f"SELECT {condition}", *args):
            await asyncio.sleep(0.05)


async def idle(site: Site, watch: Stopwatch) -> None:
    """A connection reports what it has read at the latest when it closes."""
    await site.db.value("SELECT pg_stat_force_next_flush()")
    before = await site.db.value(_BUFFERS)
    async with site.gateway():
        await asyncio.sleep(_IDLE_S)
    await asyncio.sleep(0.5)
    read = await site.db.value(_BUFFERS) - before
    watch.figures[f"Starting and idling for {_IDLE_S} s, thousands of buffers"] = read / 1000


async def batches(site: Site, watch: Stopwatch, fresh: Callable[[int], list[int]]) -> None:
    made = await books.add_pending(site.db, fresh(_BATCH), [books.BUSY] * _BATCH)
    async with watch.once(f"Fan-out of {_BATCH:,} new requests"):
        await site.db.value("SELECT announce('request.created', unnest($1::text[]))", made)
        await until(site, "NOT EXISTS (SELECT FROM outbox)")
    await forget_messages(site)
    async with watch.once(f"Expiry of {_BATCH:,} requests"):
        await site.db.value("UPDATE requests SET expires_at = now() WHERE id = ANY ($1)", made)
        await until(site, "bool_and(status = 'expired') FROM requests WHERE id = ANY ($1)", made)
    await forget_messages(site)
    due = await _schedules_due(site, fresh(_BATCH))
    async with watch.once(f"The scheduler, {_BATCH:,} wallet charges"):
        await until(
            site,
            f"count(*) = {_BATCH} FROM requests WHERE origin_id = ANY ($1) AND status = 'paid'",
            due,
        )
    await forget_messages(site)


async def _schedules_due(site: Site, payers: list[int]) -> list[str]:
    rows = await site.db.rows(
        """
        WITH consent AS (
            INSERT INTO consents (schedule_id, from_number, amount, method, source, channel,
                under_pin)
            SELECT new_id('sch'), 1, 15000, 'wallet', 'wallet', 'app', true FROM unnest($1::text[])
            RETURNING id, schedule_id
        )
        INSERT INTO schedules (id, payee_id, payer_id, msisdn, amount, currency, frequency,
            time_zone, starts_on, count, status, consent_id, under_pin, next_at, noticed, wake_at)
        SELECT schedule_id, $3, $1[n], ($2::text[])[n], 15000, 'KES', 'monthly', 'UTC',
            current_date, 1, 'active', id, true, now(), true, now()
        FROM (SELECT *, row_number() OVER () AS n FROM consent) AS numbered RETURNING id
        """,
        [books.payer_id(n) for n in payers],
        [books.msisdn(n) for n in payers],
        books.merchant_id(books.BUSY),
    )
    return [row["id"] for row in rows]


async def bulk(caller: Caller, site: Site, pid: int) -> None:
    watch, one = caller.watch, "/v1/bulk-uploads/{upload}"
    has_status = "status = $2 FROM bulk_uploads WHERE id = $1"
    for rows in FILE_ROWS:
        term = secrets.token_hex(4)
        payers = site.pick.sample(range(1, site.size.payers), rows)
        lines = (f"{books.msisdn(n)},150.00,Amina Wekesa,{term}-{n}\n" for n in payers)
        file = ("Phone,Amount,Name,Reference\n" + "".join(lines)).encode()
        async with watch.with_memory(f"Bulk upload, {rows:,} rows", pid):
            answer = await caller.call("busy", "POST /v1/bulk-uploads", '"faulty":0', data=file)
        upload = caller.known["upload"] = json.loads(answer)["id"]
        async with watch.once(f"Bulk name checks, {rows:,} rows"):
            await until(site, has_status, upload, "ready")
        if rows == FILE_ROWS[0]:
            async with watch.once(f"Bulk sending with no pacing, {rows:,} rows"):
                await caller.call("busy", f"POST {one}/send", json={})
                await until(site, has_status, upload, "sent")
            await forget_messages(site)
            async with watch.once(f"Bulk cancelling, {rows:,} rows"):
                await caller.call("busy", f"POST {one}/cancel")
                await until(site, has_status, upload, "cancelled")
            await forget_messages(site)
        async with watch.with_memory(f"Bulk results, {rows:,} rows", pid):
            results = await caller.call("busy", f"GET {one}/results.csv")
        expect("results.csv", f"{rows} rows", f"{results.count(term)} rows")
    await caller.read("busy", one, '"ready"')
    await caller.read("busy", f"{one}/rows", term)
    await caller.read("busy owner", "/merchant/bulk/{upload}", term)
    await caller.call("busy owner", "GET /merchant/bulk/{upload}/results.csv", term)
