"""The command line, with the time that Python takes to start."""

import asyncio
import secrets
import sys
from pathlib import Path

from benchmarks import books
from benchmarks.measuring import WrongAnswer
from benchmarks.site import Site
from benchmarks.wide.stopwatch import Stopwatch, expect

FILE_ROWS = (5_000, 50_000)
_QUICK = {
    "migrate": "",
    "providers": "mpesa",
    "queue list": "in the queue",
    "merchant list": "Mama Njeri",
    "books balances": "mpesa",
    "books owed": "Mama Njeri",
}


async def _run(site: Site, watch: Stopwatch, name: str, expected: str, *words: str | Path) -> None:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "gateway.cli", *words, "--config", site.config),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    async with watch.with_memory(f"dialpay {name}", process.pid):
        output = (await process.communicate())[0].decode()
    if process.returncode:
        raise WrongAnswer(f"{name}: {output[-1500:]}")
    expect(name, expected, output)


async def _import_members(site: Site, watch: Stopwatch, rows: int) -> None:
    last = await site.db.value(
        "SELECT max(msisdn) FROM accounts WHERE msisdn BETWEEN '+254740' AND '+254744'"
    )
    first = int(last or 254_740_000_000) + 1
    file = site.directory / "members.csv"
    lines = (f"+{n},Baraka Otieno,M{n},250.00\n" for n in range(first, first + rows))
    file.write_text("Phone,Name,Member number,Opening balance\n" + "".join(lines))
    for flags in ((), ("--apply",)):
        name = " ".join(("members import", *flags))
        await _run(site, watch, f"{name}, {rows:,} rows", f"{rows} new", *name.split(), file)


async def _reconcile(site: Site, watch: Stopwatch, rows: int) -> None:
    """A statement of payments that were all collected a moment ago."""
    lines = await site.db.rows(
        """
        WITH paid AS (
            INSERT INTO requests (kind, msisdn, payee_id, amount, fee, currency, status, provider,
                attempt_id, receipt, expires_at, settled_at)
            SELECT 'link', '+254750000001', $2, 15000, 0, 'KES', 'paid', 'mpesa', new_id('att'),
                new_receipt(), now(), now() FROM generate_series(1, $1) RETURNING *
        ), attempt AS (
            INSERT INTO attempts (id, request_id, provider, amount, currency, msisdn, status,
                receipt, due_at, finished_at)
            SELECT attempt_id, id, provider, amount, currency, msisdn, 'succeeded', $3 || receipt,
                NULL, now() FROM paid RETURNING *
        ), posted AS (
            SELECT post(ARRAY(SELECT ('payment', id, account, change, NULL)::leg FROM paid,
                LATERAL (VALUES ($2, amount), ($4, -amount)) AS side (account, change)))
        )
        SELECT concat_ws(',', receipt, to_char(finished_at, 'YYYY-MM-DD HH24:MI:SS'), '150.00')
        FROM attempt, posted
        """,
        *(rows, books.merchant_id(2), secrets.token_hex(1).upper()),
        await site.db.value("SELECT ledger_account('clearing', 'mpesa', 'KES')"),
    )
    file = site.directory / "statement.csv"
    file.write_text("Receipt No.,Completion Time,Paid In\n" + "\n".join(row[0] for row in lines))
    words = ("reconcile", "mpesa", "--time-zone", "UTC", "--currency", "KES", "--file")
    await _run(site, watch, f"reconcile, {rows:,} lines", "mpesa: 0 in the queue", *words, file)


async def everything(site: Site, watch: Stopwatch) -> None:
    for name, expected in _QUICK.items():
        await _run(site, watch, name, expected, *name.split())
    await _run(site, watch, "verify", "sound", "verify")
    for rows in FILE_ROWS:
        await _import_members(site, watch, rows)
        await _reconcile(site, watch, rows)
