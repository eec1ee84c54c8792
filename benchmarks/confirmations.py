"""Wallet confirmations, in the core and through the payer API."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from benchmarks import books, usual_transaction
from benchmarks.measuring import Contenders, Round, WrongAnswer, drive
from benchmarks.rows import Row
from benchmarks.site import Site
from benchmarks.wire import bearer, connected
from payments import paying

CALLERS = 256
_POOL_SIZES = (2, 4, 8, 16, 32)
_FAST_ROUND = 20_000
_SLOW_ROUND = 3_000
_LONE_ROUND = 300
_BASELINE = "One transaction per payment"


async def in_core(site: Site, count: int, callers: int, *, one_merchant: bool) -> Round:
    async def pay(item: tuple[int, str]) -> None:
        outcome = await paying.pay(
            site.core, books.payer_id(item[0]), item[1], "app", pin=books.PIN
        )
        if outcome.verdict != "paid":
            raise WrongAnswer(outcome)

    return await drive(pay, await site.pending(count, one_merchant=one_merchant), callers)


@asynccontextmanager
async def _baseline(
    site: Site, count: int, callers: int, pool_size: int, *, one_merchant: bool
) -> AsyncIterator[Callable[[], Awaitable[Round]]]:
    """Its connections stay open and warm between rounds, as Dialpay's do."""

    async def pay(item: tuple[int, str]) -> None:
        await usual_transaction.pay(site.core, pool, books.payer_id(item[0]), item[1], books.PIN)

    async def one_round(count: int = count) -> Round:
        return await drive(pay, await site.pending(count, one_merchant=one_merchant), callers)

    async with await usual_transaction.open_pool(site.servers.database_url(), pool_size) as pool:
        await one_round(pool_size * 20)
        yield one_round


async def over_http(site: Site, count: int, callers: int) -> Round:
    body = f'{{"pin": "{books.PIN}"}}'
    items = await site.pending(count, one_merchant=True)
    async with connected(site.port, callers) as wire:

        async def pay(item: tuple[int, str]) -> None:
            path, headers = (
                f"/v1/payer/requests/{item[1]}/pay",
                bearer(books.token("payer", item[0])),
            )
            await wire.call("POST", path, headers, body, b'"outcome":"paid"')

        return await drive(pay, items, callers)


@asynccontextmanager
async def _best_baseline(site: Site, *, one_merchant: bool) -> AsyncIterator[Contenders]:
    rates = {}
    for size in _POOL_SIZES:
        async with _baseline(site, _SLOW_ROUND, CALLERS, size, one_merchant=one_merchant) as trial:
            rates[size] = (await trial()).per_second
    best = max(rates, key=rates.__getitem__)
    async with _baseline(site, _SLOW_ROUND, CALLERS, best, one_merchant=one_merchant) as baseline:
        yield {f"{_BASELINE}, pool of {best}": baseline}


@asynccontextmanager
async def _crowd(site: Site, *, one_merchant: bool) -> AsyncIterator[Contenders]:
    async with _best_baseline(site, one_merchant=one_merchant) as baseline:
        product = partial(in_core, site, _FAST_ROUND, CALLERS, one_merchant=one_merchant)
        yield {"Dialpay": product, **baseline}


@asynccontextmanager
async def _alone(site: Site) -> AsyncIterator[Contenders]:
    async with _baseline(site, _LONE_ROUND, 1, 1, one_merchant=False) as baseline:
        product = partial(in_core, site, _LONE_ROUND, 1, one_merchant=False)
        yield {"Dialpay": product, _BASELINE: baseline}


@asynccontextmanager
async def _through_api(site: Site) -> AsyncIterator[Contenders]:
    # The baseline leaves its outbox rows unsent, so the gateway's workers are off too.
    async with _best_baseline(site, one_merchant=True) as baseline, site.gateway("--no-workers"):
        yield {"Dialpay over HTTP": partial(over_http, site, _FAST_ROUND // 2, CALLERS), **baseline}


SPREAD = Row("Confirmations in the core, many merchants", partial(_crowd, one_merchant=False), 5)
ONE_MERCHANT = Row(
    "Confirmations in the core, one merchant with a fee", partial(_crowd, one_merchant=True), 8
)
LONE = Row("One confirmation on an idle system", _alone, 1, percentile=0.5, turns_per_round=3)
API = Row("Confirmations through the payer API, one merchant", _through_api, 2)
