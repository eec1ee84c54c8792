"""Payments go through each way of laying out a deployment."""

import asyncio
import re
from contextlib import ExitStack

import aiohttp
import pytest
from redis.asyncio import Redis

from simulators.ports import reserved_port
from simulators.ussd import Phone
from tests.support.outside_servers import listening, pgbouncer, valkey
from tests.support.providers import set_scene
from tests.support.stack import DIALPAY, eventually


@pytest.fixture
def running():
    with ExitStack() as servers:
        yield servers


def phone_of(stack, payer, gateway_url=None):
    url = stack.world.demo["ussd_urls"]["africastalking"]
    return Phone(
        stack.http, payer.msisdn, "africastalking", url.replace(stack.url, gateway_url or stack.url)
    )


async def pay_by_ussd(stack, merchant, payer, gateway_url=None):
    request_id = await merchant.ask(payer.msisdn)
    phone = phone_of(stack, payer, gateway_url)
    await phone.dial("*384*1#")
    await phone.choose("Pay")
    assert "Paid" in (await phone.send(payer.pin)).text
    return (await merchant.until(request_id, "paid"))["receipt"]


async def receipt_arrives(stack, payer, receipt):
    async def arrived():
        return any(receipt in message["text"] for message in stack.inbox.messages(payer.msisdn))

    await eventually(arrived)


async def test_pgbouncer_in_transaction_mode(start, world, servers, database_url, tmp_path):
    with pgbouncer(tmp_path, servers, database_url) as pooled:
        urls = {"database_url": pooled, "direct_database_url": database_url}
        scene = await set_scene(start, world, "mpesa", audited=False, **urls)
        stack, merchant = scene.stack, scene.merchant
        payers = [await stack.customer() for _ in range(6)]
        receipts = await asyncio.gather(*(pay_by_ussd(stack, merchant, p) for p in payers))
        await receipt_arrives(stack, payers[0], receipts[0])
        await asyncio.gather(*(scene.paid() for _ in range(3)))
        assert await merchant.balance() == "1350.00"
        for key in "123":  # An upload is the one use of COPY.
            upload = {
                "data": f"Phone,Amount\n0711000001,{key}",
                "headers": {"Idempotency-Key": key},
            }
            assert (await merchant.api.call("POST", "/v1/bulk-uploads", **upload)).status == 201
        assert await stack.db.value("SELECT count(*) FROM pg_prepared_statements") == 0
        assert await stack.db.value("SHOW lock_timeout") == "3s"
        assert await stack.breaches() == []
        _, report = await stack.cli("doctor")
        assert "ok      The schema is up to date" in report, report


async def test_pgbouncer_alone_is_refused(start, servers, database_url, tmp_path):
    with pgbouncer(tmp_path, servers, database_url) as pooled:
        stack = await start(works=False, audited=False, database_url=pooled)
        for command in ("serve", "doctor"):
            status, output = await stack.cli(command)
            assert status == 1 and "Set direct_database_url" in output


async def test_a_dialogue_outlives_its_redis_master(running, start, tmp_path):
    first, second, watcher = reserved_port(), reserved_port(), reserved_port()
    login = ["requirepass sesame", "masterauth sesame", 'save ""', "repl-diskless-sync-delay 0"]
    watch = [
        "requirepass watchword",
        f"sentinel monitor Dialogues 127.0.0.1 {first} 1",
        "sentinel auth-pass Dialogues sesame",
        "sentinel down-after-milliseconds Dialogues 2000",
    ]
    master = running.enter_context(valkey(tmp_path, first, *login))
    running.enter_context(valkey(tmp_path, second, *login, f"replicaof 127.0.0.1 {first}"))
    async with Redis(host="127.0.0.1", port=second, password="sesame") as replica:

        async def replicating():
            return (await replica.info("replication"))["master_link_status"] == "up"

        await eventually(replicating)
    running.enter_context(valkey(tmp_path, watcher, *watch, flags=["--sentinel"]))
    stack = await start(
        redis_url="redis://:sesame@Dialogues/2",
        redis_sentinels=[
            f"redis://127.0.0.1:{reserved_port()}",  # One that is down.
            f"redis://:watchword@127.0.0.1:{watcher}",
        ],
    )
    merchant, payer, other = await stack.merchant(), *[await stack.customer() for _ in "ab"]
    request_id = await merchant.ask(payer.msisdn)
    phone = phone_of(stack, payer)
    await phone.dial("*384*1#")
    await phone.choose("Pay")
    await eventually(lambda: stack.process.redis.wait(1, 500))

    master.kill()
    master.wait()
    assert (await phone_of(stack, other).dial("*384*1#")).ends
    assert (await other.pay(await merchant.ask(other.msisdn)))["outcome"] == "paid"

    async def ready():
        return (await stack.api.get("/readyz")).status == 200

    await eventually(ready, 60)
    assert "Paid" in (await phone.send(payer.pin)).text
    assert (await merchant.request(request_id))["paid_via"] == "ussd"
    await pay_by_ussd(stack, merchant, other)
    assert await merchant.balance() == "450.00"


