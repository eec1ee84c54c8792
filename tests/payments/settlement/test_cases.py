import asyncio
import csv
from decimal import Decimal

import pytest

from payments import paying
from payments.errors import Conflict, Invalid
from payments.settlement import cases, owed
from tests.support.checkout import Guest
from tests.support.stack import eventually


async def resolve(scene, case, action, target=None):
    core = scene.stack.core
    return await cases.resolve(core, case["id"], action, actor="op", note="why", target=target)


async def stuck(stage, name="mpesa"):
    """A prompt that the payer has not answered, now in the queue."""
    scene = await stage(name, {"escalate_after_s": 0.2})
    request_id = await scene.collect("hold")
    await scene.attempt(request_id, "accepted")
    return scene, request_id, await scene.case("unknown_outcome")


async def returned(scene):
    await eventually(lambda: scene.stack.db.rows("SELECT FROM postings WHERE kind = 'return_sent'"))
    assert [out["amount"] for out in scene.sim.sent_out()] == [scene.amount]
    assert await scene.holds("suspense") == 0


async def test_the_operator_confirms_a_payment_once_and_is_audited(stage):
    scene, request_id, case = await stuck(stage)
    with pytest.raises(Invalid, match="needs the provider's receipt"):
        await resolve(scene, case, "succeeded")
    with pytest.raises(Invalid, match="allows: succeeded, failed, abandon"):
        await resolve(scene, case, "write_off")
    results = await asyncio.gather(
        *(resolve(scene, case, "succeeded", "TAB1234567") for _ in range(3)), return_exceptions=True
    )
    assert sorted(type(result).__name__ for result in results) == ["Case", "Conflict", "Conflict"]
    [attempt] = (await scene.merchant.until(request_id, "paid"))["attempts"]
    assert attempt["provider_receipt"] == "TAB1234567"
    audited = "SELECT actor, action FROM audit_log WHERE subject_id = $1"
    assert list(map(tuple, await scene.stack.db.rows(audited, case["id"]))) == [
        ("op", "case.succeeded")
    ]


@pytest.mark.parametrize("action", ["abandon", "failed"])
async def test_late_money_pays_a_request_that_is_still_pending(stage, action):
    scene, request_id, case = await stuck(stage)
    await resolve(scene, case, action)
    [attempt] = (await scene.merchant.until(request_id, "pending"))["attempts"]
    assert attempt["outcome"] == {"abandon": "unknown", "failed": "failed"}[action]

    await scene.sim.release()
    [attempt] = (await scene.merchant.until(request_id, "paid"))["attempts"]
    assert (attempt["id"], attempt["outcome"]) == (case["attempt_id"], "succeeded")


async def test_late_money_for_a_request_paid_another_way_goes_back(stage):
    scene, request_id, case = await stuck(stage)
    await resolve(scene, case, "abandon")
    payer = await scene.stack.customer(msisdn=(await scene.attempt(request_id))["msisdn"])
    assert (await payer.pay(request_id))["outcome"] == "paid"
    await scene.sim.release()
    await returned(scene)
    assert await scene.merchant.balance() == "150.00"


async def test_a_return_that_fails_goes_back_to_the_queue(stage):
    scene, request_id, case = await stuck(stage, "momo")
    await paying.cancel(scene.stack.core, scene.merchant.id, request_id)
    await resolve(scene, case, "abandon")
    scene.sim.faults.set(next_out=["decline"])
    await scene.sim.release()
    failed = "SELECT FROM disbursements WHERE status = 'failed'"
    await eventually(lambda: scene.stack.db.rows(failed))

    late = await scene.case("late_money")
    assert (late["held"], await scene.holds("suspense")) == (True, 5000)
    await resolve(scene, late, "return")
    await returned(scene)


async def test_another_sum_than_was_asked_pays_nothing_and_waits_in_suspense(stage):
    scene, request_id, _ = await stuck(stage, "momo")
    scene.sim.pending()[0].amount = Decimal(4000)
    await scene.sim.release()
    case = await scene.case("wrong_amount")
    assert (case["amount"], await scene.holds("suspense")) == (4000, 4000)
    assert (await scene.merchant.request(request_id))["status"] == "pending"

    with pytest.raises(Conflict, match="not pending for this amount"):
        await resolve(scene, case, "request", request_id)
    await resolve(scene, case, "account", scene.merchant.till)
    assert await scene.merchant.balance() == "4000"


async def test_a_payout_that_arrives_after_its_release_becomes_a_debt(stage):
    scene = await stage("momo", {"escalate_after_s": 2})
    await scene.paid()
    scene.sim.faults.set(next_out=["hold"])
    await scene.merchant.api.post("/v1/payouts", amount="5000")
    await eventually(lambda: asyncio.sleep(0, scene.sim.pending()))
    await resolve(scene, await scene.case("unknown_outcome"), "failed")
    assert (await scene.merchant.api.post("/v1/payouts", amount="3000")).status == 201

    await scene.sim.release()
    await resolve(scene, await scene.case("late_payout"), "account", scene.merchant.id)
    lines = [line async for line in owed.as_csv(scene.stack.db)]
    assert [row[-1] for row in csv.reader(lines) if row[0] == "owes_us"] == ["-3000"]

    await scene.paid()
    refused = await scene.merchant.api.post("/v1/payouts", amount="2001")
    assert refused["code"] == "insufficient_funds"
    await eventually(lambda: scene.stack.db.rows("SELECT FROM postings WHERE kind = 'recovery'"))
    assert await scene.merchant.balance() == "2000"


