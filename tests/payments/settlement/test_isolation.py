import asyncio

import asyncpg
import pytest

from payments import accounts, paying
from payments.settlement import deadlines
from tests.support.providers import NAMES
from tests.support.stack import eventually


@pytest.mark.parametrize("name", NAMES)
async def test_no_connection_or_lock_is_held_during_a_call(stage, name):
    scene = await stage(name, {"lease_s": 600}, works=False)
    db, request_id = scene.stack.db, await scene.collect("hang+lose_callback")
    calling = asyncio.create_task(scene.work_once())
    await eventually(lambda: asyncio.sleep(0, scene.sim.charges()))

    assert db.pool.get_idle_size() == db.pool.get_size()
    assert not await db.rows(
        "SELECT FROM pg_stat_activity WHERE datname = current_database()"
        " AND backend_type = 'client backend' AND xact_start IS NOT NULL"
        " AND pid <> pg_backend_pid()"
    )
    [(status,)] = await db.rows(
        "SELECT a.status FROM requests r JOIN attempts a ON a.id = r.attempt_id WHERE r.id = $1"
        " FOR UPDATE NOWAIT",
        request_id,
    )
    assert status == "sent" and not calling.done()
    calling.cancel()


async def test_a_hung_provider_takes_only_its_own_places(stage):
    scene = await stage("mpesa", {"concurrency": 200}, database_pool_size=3)
    stack, push = scene.stack, "/mpesa/stkpush/v1/processrequest"
    scene.sim.faults.set(rates={"hang+hold": 1})
    for _ in range(21):
        await asyncio.gather(*(scene.collect() for _ in range(10)))
    await eventually(lambda: asyncio.sleep(0, scene.sim.calls[push] == 200))

    customer, ugandan = await stack.customer(), await stack.merchant(country="UG")
    assert (await customer.pay(await scene.merchant.ask(customer.msisdn)))["outcome"] == "paid"
    await ugandan.until(await ugandan.ask("+256772000001", "5000"), "paid")
    assert scene.sim.calls[push] == 200


async def test_polls_share_one_budget(stage):
    scene = await stage("momo", {"polls_per_s": 0.001}, works=False)
    for _ in range(5):
        await scene.collect("hold")
    await scene.work_once()
    sent = scene.sim.calls.total()
    await scene.stack.db.value("UPDATE attempts SET due_at = now()")
    await asyncio.gather(*(scene.work_once() for _ in range(3)))
    assert scene.sim.calls.total() - sent == 1


async def test_with_no_worker_at_all_an_unsent_claim_is_released_in_time(stage):
    scene = await stage("mpesa", {"cancel_after_s": 0.001}, works=False)
    request_id = await scene.collect()
    await scene.attempt(request_id, "now() > created_at + interval '1 ms'")
    await deadlines.enforce(scene.stack.core)
    request = await scene.merchant.request(request_id)
    assert (request["status"], request["attempts"][0]["code"]) == (
        "pending",
        "provider_unavailable",
    )


async def test_app_and_ussd_race_through_the_operators_own_wallet(stage):
    scene = await stage("operator_wallet", wallets=False)
    core = scene.stack.core
    for _ in range(8):
        msisdn = scene.phone()
        request_id = await scene.merchant.ask(msisdn)
        payer = await accounts.find(core, msisdn)
        outcomes = await asyncio.gather(
            *(
                paying.pay(core, payer.id, request_id, channel, pin="2580", operation_id=channel)
                for channel in ("app", "ussd")
            )
        )
        assert sum(outcome.verdict in ("paid", "claimed") for outcome in outcomes) == 1
        await scene.merchant.until(request_id, "paid")
        assert scene.sim.balance(msisdn) == 10_000 - 150


@pytest.mark.parametrize(
    ("name", "source", "why_no_name"),
    [("momo", "momo", None), ("operator_wallet",) * 2 + (None,), ("mpesa", None, "no_lookup")],
)
async def test_a_name_check_says_where_the_name_came_from(stage, name, source, why_no_name):
    scene = await stage(name, works=False)
    check = await scene.merchant.api.post("/v1/name-checks", msisdn=scene.phone())
    assert (check["source"], check["why_no_name"], check["reachable"]) == (
        source,
        why_no_name,
        True,
    )
    assert (check["name"] or ".").endswith(".")


async def test_an_attempt_wakes_only_its_own_providers_workers(start):
    stack = await start(works=False)
    woken = asyncio.Queue()
    listener = await asyncpg.connect(stack.values["database_url"])
    for name in ("momo", "mpesa"):
        await listener.add_listener(f"attempts:{name}", lambda *call: woken.put_nowait(call[2]))
    for country, msisdn in (("KE", "+254722000001"), ("UG", "+256772000001")):
        await (await stack.merchant(country=country)).ask(msisdn, "1500")
    assert [await woken.get(), await woken.get()] == ["attempts:mpesa", "attempts:momo"]
    await listener.close()
    assert woken.empty()
