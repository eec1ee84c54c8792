"""Every other route, page, dialogue, worker and command, one call at a time."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from itertools import islice

from aiohttp import ClientSession, DummyCookieJar

from benchmarks import books
from benchmarks.site import Site
from benchmarks.wide import commands, dialogues, reads, surroundings, workers, writes
from benchmarks.wide.caller import Caller, identities, shape
from benchmarks.wide.stopwatch import RUNS, Stopwatch
from gateway.cli.process import run_process
from simulators.server import loopback_socket


def _untouched_payers(site: Site) -> Callable[[int], list[int]]:
    numbers = iter(range(10, site.size.payers))
    return lambda count: list(islice(numbers, count))


async def _calls(caller: Caller, site: Site, fresh: Callable[[int], list[int]], pid: int) -> None:
    def numbers() -> list[str]:
        return [books.msisdn(n) for n in fresh(RUNS)]

    await writes.requests(caller)
    await writes.money_out(caller)
    await writes.links(caller, numbers())
    await writes.schedules(caller, numbers())
    await writes.people(caller, numbers())
    await writes.signing_in(caller, site, numbers())
    await writes.webhooks(caller)
    await writes.console_forms(caller)
    await writes.custody(caller, fresh(RUNS))
    await reads.everything(caller, site, pid)


async def _name_unreached(site: Site, caller: Caller) -> None:
    async with run_process(site.core.settings, loopback_socket(), works=False) as process:
        routes = {
            (route.method, route.resource.canonical)
            for route in process.app.router.routes()
            if route.method in ("GET", "POST", "DELETE") and route.resource
        }
    missed = sorted(
        (method, path)
        for method, path in routes
        if (method, shape(path)) not in caller.reached and not path.startswith("/ussd/")
    )
    pages = [path for method, path in missed if method == "GET"]
    print(f"\nNot timed: {len(missed) - len(pages)} routes that write, and GET", ", ".join(pages))


async def measure(site: Site) -> dict[str, float]:
    await surroundings.add(site.db, site.size)
    await books.settle(site.db)
    watch, fresh = Stopwatch(), _untouched_payers(site)
    [payer] = fresh(1)
    await workers.idle(site, watch)
    async with ClientSession(site.world.gateway_url, cookie_jar=DummyCookieJar()) as client:
        caller = Caller(client, watch, await identities(site, payer))
        caller.known["msisdn"] = books.msisdn(payer)
        async with AsyncExitStack() as running:
            async with watch.once("Start-up"):
                server = await running.enter_async_context(site.gateway("--no-workers"))
            await _calls(caller, site, fresh, server.pid)
            await dialogues.everything(site, watch, fresh)
        await workers.forget_messages(site)
        async with site.gateway(limits={"bulk_requests_per_s": 100_000}) as server:
            await workers.batches(site, watch, fresh)
            await workers.bulk(caller, site, server.pid)
    await commands.everything(site, watch)
    await _name_unreached(site, caller)
    return watch.figures
