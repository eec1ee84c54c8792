"""Three times the load that one gateway can carry, and what becomes of the excess."""

import asyncio
import resource
import secrets
from collections import defaultdict
from time import perf_counter

import psutil

from benchmarks import books
from benchmarks.hops import FORM, hop_form, ussd_path
from benchmarks.measuring import Round, WrongAnswer, drive, judge
from benchmarks.site import Site
from benchmarks.wire import Wire, bearer, connected

_TIMES_CAPACITY = 3
_SECONDS = 20
_CALM_ROUND = 1_500
_MOST_CALM_ROUNDS = 3
_CALLERS = 64
_PAID, _CREATED = "Dialogue paid", "Request created"
_CUT_SHORT = "Dialogue under way cut short"


class _Crowd:
    """Each arrival is a merchant's new request, and a payer who dials to pay an older one."""

    def __init__(self, site: Site, wire: Wire) -> None:
        self._site = site
        self._wire = wire
        # The slowest answer of each call or dialogue, by how it ended.
        self.endings: defaultdict[str, list[float]] = defaultdict(list)

    async def arrive(self, payer: int) -> None:
        await asyncio.gather(self._create(payer), self._dial(payer))

    async def _create(self, payer: int) -> None:
        merchant = books.token("merchant", 1 + payer % 1000)
        headers = f"{bearer(merchant)}Idempotency-Key: {secrets.token_hex()}\r\n"
        number = books.msisdn(self._site.size.payers - 1 - payer % 1000)
        body = f'{{"msisdn": "{number}", "amount": "1", "currency": "KES", "expires_in": 60}}'
        started = perf_counter()
        head, answer = await self._wire.exchange("POST", "/v1/payment-requests", headers, body)
        shed = head[9:12] == b"503" and b"Retry-After" in head and b"retryable" in answer
        if head[9:12] != b"201" and not shed:
            raise WrongAnswer(head, answer)
        self.endings["503 with Retry-After" if shed else _CREATED].append(perf_counter() - started)

    async def _dial(self, payer: int) -> None:
        form, slowest = hop_form(secrets.token_hex(), books.msisdn(payer), "*384*1#"), 0.0
        for text in ("", "1", f"1*{books.PIN}"):
            started = perf_counter()
            screen = await self._wire.call("POST", ussd_path(self._site), FORM, form + text, b" ")
            slowest = max(slowest, perf_counter() - started)
            if screen.startswith(b"END"):
                break
        ending = _PAID if screen.startswith(b"END Paid") else _CUT_SHORT if text else "Busy screen"
        self.endings[ending].append(slowest)


async def _payers_with_a_request(site: Site, taken: list[int], count: int) -> list[int]:
    payers = [taken.pop() for _ in range(count)]
    await books.add_pending(site.db, payers, [1] * count)
    return payers


async def _calm_rate(site: Site, unused: list[int]) -> float:
    """From the first round in which nobody is turned away."""
    for _ in range(_MOST_CALM_ROUNDS):
        payers = await _payers_with_a_request(site, unused, _CALM_ROUND)
        async with connected(site.port, 2 * _CALLERS) as wire:
            crowd = _Crowd(site, wire)
            measured = await drive(crowd.arrive, payers, _CALLERS)
        if crowd.endings.keys() == {_PAID, _CREATED}:
            return measured.per_second
    raise WrongAnswer(f"without overload: {list(crowd.endings)}")


async def overload(site: Site) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
    unused = site.pick.sample(range(site.size.payers - 1000), 90_000)
    async with site.gateway() as gateway:
        await _calm_rate(site, unused)
        capacity = await _calm_rate(site, unused)
        rate = _TIMES_CAPACITY * capacity
        payers = await _payers_with_a_request(site, unused, int(rate * _SECONDS))
        process, most_bytes = psutil.Process(gateway.pid), 0
        async with connected(site.port, 0) as wire, asyncio.TaskGroup() as arrivals:
            crowd, started = _Crowd(site, wire), perf_counter()
            for n, payer in enumerate(payers):
                if (early_s := started + n / rate - perf_counter()) > 0:
                    await asyncio.sleep(early_s)
                    most_bytes = max(most_bytes, process.memory_info().rss)
                arrivals.create_task(crowd.arrive(payer))
            offered = len(payers) / (perf_counter() - started)
        afterwards = await _calm_rate(site, unused)
    print(f"\n## Overload: {offered:,.0f} arrivals a second against a capacity of {capacity:,.0f}")
    print("\n| Ending | count | p50 ms | p99 ms |\n|---|--:|--:|--:|")
    for ending, seconds in sorted(crowd.endings.items()):
        spread = Round(_SECONDS, seconds).percentile_ms
        print(f"| {ending} | {len(seconds):,} | {spread(0.5):,.0f} | {spread(0.99):,.0f} |")
    cut_short = len(crowd.endings[_CUT_SHORT])
    judge(
        "Share cut short", cut_short / (cut_short + len(crowd.endings[_PAID])), 0.01, at_most=True
    )
    judge("Most MB in the gateway", most_bytes / 2**20, 150, at_most=True)
    judge("Rate afterwards, against before", afterwards / capacity, 0.8)
