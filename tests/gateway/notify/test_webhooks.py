import asyncio
import dataclasses
import json
import time

import pytest
import time_machine
from pydantic import SecretStr
from standardwebhooks import Webhook, WebhookVerificationError

from gateway.notify.webhooks import GAPS_S
from payments import housekeeping, webhooks
from payments.keys import Keyring
from tests.support.notify import called, drained, next_retry_s, skip_waits
from tests.support.stack import eventually

PHONE = "+254722000555"


class Hook:
    """A merchant with one endpoint, at the simulated shop of the same name."""

    @classmethod
    async def add(cls, stack, name="shop"):
        self = cls()
        self.shop = await stack.merchant(name)
        self.url = f"{stack.world.url}/shops/{name}/webhooks"
        made = await self.shop.api.post("/v1/webhook-endpoints", key="hook", url=self.url)
        self.id, self.secret = made["id"], made["secret"]
        self.path = f"/v1/webhook-endpoints/{self.id}"
        self.faults = stack.world.services["shops"].faults[name]
        self.received = stack.world.services["shops"].received[name]
        return self

    def events(self, secret=None):
        verifier = Webhook(secret or self.secret)
        return [verifier.verify(call["body"], call["headers"]) for call in self.received]

    async def cancel_one(self):
        request_id = await self.shop.ask(PHONE)
        await self.shop.api.post(f"/v1/payment-requests/{request_id}/cancel")

    async def log(self):
        tries = (await self.shop.api.get(f"{self.path}/deliveries"))["data"]
        return [(t["number"], t["outcome"], t["detail"]) for t in reversed(tries)]


@pytest.fixture
async def payer(stack):
    return await stack.customer(msisdn=PHONE)


@pytest.fixture
async def hook(stack, payer):
    return await Hook.add(stack)


async def test_every_final_state_arrives_signed_and_can_be_polled(stack, payer, hook):
    shop = hook.shop
    paid, declined = await shop.ask(PHONE, description='"é"\n<b>'), await shop.ask(PHONE)
    await payer.pay(paid)
    await payer.api.post(f"/v1/payer/requests/{declined}/decline")
    await hook.cancel_one()
    await shop.until(await shop.ask(PHONE, expires_in=1), "expired")
    await drained(stack)
    events = sorted(hook.events(), key=lambda event: event["id"])
    by_type = {event["type"].removeprefix("payment_request."): event for event in events}
    assert sorted(by_type) == ["cancelled", "declined", "expired", "paid"]
    assert by_type["paid"]["data"] == await shop.request(paid)
    first = await shop.api.get("/v1/events", limit=3)
    rest = await shop.api.get("/v1/events", cursor=first["next_cursor"])
    assert first["data"] + rest["data"] == events
    assert (await shop.api.get(f"/v1/events/{events[0]['id']}")).json == events[0]


async def test_a_gateway_with_a_wrong_clock_signs_with_the_databases_time(stack, hook):
    with time_machine.travel(time.time() + 3 * 3600):
        await hook.cancel_one()
        await drained(stack)
    assert [event["type"] for event in hook.events()] == ["payment_request.cancelled"]


async def test_failures_are_retried_under_one_id_and_logged(stack, hook):
    hook.faults.next += [(503, {"Retry-After": "900"}), (302, {"Location": hook.url})]
    await hook.cancel_one()
    assert await next_retry_s(stack, "webhook") > 800
    await skip_waits(stack)
    await called(hook.faults, 2)
    await next_retry_s(stack, "webhook")
    await skip_waits(stack)
    await drained(stack)
    assert await hook.log() == [
        (1, "retrying", "HTTP 503"),
        (2, "retrying", "HTTP 302"),
        (3, "delivered", "HTTP 204"),
    ]
    assert hook.faults.calls == 3 and len(hook.events()) == 1


async def test_after_days_of_failure_the_event_can_be_replayed(stack, hook):
    assert sum(GAPS_S) > 3 * 86_400
    hook.faults.next += [(500, {})] * (len(GAPS_S) + 1)
    await hook.cancel_one()

    async def given_up():
        await skip_waits(stack)
        return (len(GAPS_S) + 1, "failed", "HTTP 500") in await hook.log()

    await eventually(given_up)
    [event] = (await hook.shop.api.get("/v1/events"))["data"]
    for _ in range(2):
        replay = await hook.shop.api.post(f"{hook.path}/replays", key="r", event_id=event["id"])
        assert replay["queued"] == 1
    await drained(stack)
    assert hook.events() == [event]


