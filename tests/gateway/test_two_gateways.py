"""The promises of the main job, through HTTP, against two gateway processes."""

import asyncio
import random
import re
import signal
from collections import Counter

import pytest

from simulators.ussd import Phone
from tests.support.stack import eventually

CANARY = "739154"


@pytest.fixture
async def pair(start):
    stack = await start(works=False)
    debug = {"log_level": "debug"}
    return stack, await asyncio.gather(stack.spawn(**debug), stack.spawn(**debug))


def phone_at(stack, gateway, customer):
    url = stack.world.demo["ussd_urls"]["africastalking"].replace(stack.url, gateway.url)
    return Phone(stack.http, customer.msisdn, "africastalking", url)


async def at_pin_screen(stack, gateway, customer):
    phone = phone_at(stack, gateway, customer)
    await phone.dial(stack.world.demo["service_code"])
    await phone.choose("Pay")
    return phone


async def pay(gateway, customer, request, pin=None):
    path = f"/v1/payer/requests/{request}/pay"
    return await customer.api.at(gateway.url).post(path, pin=pin or customer.pin)


async def every_row(stack):
    tables = await stack.db.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return [row[0] for (t,) in tables for row in await stack.db.rows(f"SELECT t::text FROM {t} t")]


async def test_a_thousand_raced_requests_each_end_once(pair):
    stack, gateways = pair
    shop = await stack.merchant()
    endings = Counter()

    async def soon(chance, call):
        await asyncio.sleep(chance.random() * 0.02)
        return await call

    async def race(customer, chance):
        one, other = chance.sample(gateways, 2)
        request = await shop.ask(customer.msisdn, "10")
        phone = await at_pin_screen(stack, one, customer)
        app, retry, screen, cancel = await asyncio.gather(
            soon(chance, pay(other, customer, request)),
            soon(chance, pay(one, customer, request)),
            soon(chance, phone.send(customer.pin)),
            soon(chance, shop.api.at(other.url).post(f"/v1/payment-requests/{request}/cancel")),
        )
        in_app = [answer.json.get("outcome") or answer["code"] for answer in (app, retry)]
        winners = (
            ["app"] * in_app.count("paid")
            + ["ussd"] * screen.text.startswith("Paid")
            + ["cancel"] * (cancel.status == 200)
        )
        final = await shop.request(request)
        assert winners == [final["paid_via"] or "cancel"] and screen.ends
        if final["status"] == "paid":
            assert final["receipt"] in screen.text
            assert set(in_app) <= {"paid", "already_paid"}
            assert ("already paid" in screen.text.lower()) == (winners != ["ussd"])
        else:
            assert in_app == ["request_cancelled"] * 2 and "cancelled" in screen.text
        endings[winners[0]] += 1
        return final["status"] == "paid"

    async def payer(seed):
        customer, chance = await stack.customer("1000"), random.Random(seed)
        paid = sum([await race(customer, chance) for _ in range(40)])
        assert await customer.balance() == f"{1000 - 10 * paid}.00"

    await asyncio.gather(*map(payer, range(25)))
    assert endings.total() == 1000 and set(endings) == {"app", "ussd", "cancel"}
    assert await shop.balance() == f"{10 * (1000 - endings['cancel'])}.00"
    assert not any('"level": "error"' in gateway.log.read_text() for gateway in gateways)


