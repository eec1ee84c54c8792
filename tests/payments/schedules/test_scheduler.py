import asyncio
from datetime import date, timedelta

import pytest

from payments import ledger, merchants
from payments.transition import Move
from tests.support.schedules import act, agreed, drain, history, next_date, told, wake


@pytest.fixture
async def stack(start):
    return await start(works=False)


@pytest.fixture
async def shop(stack):
    return await stack.merchant()


@pytest.fixture
async def amina(stack):
    return await stack.customer("1000")


async def read(shop, schedule):
    return (await shop.api.get(f"/v1/schedules/{schedule}")).json


async def test_notice_comes_a_day_before_each_charge(stack, shop, amina):
    schedule = await agreed(shop, amina, frequency="weekly")
    await drain(stack)
    assert await stack.db.value("SELECT next_at - wake_at FROM schedules") == timedelta(days=1)
    await wake(stack, schedule)
    [notice] = await told(stack, "schedule.upcoming")
    assert (notice["number"], notice["amount"], await amina.balance()) == (2, 100_00, "900.00")
    await wake(stack, schedule)
    assert await amina.balance() == "800.00"


async def test_the_end_date_is_the_last_that_can_be_charged(stack, shop, amina):
    today = await stack.db.value("SELECT (now() AT TIME ZONE 'Africa/Nairobi')::date")
    schedule = await agreed(shop, amina, frequency="weekly", ends_on=str(today + timedelta(14)))
    for _ in range(5):
        await next_date(stack, schedule)
    assert await history(shop, schedule) == ["paid"] * 3
    assert (await read(shop, schedule))["status"] == "finished"


@pytest.mark.parametrize(("days_late", "charged"), [(2, ["paid"]), (5, ["missed: too_late"])])
async def test_an_outage_brings_at_most_one_late_charge_and_only_after_notice(
    stack, shop, amina, days_late, charged
):
    schedule = await agreed(shop, amina, frequency="weekly")
    await stack.db.value("UPDATE schedules SET starts_on = starts_on - $1::integer", 21 + days_late)
    await stack.db.value(
        "UPDATE schedules s SET next_at = occurrence_time(s, 1), wake_at = occurrence_time(s, 1)"
    )
    await drain(stack)
    assert await amina.balance() == "1000.00"
    if charged == ["paid"]:
        wait = await stack.db.value("SELECT wake_at - now() FROM schedules")
        assert timedelta(minutes=55) < wait <= timedelta(hours=1)
        await stack.db.value("UPDATE schedules SET wake_at = now()")
        await drain(stack)
    assert await history(shop, schedule) == ["missed: too_late"] * 3 + charged
    assert len(await told(stack, "schedule.upcoming")) == charged.count("paid")
    after = await read(shop, schedule)
    assert date.fromisoformat(after["next_at"][:10]) - date.fromisoformat(
        after["starts_on"]
    ) == timedelta(days=28)


async def test_a_short_wallet_is_not_tried_again_but_may_be_paid_by_hand(stack, shop, amina):
    schedule = await agreed(shop, amina, "1500")
    await drain(stack)
    [failure] = await told(stack, "schedule.charge_failed")
    assert failure["code"] == "insufficient_funds"
    await ledger.credit_wallet(stack.core, amina.id, 1000_00, "deposit", "test")
    await drain(stack)
    assert await history(shop, schedule) == ["pending"]
    assert (await amina.pay(failure["request_id"]))["outcome"] == "paid"


async def test_three_unpaid_in_a_row_pause_it_until_the_payer_agrees_again(stack, shop, amina):
    schedule = await agreed(shop, amina, "1500")
    for _ in range(4):
        await next_date(stack, schedule)
    assert await history(shop, schedule) == ["pending"] * 3
    assert await told(stack, "schedule.paused") == [{"reason": "unpaid"}]
    await ledger.credit_wallet(stack.core, amina.id, 1000_00, "deposit", "test")
    await act(amina, schedule, "agree", amount="1500", pin=amina.pin)
    await next_date(stack, schedule)
    assert (await history(shop, schedule))[3:] == ["paid"]


