"""Wallet confirmations, in the core and through the payer API."""

from collections.abc import Awaitable, Callable
from functools import partial

from benchmarks import books, usual_transaction
from benchmarks.measuring import Round, WrongAnswer, compare, drive, judge
from benchmarks.site import Site
from benchmarks.wire import bearer, connected
from payments import paying

CALLERS = 256
_POOL_SIZES = (2, 4, 8, 16, 32)
_FAST_ROUND = 20_000
_SLOW_ROUND = 3_000
_LONE_ROUND = 500
_BASELINE = "One transaction per payment"


async def in_core(site: Site, count: int, callers: int, *, one_merchant: bool) -> Round:
    async def pay(item: tuple[int, str]) -> None:
        outcome = await paying.pay(
            site.core, books.payer_id(item[0]), item[1], "app", pin=books.PIN
        )
        if outcome.verdict != "paid":
            raise WrongAnswer(outcome)

    return await drive(pay, await site.pending(count, one_merchant=one_merchant), callers)


async def by_baseline(
    site: Site, count: int, callers: int, pool_size: int, *, one_merchant: bool
) -> Round:
    pool = await usual_transaction.open_pool(site.servers.database_url(), pool_size)

    async def pay(item: tuple[int, str]) -> None:
        await usual_transaction.pay(site.core, pool, books.payer_id(item[0]), item[1], books.PIN)

    try:
        warm_up = pool_size * 10
        items = await site.pending(warm_up + count, one_merchant=one_merchant)
        await drive(pay, items[:warm_up], pool_size)
        return await drive(pay, items[warm_up:], callers)
    finally:
        await pool.close()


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


async def _best_baseline(
    site: Site, *, one_merchant: bool
) -> tuple[str, Callable[[], Awaitable[Round]]]:
    baseline = partial(by_baseline, site, one_merchant=one_merchant)
    rates = {size: (await baseline(1_500, CALLERS, size)).per_second for size in _POOL_SIZES}
    best = max(rates, key=rates.__getitem__)
    return f"{_BASELINE}, pool of {best}", partial(baseline, _SLOW_ROUND, CALLERS, best)


async def spread(site: Site, rounds: int) -> float:
    name, baseline = await _best_baseline(site, one_merchant=False)
    product = partial(in_core, site, _FAST_ROUND, CALLERS, one_merchant=False)
    ours, theirs = await compare(
        "Confirmations in the core, many merchants", {"Dialpay": product, name: baseline}, rounds
    )
    judge("Ratio", ours.per_second / theirs.per_second, 5)
    return ours.per_second


async def one_merchant(site: Site, rounds: int) -> float:
    name, baseline = await _best_baseline(site, one_merchant=True)
    product = partial(in_core, site, _FAST_ROUND, CALLERS, one_merchant=True)
    ours, theirs = await compare(
        "Confirmations in the core, one merchant with a fee",
        {"Dialpay": product, name: baseline},
        rounds,
    )
    judge("Ratio", ours.per_second / theirs.per_second, 8)
    return ours.per_second


async def lone(site: Site, rounds: int) -> float:
    contenders = {
        "Dialpay": partial(in_core, site, _LONE_ROUND, 1, one_merchant=False),
        _BASELINE: partial(by_baseline, site, _LONE_ROUND, 1, 1, one_merchant=False),
    }
    ours, theirs = await compare("One confirmation on an idle system", dict(contenders), rounds)
    judge("Latency ratio", ours.percentile_ms(0.5) / theirs.percentile_ms(0.5), 1, at_most=True)
    return ours.per_second


async def api(site: Site, rounds: int) -> float:
    name, baseline = await _best_baseline(site, one_merchant=True)
    # The baseline leaves its outbox rows unsent, so the gateway's workers are off too.
    async with site.gateway("--no-workers"):
        product = partial(over_http, site, _FAST_ROUND // 2, CALLERS)
        ours, theirs = await compare(
            "Confirmations through the payer API, one merchant",
            {"Dialpay over HTTP": product, f"{name}, no HTTP": baseline},
            rounds,
        )
    judge("Ratio", ours.per_second / theirs.per_second, 2)
    return ours.per_second
