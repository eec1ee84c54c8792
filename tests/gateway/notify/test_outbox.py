import asyncio
import json
import re
from pathlib import Path

import payments
from gateway.notify.courier import Courier
from gateway.notify.fanout import FanOut
from gateway.notify.lanes import Lane, Verdict
from gateway.notify.topics import TOPICS
from payments import deliveries, outbox
from payments.deliveries import Result, Want
from payments.outbox import Message
from tests.support.notify import called, drained, texts
from tests.support.stack import eventually

PHONE = "+254722000555"


async def fill(db, **sizes):
    messages = [
        Message(lane="test", queue=queue, address=f"{queue}{n}", content={})
        for queue, size in sizes.items()
        for n in range(size)
    ]
    await outbox.queue(db, messages, [])


def test_every_topic_that_is_announced_by_name_is_known():
    sources = [p for p in Path(payments.__file__).parent.rglob("*") if p.suffix in (".py", ".sql")]
    named = {t for p in sources for t in re.findall(r"announce\(\s*'(\w+\.\w+)'", p.read_text())}
    assert "request.created" in named and named <= TOPICS.keys()


async def test_an_unknown_or_failing_topic_is_kept_and_blocks_nothing(start):
    stack = await start(works=False)
    payer = await stack.customer(msisdn=PHONE)
    request_id = await (await stack.merchant()).ask(PHONE)
    await stack.db.value(
        "SELECT announce('from.the_future', 'x'), announce('request.reopened', $1),"
        " announce('account.pin_changed', $2)",
        request_id,
        payer.id,
    )
    await FanOut(stack.core, lambda: None).run_once()
    kept = await stack.db.rows("SELECT topic, failures FROM outbox ORDER BY id")
    assert [tuple(row) for row in kept] == [("from.the_future", 1), ("request.reopened", 1)]
    assert await stack.db.value("SELECT count(*) FROM deliveries") == 2


async def test_queues_take_turns_within_their_share(start):
    db = (await start(works=False)).db
    await fill(db, a=50, b=3, c=50)

    async def lease(room, after, **busy):
        leased = await deliveries.exchange(db, [], [Want("test", room, 4, busy, after)], 600)
        return " ".join(delivery.address for delivery in leased)

    assert await lease(6, "") == "a0 a1 a2 a3 b0 b1"
    assert await lease(20, "b", a=3, b=2) == "c0 c1 c2 c3 a4 b2"
    assert await lease(20, "b", a=4, c=4) == ""


async def test_a_backlog_does_not_make_taking_from_it_dearer(start):
    db = (await start(works=False)).db
    wants = [Want("test", 10, 5, {"dead": 5}, "")]

    async def pages_read():
        await fill(db, live=5)
        await db.value("SELECT announce('a.b', 'x') FROM generate_series(1, 5)")
        plan = await db.value(
            "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT"
            " (SELECT count(*) FROM exchange_deliveries('[]', $1, 600)),"
            " (SELECT count(*) FROM take_notices(5, NULL))",
            wants,
        )
        return json.loads(plan)[0]["Plan"]["Shared Hit Blocks"]

    await db.value("VACUUM ANALYZE outbox, deliveries")
    small = min([await pages_read() for _ in range(8)])
    await fill(db, dead=30_000)
    await db.value("SELECT count(announce('a.b', 'x')) FROM generate_series(1, 30000)")
    assert await pages_read() < small + 100
    await db.value("ANALYZE outbox, deliveries")
    assert min([await pages_read() for _ in range(2)]) < small + 100


async def test_a_worker_whose_lease_ran_out_cannot_end_the_next_try(start):
    db = (await start(works=False)).db
    await fill(db, a=1)
    wants = [Want("test", 1, 1, {}, "")]
    [first] = await deliveries.exchange(db, [], wants, 0)
    [second] = await deliveries.exchange(db, [], wants, 600)
    await deliveries.exchange(db, [Result(first.id, first.tries, "failed")], [], 0)
    assert await db.value("SELECT tries FROM deliveries WHERE leased") == second.tries == 2


async def test_workers_share_the_queue_and_batch_their_round_trips(start, monkeypatch):
    stack = await start(works=False)
    await fill(stack.db, a=700, b=300)
    sent, trips, exchange = [], [], deliveries.exchange

    async def send(delivery):
        sent.append(delivery.address)
        return Verdict("sent")

    monkeypatch.setattr(deliveries, "exchange", lambda *args: trips.append(1) or exchange(*args))
    couriers = [Courier(stack.db, [Lane("test", send, 50, 50, ())], 600) for _ in range(3)]
    await asyncio.gather(*(courier.run_once() for courier in couriers))
    await drained(stack)
    await asyncio.gather(*(courier.close(5) for courier in couriers))
    assert len(sent) == len(set(sent)) == 1_000 and len(trips) < 50


async def test_a_stopping_worker_hands_back_what_it_has_not_finished(start):
    db = (await start(works=False)).db
    await fill(db, a=2)
    courier = Courier(db, [Lane("test", lambda _: asyncio.Event().wait(), 5, 5, ())], 600)
    await courier.run_once()
    await courier.close(0.01)
    assert len(await deliveries.exchange(db, [], [Want("test", 5, 5, {}, "")], 600)) == 2


async def test_a_hanging_service_delays_no_other(start):
    stack = await start(notify={"africastalking": {"concurrency": 2}, "send_timeout_s": 600})
    shop, payer = await stack.merchant(), await stack.customer(msisdn=PHONE)
    await payer.api.post("/v1/payer/devices", **stack.world.services["apps"].install(PHONE, "fcm"))
    faults = stack.world.services["africastalking"].faults
    faults.answering.clear()
    for amount in "1234":
        await shop.ask(PHONE, amount)
    await stack.inbox.wait_for(PHONE, "push", "KES 4.00")
    await called(faults, 2)
    assert faults.calls == 2
    faults.answering.set()
    await drained(stack)
    assert len(texts(stack, PHONE)) == 4


async def test_a_worker_killed_mid_delivery_loses_nothing(start):
    stack = await start(works=False)
    shop, payer = await stack.merchant(), await stack.customer(msisdn=PHONE)
    shops = stack.world.services["shops"]
    await shop.api.post("/v1/webhook-endpoints", url=f"{stack.world.url}/shops/a/webhooks")
    receipts = {(await payer.pay(await shop.ask(PHONE, "1")))["receipt"] for _ in range(5)}
    services = stack.world.services["africastalking"].faults, shops.faults["a"]
    for faults in services:
        faults.answering.clear()
        # The calls that the kill cuts off deliver nothing.
        faults.next += [(503, {})] * 5
    doomed = await stack.spawn(notify={"send_timeout_s": 600})
    for faults in services:
        await called(faults, 5)
    doomed.kill()
    for faults in services:
        faults.answering.set()
    await stack.db.value("UPDATE deliveries SET due_at = now() WHERE leased")
    await stack.spawn()
    await eventually(lambda: stack.db.value("SELECT count(*) = 0 FROM deliveries"), 90)
    assert {text.split()[-1].rstrip(".") for text in texts(stack, PHONE)} == receipts
    assert len({call["headers"]["webhook-id"] for call in shops.received["a"]}) == 5
