import asyncio
import itertools

import pytest
from msgspec.structs import replace

from payments import accounts
from payments.settlement import attempts, deadlines, halt, payouts
from payments.settlement.turns import Turn
from tests.support.providers import NAMES
from tests.support.stack import eventually

_NEWEST = "SELECT * FROM attempts ORDER BY id DESC LIMIT 1"


def long(*values):
    return [pytest.param(value, marks=pytest.mark.long) for value in values]


class Killer:
    """Stops the work on one attempt dead at the nth edge of a commit or a provider call."""

    def __init__(self, monkeypatch):
        self.attempt_id, self.edges_left = None, 0
        save, call = Turn._save, Turn._call
        monkeypatch.setattr(Turn, "_save", lambda turn, *a: self.around(turn, save(turn, *a)))
        monkeypatch.setattr(Turn, "_call", lambda turn, *a: self.around(turn, call(turn, *a), a[1]))

    async def around(self, turn, step, *inner):
        try:
            self.edge(turn)
            result = await step
            self.edge(turn)
            return result
        finally:
            for coroutine in (step, *inner):
                coroutine.close()

    def edge(self, turn):
        if turn._attempt.id == self.attempt_id:
            self.edges_left -= 1
            if self.edges_left == -1:
                raise asyncio.CancelledError


async def work_until_decided(scene):
    """Until the newest attempt has ended, or is in the queue and has been asked about again."""

    async def decided():
        await scene.stack.db.value(
            "UPDATE attempts SET due_at = CASE WHEN id = (SELECT max(id) FROM attempts) THEN now()"
            " ELSE now() + interval '1 hour' END WHERE is_live(status)"
        )
        await scene.work_once()
        await deadlines.enforce(scene.stack.core)
        [attempt] = await scene.stack.db.rows(_NEWEST)
        stuck = attempt["escalated"] and attempt["polls"] > 3 and not scene.sim.pending()
        return attempt if attempt["finished_at"] or (stuck and not attempt["accepted"]) else None

    return await eventually(decided)


async def begin(scene, operation):
    request_id = await scene.collect()
    if operation != "collect":
        await work_until_decided(scene)
        await scene.work_once()
        refunds = f"/v1/payment-requests/{request_id}/refunds"
        path = refunds if operation == "refund" else "/v1/payouts"
        assert (await scene.merchant.api.post(path, amount=scene.amount)).status == 201
    return await scene.stack.db.value(_NEWEST)


@pytest.mark.parametrize("operation", ["collect", *long("refund", "payout")])
@pytest.mark.parametrize("name", NAMES)
async def test_a_kill_between_any_two_steps_moves_money_at_most_once(
    stage, monkeypatch, name, operation
):
    scene = await stage(name, {"escalate_unknown_after_s": 0.001}, works=False)
    core, killer = scene.stack.core, Killer(monkeypatch)
    if name == "stripe":
        payee = await accounts.get(core, scene.merchant.id)
        await payouts.set_destination(core, payee, name, "acct_1", "test")
    record = scene.sim.charges if operation == "collect" else scene.sim.sent_out

    for edge in itertools.count():
        before = len(record())
        killer.attempt_id, killer.edges_left = await begin(scene, operation), edge
        attempt = await work_until_decided(scene)

        moved = len(record()) - before
        assert attempt["operation"] == operation
        if attempt["status"] == "unknown":
            # Only a call with no key, cut off before its reply was saved, is left to the operator.
            assert (name, attempt["sends"]) == ("mpesa", 1) and operation != "payout"
            assert moved <= 1
        else:
            assert (attempt["status"], moved) == ("succeeded", 1)
        if killer.edges_left >= 0:
            break
    assert edge >= 6


@pytest.mark.parametrize("name", [NAMES[0], *long(*NAMES[1:])])
async def test_another_server_settles_what_a_killed_one_had_sent(stage, name):
    scene = await stage(name, {"lease_s": 1}, works=False)
    doomed = await scene.stack.spawn("--no-web")
    request_id = await scene.collect("hang+lose_callback")
    await eventually(lambda: asyncio.sleep(0, scene.sim.charges()))
    doomed.kill()

    assert (await work_until_decided(scene))["sends"] == 1
    assert (await scene.merchant.request(request_id))["status"] == "paid"
    assert len(scene.sim.charges()) == 1


async def test_workers_side_by_side_send_each_attempt_once(stage):
    scene = await stage("mpesa", {"concurrency": 4}, works=False)
    asked = [await scene.collect() for _ in range(24)]

    async def all_paid():
        await asyncio.gather(*(scene.work_once() for _ in range(3)))
        return await scene.merchant.balance() == "3600.00"

    await eventually(all_paid)
    assert len(scene.sim.transactions) == len(asked)


async def test_a_worker_that_lost_its_lease_neither_sends_nor_releases(stage):
    scene = await stage("momo", works=False)
    db, request_id = scene.stack.db, await scene.collect()
    take = "SELECT take_attempts('momo', 1, 1, 1, 0)"
    paused, _ = await db.value(take), await db.value(take)

    held = paused["id"], paused["fence"]
    assert not await db.value("SELECT begin_send($1, $2, 1, NULL)", *held)
    await db.value("SELECT attempt_failed($1, $2, $3, $4)", *held, {"state": "failed"}, {})
    assert (await scene.merchant.request(request_id))["status"] == "processing"


async def test_after_a_restore_nothing_is_sent_twice_or_before_reconciling(stage):
    scene = await stage("mpesa", {"escalate_unknown_after_s": 0.001}, works=False)
    stack = scene.stack
    sent_in_lost_future, never_sent = await scene.collect(), await scene.collect()
    first = await scene.attempt(sent_in_lost_future)
    scene.sim.pay_directly(first["msisdn"], scene.amount, first["reference"])

    assert await halt.halt(stack.db, "restored", "test") == 2
    fresh = await scene.collect()
    await scene.work_once()
    statuses = [
        (await scene.attempt(r))["status"] for r in (sent_in_lost_future, never_sent, fresh)
    ]
    assert statuses == ["succeeded", "unknown", "queued"]

    status, output = await stack.cli("sends", "resume")
    assert status == 1 and "Not reconciled since the halt: momo, mpesa, stripe" in output
    await halt.resume(stack.core, "test", unreconciled=True)
    assert (await work_until_decided(scene))["status"] == "succeeded"
    assert len(scene.sim.transactions) == 2


@pytest.mark.parametrize(("age", "status"), [("1 hour", "succeeded"), ("2 days", "unknown")])
async def test_a_card_charged_in_a_lost_future_is_never_called_failed(stage, age, status):
    scene = await stage("stripe", works=False)
    request_id = await scene.collect("lose_callback")
    core = scene.stack.core
    attempt = await attempts.find(core, (await scene.attempt(request_id))["id"])
    stripe, order = core.providers.get("stripe"), attempt.order(scene.stack.url)
    await stripe.send(replace(order, provider_ref=(await stripe.prepare(order)).provider_ref))
    await core.db.value(f"UPDATE attempts SET created_at = now() - interval '{age}'")

    await halt.halt(core.db, "restored", "test")
    assert (await work_until_decided(scene))["status"] == status
    assert len(scene.sim.charges()) == 1