async def test_parallel_calls_gain_nothing(pair):
    stack, gateways = pair
    shop, amina, brian = await stack.merchant(), await stack.customer("100"), await stack.customer()

    asked = [await shop.ask(amina.msisdn, "7") for _ in range(50)]
    answers = await asyncio.gather(*(pay(gateways[n % 2], amina, r) for n, r in enumerate(asked)))
    assert Counter(a.json.get("outcome") or a["code"] for a in answers) == {
        "paid": 14,
        "insufficient_funds": 36,
    }
    assert await amina.balance() == "2.00"

    body = {"msisdn": brian.msisdn, "amount": "5", "currency": "KES"}
    creates = await asyncio.gather(
        *(
            shop.api.at(gateways[n % 2].url).post("/v1/payment-requests", key="one", **body)
            for n in range(50)
        )
    )
    assert [(a.status, a.json) for a in creates] == [(201, creates[0].json)] * 50
    [waiting] = (await brian.api.get("/v1/payer/requests"))["data"]

    guesses = await asyncio.gather(
        *(pay(gateways[n % 2], brian, waiting["id"], f"{n:04}") for n in range(50))
    )
    assert Counter(answer["code"] for answer in guesses) == {"wrong_pin": 2, "pin_locked": 48}
    compared = "SELECT cardinality(pin_misses) FROM accounts WHERE id = $1"
    assert await stack.db.value(compared, brian.id) == 3
    assert (await pay(gateways[0], brian, waiting["id"]))["code"] == "pin_locked"


async def test_repeated_hops_change_nothing_and_the_pin_is_kept_nowhere(pair):
    stack, (one, other) = pair
    shop, amina = await stack.merchant(), await stack.customer("1000", pin=CANARY)
    await shop.ask(amina.msisdn)
    url = stack.world.demo["ussd_urls"]["africastalking"]
    form = {"sessionId": "s1", "serviceCode": "*384*1#", "phoneNumber": amina.msisdn}

    async def hop(gateway, text):
        async with stack.http.post(
            url.replace(stack.url, gateway.url), data=form | {"text": text}
        ) as reply:
            return await reply.text()

    commands = []
    async with stack.process.redis.monitor() as monitor:
        for text in ("", "1", f"1*{CANARY[:-1]}0", f"1*{CANARY[:-1]}0*{CANARY}"):
            screens = await asyncio.gather(hop(one, text), hop(other, text))
            screens += [await hop(other, text), await hop(one, text)]
            assert len(set(screens)) == 1
        assert screens[0].startswith("END Paid")
        ended = form | {"status": "Success", "input": text, "hopsCount": "4"}
        async with stack.http.post(
            url.replace(stack.url, one.url) + "/events", data=ended
        ) as reply:
            assert reply.status == 200
        await pay(one, amina, await shop.ask(amina.msisdn))
        await amina.api.at(one.url).call(
            "POST", "/v1/payer/requests/x/pay", data=f'{{"pin": {CANARY}'
        )
        await stack.process.redis.echo("the end")
        while "the end" not in (line := await monitor.connection.read_response()).decode():
            commands.append(line.decode())
    assert await amina.balance() == "700.00"

    await stack.inbox.wait_for(amina.msisdn, "sms", "Paid")
    kept = [*commands, *await every_row(stack)]
    for gateway in (one, other):
        async with stack.http.get(f"{gateway.url}/metrics") as reply:
            kept.append(
                "".join(line.rpartition(" ")[0] for line in (await reply.text()).splitlines())
            )
        gateway.process.send_signal(signal.SIGTERM)
        assert await asyncio.to_thread(gateway.process.wait) == 0
        kept.append(gateway.log.read_text())
        assert '"stopped"' in kept[-1] and url.rpartition("/")[2] not in kept[-1]
    assert len(commands) > 8
    # On its own, since hashes and timestamps hold any six digits now and then.
    assert not any(re.search(rf"(?<![0-9a-f.]){CANARY}(?![0-9a-f])", text) for text in kept)


async def test_a_call_in_flight_finishes_before_the_gateway_stops(start):
    stack = await start(works=False)
    gateway = await stack.spawn(http={"shutdown_grace_s": 15})
    shop, amina = await stack.merchant(), await stack.customer()
    request = await shop.ask(amina.msisdn)

    async def draining():
        return "draining" in gateway.log.read_text()

    async with stack.db.transaction() as tx:
        await tx.value("SELECT 1 FROM accounts WHERE id = $1 FOR UPDATE", amina.id)
        paying = asyncio.create_task(pay(gateway, amina, request))
        await eventually(lambda: stack.db.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        gateway.process.terminate()
        await eventually(draining)
    assert (await paying)["outcome"] == "paid"
    assert await asyncio.to_thread(gateway.process.wait) == 0
