"""Wallet payments while a provider hangs."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from time import perf_counter

from benchmarks import books
from benchmarks.measuring import Contenders, Round, WrongAnswer
from benchmarks.rows import Row
from benchmarks.site import Site
from benchmarks.wire import bearer, connected

HANGING_CALLS = 200
_HANG_S = 5
# A steady arrival rate, so that both sides carry the same load.
_PAYMENTS_PER_S = 300
_SECONDS = 4
_IN_FLIGHT = re.compile(rb'provider_calls_in_flight{provider="mpesa"} (\d+)')


async def _until(site: Site, query: str) -> None:
    async with asyncio.timeout(120):
        while not await site.db.value(query):
            await asyncio.sleep(0.05)


async def _wallet_payments(site: Site, *, hanging: int) -> Round:
    items = await site.pending(_PAYMENTS_PER_S * _SECONDS, one_merchant=False)
    latencies: list[float] = []
    async with connected(site.port, 500) as wire:

        async def ask_stranger(number: int) -> None:
            headers = (
                f"{bearer(books.token('merchant', 1))}Idempotency-Key: {secrets.token_hex()}\r\n"
            )
            body = f'{{"msisdn": "+2547201{number:05}", "amount": "150", "currency": "KES"}}'
            await wire.call("POST", "/v1/payment-requests", headers, body, b'"processing"')

        async def pay(payer: int, request_id: str) -> None:
            began = perf_counter()
            path, headers = (
                f"/v1/payer/requests/{request_id}/pay",
                bearer(books.token("payer", payer)),
            )
            await wire.call("POST", path, headers, f'{{"pin": "{books.PIN}"}}', b'"outcome":"paid"')
            latencies.append(perf_counter() - began)

        await asyncio.gather(*map(ask_stranger, site.pick.sample(range(100_000), hanging)))
        await asyncio.sleep(0.5)
        started, calls = perf_counter(), []
        for n, item in enumerate(items):
            await asyncio.sleep(started + n / _PAYMENTS_PER_S - perf_counter())
            calls.append(asyncio.create_task(pay(*item)))
            if n == len(items) // 2:
                metrics = await wire.call("GET", "/metrics", "", "", b"dialpay")
        await asyncio.gather(*calls)
    in_flight = _IN_FLIGHT.search(metrics)
    if hanging and not (in_flight and int(in_flight[1]) >= hanging):
        raise WrongAnswer(f"{hanging} provider calls were not in flight")
    measured = Round(perf_counter() - started, latencies)
    await _until(
        site,
        "SELECT NOT EXISTS (SELECT FROM requests WHERE status = 'processing')"
        " AND NOT EXISTS (SELECT FROM outbox) AND NOT EXISTS (SELECT FROM deliveries)",
    )
    return measured


@asynccontextmanager
async def _slow_mpesa(site: Site) -> AsyncIterator[Contenders]:
    payments = partial(_wallet_payments, site)
    # By default a provider gets 64 calls at once, which would be an easier test.
    async with site.gateway(settlement={"concurrency": HANGING_CALLS}):
        site.world.services["mpesa"].faults.set(slow_s=_HANG_S)
        yield {
            f"{HANGING_CALLS} provider calls hang": partial(payments, hanging=HANGING_CALLS),
            "No provider calls": partial(payments, hanging=0),
        }


HANGING_PROVIDER = Row(
    f"Wallet payments at {_PAYMENTS_PER_S} a second, with the workers on",
    _slow_mpesa,
    1 / 1.5,
    percentile=0.99,
)