@pytest.mark.parametrize(("code", "status"), [("no_account", "paused"), ("timed_out", "active")])
async def test_only_a_source_that_cannot_recover_pauses_it_at_once(
    stack, shop, amina, code, status
):
    schedule = await agreed(shop, amina, source="mpesa")
    await drain(stack)
    [(request, attempt)] = await stack.db.rows("SELECT request_id, id FROM attempts")
    await stack.db.value("UPDATE schedules SET noticed = true")  # The failure is learnt late.
    await stack.core.transition(Move(request, "release", attempt_id=attempt, code=code))
    await next_date(stack, schedule)
    assert (await read(shop, schedule))["status"] == status


async def test_a_frozen_payer_or_suspended_merchant_misses_the_date(stack, shop, amina):
    schedule = await agreed(shop, amina)
    freeze = "UPDATE accounts SET active = NOT $2 WHERE id = $1"
    await stack.db.value(freeze, amina.id, True)
    await next_date(stack, schedule)
    await stack.db.value(freeze, amina.id, False)
    await merchants.set_approved(stack.core, shop.id, False, "test")
    await next_date(stack, schedule)
    assert await told(stack, "schedule.upcoming") == []
    await merchants.set_approved(stack.core, shop.id, True, "test")
    await next_date(stack, schedule)
    expected = ["missed: account_frozen", "missed: payee_unavailable", "paid"]
    assert await history(shop, schedule) == expected


async def test_the_next_owner_of_a_detached_number_is_never_charged(stack, shop, amina):
    schedule = await agreed(shop, amina)
    await stack.db.value("UPDATE accounts SET msisdn = NULL WHERE id = $1", amina.id)
    newcomer = await stack.customer("1000", msisdn=amina.msisdn)
    await drain(stack)
    assert (await read(shop, schedule))["reason"] == "number_detached"
    assert (await newcomer.api.get("/v1/payer/schedules"))["data"] == []
    assert await shop.balance() == "0.00"


async def test_a_refused_request_does_not_hold_up_its_batch(stack, shop, amina):
    small, large = await agreed(shop, amina, "10"), await agreed(shop, amina, "100")
    await stack.db.value("UPDATE merchants SET fee_fixed = 2000")
    await drain(stack)
    assert await history(shop, small) == ["missed: amount_below_fee"]
    assert await history(shop, large) == ["paid"]


@pytest.mark.parametrize("action", ["cancel", "pause"])
async def test_nothing_is_charged_after_a_racing_stop_has_been_answered(stack, shop, amina, action):
    async def stop(schedule):
        return (await act(amina, schedule, action))["next_number"], await history(shop, schedule)

    for round in range(12):
        schedule = await agreed(shop, amina, "10")

        async def charge(delay_s=round * 0.001):
            await asyncio.sleep(delay_s)
            await drain(stack)

        _, (next_number, when_answered) = await asyncio.gather(charge(), stop(schedule))
        await drain(stack)
        paid = (await history(shop, schedule)).count("paid")
        assert paid == when_answered.count("paid")
        assert not (next_number == 1 and paid)


@pytest.mark.parametrize(
    ("corruption", "invariant"),
    [
        ("UPDATE schedules SET next_number = 1", "has one occurrence"),
        ("UPDATE requests SET origin_id = NULL", "on terms that its payer agreed to"),
        ("UPDATE consents SET amount = 1", "on terms that its payer agreed to"),
        ("UPDATE consents SET source = 'mpesa'", "only from the source"),
    ],
)
async def test_verify_finds_a_corrupted_schedule(start, corruption, invariant):
    stack = await start(works=False, audited=False)
    await agreed(await stack.merchant(), await stack.customer())
    await drain(stack)
    await stack.db.value("ALTER TABLE consents DISABLE TRIGGER append_only")
    await stack.db.value(corruption)
    [finding] = await stack.breaches()
    assert invariant in finding.invariant