async def test_who_is_owed_what_needs_only_the_database(stage, database_url):
    scene = await stage("mpesa", works=False)
    customer = await scene.stack.customer(name="=Amina Wekesa")
    await customer.pay(await scene.merchant.ask(customer.msisdn))
    await customer.api.post("/v1/payer/withdrawals", amount="100", pin=customer.pin)
    scene.stack.config.unlink()

    status, output = await scene.stack.cli("books", "owed", "--database-url", database_url)
    rows = sorted(csv.DictReader(output.removeprefix("\ufeff").splitlines()), key=str)
    assert status == 0
    assert [(row["kind"], row["name"], row["phone"], row["amount"]) for row in rows] == [
        ("merchant", "Mama Njeri", f"'{scene.merchant.msisdn}", "150.00"),
        ("pending_payout", "'=Amina Wekesa", f"'{customer.msisdn}", "100.00"),
        ("wallet", "'=Amina Wekesa", f"'{customer.msisdn}", "750.00"),
    ]


CORRUPTIONS = {
    "Every live attempt": "UPDATE attempts SET due_at = NULL",
    "Each reserve holds": "UPDATE disbursements SET currency = 'UGX' WHERE status = 'pending'",
    "Each suspense account": "INSERT INTO cases (kind, provider, amount, currency, held, detail)"
    " VALUES ('missing_here', 'mpesa', 1, 'KES', true, '')",
    "Refunds add up": "UPDATE requests SET refunded = 1",
    "Money going out stands": "UPDATE attempts SET status = 'failed' WHERE operation = 'payout'",
    "Money going out has left": "UPDATE disbursements SET fee = 1",
    "Money collected": "UPDATE requests SET attempt_id = NULL",
}


async def test_each_invariant_notices_its_own_corruption(stage):
    scene = await stage("mpesa", works=False, audited=False)
    request_id = await scene.collect("early_callback")
    await scene.work_once()
    await scene.work_once()
    await scene.merchant.until(request_id, "paid")
    await scene.merchant.api.post("/v1/payouts", amount="100")

    for invariant, corruption in CORRUPTIONS.items():
        before = [finding.invariant for finding in await scene.stack.breaches()]
        assert not any(name.startswith(invariant) for name in before)
        await scene.stack.db.value(corruption)
        assert any(f.invariant.startswith(invariant) for f in await scene.stack.breaches())


async def test_late_money_counts_once_towards_the_daily_limit(stage):
    limits = {"amounts": {"KES": {"per_payment": 200, "per_day": 200}}}
    scene = await stage("mpesa", {"escalate_after_s": 0.2}, limits=limits)
    request_id = await scene.collect("hold")
    await scene.attempt(request_id, "accepted")
    await resolve(scene, await scene.case("unknown_outcome"), "abandon")
    await scene.sim.release()
    await scene.attempt(request_id, "status = 'succeeded'")
    assert (await scene.merchant.request(request_id))["status"] == "paid"
    assert await scene.stack.db.value("SELECT sum(spent) FROM accounts") == 15_000


async def test_a_link_whose_late_money_goes_back_is_not_shown_as_paid(stage):
    scene = await stage("mpesa", {"escalate_after_s": 0.2})
    link = await scene.merchant.api.post("/v1/payment-links", amount="150")
    guest = await Guest.of(scene.stack, phone := scene.phone())
    scene.sim.faults.set(phones={phone: ["hold"]})
    payment = await guest.pay(link, method="mobile_money")
    await scene.attempt(payment["id"], "accepted")
    await resolve(scene, await scene.case("unknown_outcome"), "abandon")
    await scene.sim.release()
    await returned(scene)
    assert (await guest.api.get(f"/v1/guest/payments/{payment['id']}"))["status"] == "unknown"


@pytest.mark.parametrize("closes", [False, True])
async def test_a_later_failure_does_not_speak_for_an_abandoned_attempt(stage, closes):
    scene, request_id, case = await stuck(stage)
    stack, msisdn = scene.stack, (await scene.attempt(request_id))["msisdn"]
    await resolve(scene, case, "abandon")
    payer = await stack.customer(msisdn=msisdn)
    await stack.db.value("UPDATE requests SET reopens = $1", not closes)
    scene.sim.faults.set(phones={msisdn: ["decline"]})
    await payer.pay(request_id, source="mpesa")

    async def texts():
        sent = [m["text"] for m in stack.inbox.messages(msisdn) if m["channel"] == "sms"]
        return len(sent) == 2 and sent

    first, second = await eventually(texts)
    assert second == first and "No money" not in second
