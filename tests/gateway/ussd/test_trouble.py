"""Every hop gets a screen in time, whatever is slow, down or full."""

import asyncio
import socket
from contextlib import asynccontextmanager

import asyncpg
from redis.asyncio import Redis

from config.ussd import Connection
from gateway.ussd.lines import Line
from menus.engine.hops import Hop, Phase
from menus.service import build_dialogues
from simulators.ussd import WIRES
from tests.gateway.ussd.calls import CODE, EXAMPLE, at_pin_screen, metric, phone_of


def everywhere(**keys):
    aggregators = {name: keys for name in WIRES if name != "smpp"}
    return {"aggregators": aggregators, "smpp": {"smpp": keys}}


@asynccontextmanager
async def accounts_locked(database_url):
    connection = await asyncpg.connect(database_url)
    try:
        await connection.execute("BEGIN; LOCK accounts")
        yield connection
    finally:
        await connection.close()


async def test_a_payment_that_outlasts_the_deadline_is_unconfirmed_not_failed(start, database_url):
    stack = await start(works=False, ussd=everywhere(deadline_s=1.5))
    shop, payers = await stack.merchant(), []
    for dialect in WIRES:
        customer = await stack.customer("1000")
        request = await shop.ask(customer.msisdn, "150.00")
        payers.append((customer, request, await at_pin_screen(stack, customer, dialect)))
    async with accounts_locked(database_url):
        screens = await asyncio.gather(*(phone.send(payer.pin) for payer, _, phone in payers))
    for screen in screens:
        assert screen.ends and screen.septets <= screen.limit
        assert "not confirmed" in screen.text.lower() and "fail" not in screen.text.lower()
    for customer, request, _ in payers:
        assert (await customer.pay(request))["outcome"] in ("paid", "already_paid")
        assert await customer.balance() == "850.00"


async def test_a_redis_that_never_answers_still_gives_a_screen(start):
    stack = await start(works=False)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        settings, redis = stack.process.settings, Redis.from_url(url)
        dialogues = build_dialogues(settings, redis, stack.core)
        line = Line("silent", Connection(deadline_s=0.1), settings, dialogues, {})
        late = metric("troubled_hops_total", connection="silent", trouble="late")
        reply = await line.answer(Hop(Phase.BEGIN, "1", "+254711000001", EXAMPLE))
    assert reply.ends and "busy" in reply.text.lower()
    assert metric("troubled_hops_total", connection="silent", trouble="late") == late + 1


async def test_each_hop_has_its_own_lines_whole_deadline_and_no_more(start):
    stack = await start(works=False)
    clock, in_flight = asyncio.get_running_loop().time, {}

    async def waited(line, after_s):
        await asyncio.sleep(after_s)
        started = clock()
        await line.answer(Hop(Phase.BEGIN, str(after_s), "+254711000001", EXAMPLE))
        return clock() - started

    with socket.create_server(("127.0.0.1", 0)) as silent:
        redis = Redis.from_url(f"redis://127.0.0.1:{silent.getsockname()[1]}")
        settings = stack.process.settings
        dialogues = build_dialogues(settings, redis, stack.core)
        slow, quick = (
            Line(f"{s} s", Connection(deadline_s=s), settings, dialogues, in_flight)
            for s in (1.5, 0.2)
        )
        waits = await asyncio.gather(
            waited(slow, 0), waited(quick, 0.01), waited(quick, 0.1), waited(quick, 0.5)
        )
    assert waits[0] >= 1.49
    assert all(0.19 <= wait < 1 for wait in waits[1:])
    within = [
        metric("hop_seconds_bucket", connection="0.2 s", le=s) for s in ("0.1", "1.0", "+Inf")
    ]
    assert within == [0, 3, 3]
    assert metric("hop_seconds_count", connection="1.5 s") == 1
    assert 1.49 <= metric("hop_seconds_sum", connection="1.5 s") <= waits[0] + 0.01
    assert not in_flight


async def test_under_overload_dialogues_under_way_go_first(start, database_url):
    stack = await start(works=False, ussd={"most_hops_in_flight": 8} | everywhere(deadline_s=30))
    under_way, newcomer = (phone_of(stack, f"+25471100009{n}") for n in range(2))
    await under_way.dial(EXAMPLE)
    async with accounts_locked(database_url):
        dials = [phone_of(stack, f"+25471100008{n}").dial(CODE) for n in range(3)]
        dials = [asyncio.create_task(dial) for dial in dials]
        turned_away, _ = await asyncio.wait(dials, return_when=asyncio.FIRST_COMPLETED)
        assert "busy" in turned_away.pop().result().text.lower()
        assert "busy" in (await newcomer.dial(EXAMPLE)).text.lower()
        assert not (await under_way.send("1")).ends
    await asyncio.gather(*dials)
    assert not (await newcomer.dial(EXAMPLE)).ends