async def test_gone_disables_the_endpoint_until_it_is_enabled_and_caught_up(stack, hook):
    api = hook.shop.api
    hook.faults.next.append((410, {}))
    for _ in range(3):
        await hook.cancel_one()
        await drained(stack)
    assert not (await api.get(hook.path))["enabled"] and hook.faults.calls == 1
    missed = (await api.get("/v1/events"))["data"]
    catch_up = {"event_id": missed[0]["id"], "and_later": True}
    assert (await api.post(f"{hook.path}/replays", **catch_up)).status == 409
    assert (await api.post(f"{hook.path}/enable"))["enabled"]
    replay = await api.post(f"{hook.path}/replays", **catch_up)
    assert replay.json == {"queued": 3, "next_event_id": None}
    await drained(stack)
    assert sorted(hook.events(), key=lambda event: event["id"]) == missed


async def test_both_secrets_sign_during_the_overlap_and_neither_is_stored(stack, hook):
    second = (await hook.shop.api.post(f"{hook.path}/secrets"))["secret"]
    await hook.cancel_one()
    await drained(stack)
    assert hook.events() == hook.events(second) != []
    third = (await hook.shop.api.post(f"{hook.path}/secrets", overlap=0))["secret"]
    hook.received.clear()
    await hook.cancel_one()
    await drained(stack)
    assert len(hook.events(third)) == 1
    with pytest.raises(WebhookVerificationError):
        hook.events(second)
    for table in ("webhook_endpoints", "idempotency_keys", "audit_log"):
        assert "whsec_" not in json.dumps(
            await stack.db.value(f"SELECT jsonb_agg(t) FROM {table} t")
        )


async def test_resealed_secrets_outlive_the_old_key(stack, hook):
    second = (await hook.shop.api.post(f"{hook.path}/secrets"))["secret"]
    new = {2: SecretStr("n" * 32)}
    both = dataclasses.replace(stack.core, keys=Keyring(stack.core.settings.keys | new))
    assert await webhooks.reseal(both) == 1
    [row] = await stack.db.rows("SELECT previous_secret, secret FROM webhook_endpoints")
    assert [Keyring(new).unseal(sealed.encode()) for sealed in row] == [hook.secret, second]


async def test_a_hanging_endpoint_delays_no_other_merchant(start):
    stack = await start(
        notify={"webhooks": {"concurrency": 3, "per_merchant": 2}, "send_timeout_s": 600}
    )
    await stack.customer(msisdn=PHONE)
    dead, alive = await Hook.add(stack, "dead"), await Hook.add(stack, "alive")
    dead.faults.answering.clear()
    for hook in [dead] * 8 + [alive] * 4:
        await hook.cancel_one()
    await called(alive.faults, 4)
    assert dead.faults.calls == 2
    dead.faults.answering.set()
    await drained(stack)
    assert len(dead.events()) == 8


async def test_endpoints_and_events_are_the_merchants_own(stack, hook):
    await hook.cancel_one()
    await drained(stack)
    [event] = hook.events()
    other = await Hook.add(stack, "other")
    api = other.shop.api
    answers = await asyncio.gather(
        api.get(hook.path),
        api.get(f"{hook.path}/deliveries"),
        api.get(f"/v1/events/{event['id']}"),
        api.delete(hook.path),
        api.post(f"{hook.path}/disable"),
        api.post(f"{hook.path}/secrets"),
        api.post(f"{hook.path}/replays", event_id=event["id"]),
        api.post(f"{other.path}/replays", event_id=event["id"]),
    )
    assert {answer.status for answer in answers} == {404}
    assert (await api.get("/v1/events"))["data"] == []


async def test_events_and_their_log_are_kept_for_thirty_days(stack, hook):
    for _ in range(2):
        await hook.cancel_one()
    await drained(stack)
    for table, prefix in (("events", "evt"), ("webhook_log", "try")):
        for days in (29, 31):
            await stack.db.value(
                f"UPDATE {table} SET id = id_at('{prefix}', now() - interval '{days} days')"
                f" WHERE id = (SELECT max(id) FROM {table})"
            )
    await housekeeping.prune(stack.core)
    assert len((await hook.shop.api.get("/v1/events"))["data"]) == len(await hook.log()) == 1


async def test_endpoints_are_made_once_capped_and_deleted(stack, hook):
    api = hook.shop.api
    again = await api.post("/v1/webhook-endpoints", key="hook", url=hook.url)
    assert (again["id"], again["secret"]) == (hook.id, hook.secret)
    more = await asyncio.gather(
        *(api.post("/v1/webhook-endpoints", url=hook.url) for _ in range(8))
    )
    assert sorted(answer.status for answer in more) == [201] * 4 + [409] * 4
    assert (await api.delete(hook.path)).status == 204
    await hook.cancel_one()
    await drained(stack)
    assert hook.faults.calls == len((await api.get("/v1/webhook-endpoints"))["data"]) == 4
