"""A payment from its creation to its webhook, with the workers on and the outbox drained."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from time import perf_counter

import psutil
from aiohttp import web

from benchmarks import books
from benchmarks.hops import FORM, example_dialogue, hop_form, ussd_path
from benchmarks.measuring import Contenders, Round, WrongAnswer, drive, judge
from benchmarks.rows import Row
from benchmarks.site import Site
from benchmarks.wire import Wire, bearer, connected
from gateway.cli.redis import connect_redis
from payments import webhooks
from simulators.ports import reserved_port

_CALLERS = 64
_ROUND = 1_500
_READY_FOR_QUERY = b"Z\0\0\0\x05"
_MEGABYTE = 1024 * 1024


@dataclass
class _Counts:
    webhooks: int = 0
    round_trips: int = 0
    database_bytes: int = 0


@asynccontextmanager
async def _shop(site: Site, counts: _Counts) -> AsyncIterator[None]:
    async def receive(request: web.BaseRequest) -> web.Response:
        counts.webhooks += b"paid" in await request.read()
        return web.Response()

    port = reserved_port()
    runner = web.ServerRunner(web.Server(receive, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    await webhooks.add(site.core, books.merchant_id(0), f"http://127.0.0.1:{port}/", "bench", None)
    try:
        yield
    finally:
        await runner.cleanup()


async def _live(site: Site, wire: Wire, payer: int) -> None:
    msisdn, name = books.msisdn(payer), secrets.token_hex(16)
    headers = f"{bearer(books.token('merchant', 0))}Idempotency-Key: {name}\r\n"
    body = f'{{"msisdn": "{msisdn}", "amount": "150.00", "currency": "KES"}}'
    await wire.call("POST", "/v1/payment-requests", headers, body, b'"pending"')
    form, path = hop_form(name, msisdn, "*384*1#"), ussd_path(site)
    for text, expected in (("", b"150.00"), ("1", b"PIN"), (f"1*{books.PIN}", b"END Paid")):
        await wire.call("POST", path, FORM, form + text, expected)


async def _payments(site: Site, counts: _Counts, count: int) -> Round:
    """The clock stops when every message has gone. Latency is from create to the last screen."""
    expected = counts.webhooks + count
    async with connected(site.port, _CALLERS) as wire:
        started = perf_counter()
        payers = site.pick.sample(range(site.size.payers), count)
        latencies = (await drive(partial(_live, site, wire), payers, _CALLERS)).latencies_s
    async with asyncio.timeout(120):
        # What is due later is the SMS that an answered prompt makes needless.
        while counts.webhooks < expected or await site.db.value(
            "SELECT EXISTS (SELECT FROM outbox)"
            " OR EXISTS (SELECT FROM deliveries WHERE NOT prompts)"
        ):
            await asyncio.sleep(0.02)
    return Round(perf_counter() - started, latencies)


@asynccontextmanager
async def _counting_proxy(site: Site, counts: _Counts) -> AsyncIterator[str]:
    async def pipe(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, RuntimeError):
            while data := await source.read(1 << 16):
                counts.database_bytes += len(data)
                counts.round_trips += data.count(_READY_FOR_QUERY)
                sink.write(data)
        sink.close()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        server = await asyncio.open_unix_connection(sockets / ".s.PGSQL.5432")
        await asyncio.gather(pipe(reader, server[1]), pipe(server[0], writer))

    sockets = site.servers.socket_dir
    async with await asyncio.start_unix_server(relay, sockets / ".s.PGSQL.5433"):
        yield f"{site.servers.database_url()}&port=5433"


@asynccontextmanager
async def _working_gateway(site: Site) -> AsyncIterator[Contenders]:
    counts = _Counts()
    async with _shop(site, counts), site.gateway():
        yield {"Dialpay": partial(_payments, site, counts, _ROUND)}


LIFE = Row("A whole life: create, prompt, three hops, two receipts, webhook", _working_gateway)


async def traffic(site: Site) -> None:
    counts = _Counts()
    async with (
        _shop(site, counts),
        _counting_proxy(site, counts) as url,
        site.gateway(database_url=url),
    ):
        await _payments(site, counts, _ROUND // 3)
        counts.round_trips = counts.database_bytes = 0
        wal = await site.db.value("SELECT pg_current_wal_lsn()::text")
        await _payments(site, counts, _ROUND)
        trips, sent = counts.round_trips, counts.database_bytes
    logged = await site.db.value("SELECT pg_current_wal_lsn() - $1::text::pg_lsn", wal)
    print(
        f"\nPer payment, with {site.size.payers:,} payers: {trips / _ROUND:.1f} database round"
        f" trips, {sent / _ROUND:,.0f} bytes to and from it, {logged / _ROUND:,.0f} bytes of"
        " write-ahead log"
    )


async def memory(site: Site, seconds: float) -> None:
    """The gateway's resident memory through a soak of whole payments and example dialogues."""
    counts = _Counts()
    async with (
        _shop(site, counts),
        site.gateway() as gateway,
        connect_redis(site.core.settings) as redis,
    ):
        empty = (await redis.info("memory"))["used_memory"]
        async with connected(site.port, _CALLERS) as wire:
            unfinished = range(20_000)
            path = ussd_path(site)
            await drive(lambda _: example_dialogue(wire, path, [], hops=4), unfinished, _CALLERS)
        each = ((await redis.info("memory"))["used_memory"] - empty) / len(unfinished)
        if each <= 0:
            raise WrongAnswer("open dialogues took no memory")
        samples, started = [], perf_counter()
        while perf_counter() - started < seconds:
            await _payments(site, counts, _ROUND)
            samples.append(psutil.Process(gateway.pid).memory_info().rss / _MEGABYTE)
    fifths = ", ".join(f"{samples[len(samples) * n // 5 - 1]:.0f}" for n in range(1, 6))
    print(
        f"\n## Memory through {seconds:.0f} s and {counts.webhooks:,} payments\n"
        f"\nMB after each fifth: {fifths}"
    )
    judge("Most MB in the gateway", max(samples), 150, at_most=True)
    judge("Bytes of Redis for an open dialogue", each, 1024, at_most=True)