async def scrape(stack, url):
    async with stack.http.get(f"{url}/metrics") as reply:
        return reply.status, await reply.text()


def figure(metrics, name):
    return float(re.search(rf"^{re.escape(name)} (\S+)", metrics, re.MULTILINE)[1])


async def test_workers_in_a_process_of_their_own(start):
    stack = await start(works=False)
    web = await stack.spawn("--no-workers")
    merchant, payer = await stack.merchant(), await stack.customer()
    receipt = await pay_by_ussd(stack, merchant, payer, web.url)
    assert stack.inbox.messages(payer.msisdn) == []
    assert figure((await scrape(stack, web.url))[1], "dialpay_outbox_lag_seconds") > 0

    worker = await stack.spawn("--no-web")
    await receipt_arrives(stack, payer, receipt)
    assert (await merchant.api.at(worker.url).get("/v1/balance")).status == 404
    assert figure((await scrape(stack, worker.url))[1], "dialpay_outbox_lag_seconds") == 0


async def test_processes_on_one_port_each_have_their_own_metrics(running, start, tmp_path):
    stack = await start(works=False)
    shared, calls = reserved_port(), 40
    both = []
    for own in (reserved_port(), reserved_port()):
        flags = f"--no-workers --share-port --port {shared} --metrics-port {own}".split()
        command = [*DIALPAY, "serve", "--config", stack.config, *flags]
        await asyncio.to_thread(running.enter_context, listening(command, own, tmp_path / "log"))
        both.append(f"http://127.0.0.1:{own}")
    merchant, payer = await stack.merchant(), await stack.customer()
    url = f"http://127.0.0.1:{shared}"
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as http:
        stack.http = merchant.api.http = http
        for _ in range(calls):
            assert (await merchant.api.at(url).get("/v1/balance")).status == 200
        await pay_by_ussd(stack, merchant, payer, url)
        name = 'dialpay_api_seconds_count{route="GET /v1/balance"}'
        counts = [figure((await scrape(stack, own))[1], name) for own in both]
        assert sum(counts) == calls and all(counts)
        status, why = await scrape(stack, url)
        assert status == 404 and "--metrics-port" in why


async def test_an_aggregators_address_is_read_through_trusted_proxies_only(start, world):
    url = world.demo["ussd_urls"]["africastalking"]
    only = {"aggregators": {"africastalking": {"allowed_addresses": ["203.0.113.7"]}}}
    stack = await start(works=False, ussd=only, http={"trusted_proxies": ["127.0.0.1"]})
    untrusting = await stack.spawn("--no-workers", http={"trusted_proxies": []})
    hop = {"sessionId": "1", "phoneNumber": "+254711000001", "serviceCode": "*384*1#", "text": ""}

    async def status(url, forwarded):
        async with stack.http.post(url, data=hop, headers={"X-Forwarded-For": forwarded}) as reply:
            return reply.status

    assert await status(url, "203.0.113.7") == 200
    assert await status(url, "203.0.113.7, 198.51.100.9") == 403
    assert await status(url.replace(stack.url, untrusting.url), "203.0.113.7") == 403
