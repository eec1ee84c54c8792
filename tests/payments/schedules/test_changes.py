import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from payments import paying
from payments.errors import Invalid, NotFound
from payments.schedules import changes, records
from payments.schedules.consent import Consent
from payments.schedules.records import Party
from tests.support.schedules import act, agreed, drain, history, next_date, propose, told, wake


@pytest.fixture
async def stack(start):
    return await start(works=False)


@pytest.fixture
async def shop(stack):
    return await stack.merchant()


@pytest.fixture
async def amina(stack):
    return await stack.customer("1000")


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).date().isoformat()


async def test_a_proposal_is_charged_only_once_agreed_with_the_pin(stack, shop, amina):
    schedule = await propose(shop, amina.msisdn, count=2, reference="flat 4")
    await drain(stack)
    assert (await act(amina, schedule, "agree", amount="100"))["code"] == "pin_required"
    assert (await act(amina, schedule, "agree", amount="100", pin="9999"))["code"] == "wrong_pin"
    await drain(stack)
    assert await amina.balance() == "1000.00"

    for _ in range(2):
        assert (await act(amina, schedule, "agree", amount="100", pin=amina.pin)).status == 200
    await drain(stack)
    [request] = (await shop.api.get("/v1/payment-requests", reference="flat 4"))["data"]
    assert (request["kind"], request["paid_via"]) == ("schedule", "schedule")
    assert request["origin_id"] == schedule
    assert len(await told(stack, "schedule.agreed")) == 1

    await next_date(stack, schedule)
    assert await history(shop, schedule) == ["paid", "paid"]
    assert (await shop.api.get(f"/v1/schedules/{schedule}"))["status"] == "finished"
    assert await amina.balance() == "800.00"


async def test_a_payer_starts_a_standing_order_once_per_key(stack, shop, amina):
    brian = await stack.customer(None, name="Brian Mwangi")
    order = {"amount": "50", "frequency": "weekly", "pin": amina.pin}
    first, again = await asyncio.gather(
        *(amina.api.post("/v1/payer/schedules", "k", msisdn=brian.msisdn, **order) for _ in "12")
    )
    assert (first["id"], first["payee_name"]) == (again["id"], "Brian M.")
    assert (await amina.api.post("/v1/payer/schedules", till=shop.till, **order)).status == 201
    await drain(stack)
    assert (await brian.balance(), await shop.balance()) == ("50.00", "50.00")
    own = await amina.api.post("/v1/payer/schedules", msisdn=amina.msisdn, **order)
    assert own["code"] == "own_account"


async def test_a_new_amount_waits_for_consent_to_that_very_amount(stack, shop, amina):
    schedule = await agreed(shop, amina)
    await shop.api.post(f"/v1/schedules/{schedule}/amount", amount="150")
    await shop.api.post(f"/v1/schedules/{schedule}/amount", amount="300")
    stale = await act(amina, schedule, "agree", amount="150", pin=amina.pin)
    assert stale["code"] == "terms_changed"
    await drain(stack)
    assert await amina.balance() == "900.00"

    await act(amina, schedule, "pause")
    resumed = await act(amina, schedule, "agree", amount="100", pin=amina.pin)
    assert (resumed["amount"], resumed["proposed_amount"]) == ("100.00", "300.00")
    accepted = await act(amina, schedule, "agree", amount="300", pin=amina.pin)
    assert (accepted["amount"], accepted["proposed_amount"]) == ("300.00", None)
    await next_date(stack, schedule)
    assert await amina.balance() == "600.00"

    await shop.api.post(f"/v1/schedules/{schedule}/amount", amount="500")
    declined = await act(amina, schedule, "decline")
    assert (declined["status"], declined["proposed_amount"]) == ("active", None)


async def test_skipped_and_paused_dates_are_never_charged_later(stack, shop, amina):
    schedule = await agreed(shop, amina)
    await drain(stack)
    assert (await act(amina, schedule, "skip", number=1))["code"] == "too_late_to_skip"
    assert (await act(amina, schedule, "skip", number=3))["code"] == "not_next"
    for _ in range(2):
        assert (await act(amina, schedule, "skip", number=2))["next_number"] == 3
    await act(amina, schedule, "pause")
    await next_date(stack, schedule)
    assert (await act(amina, schedule, "agree", amount="100"))["code"] == "pin_required"
    await act(amina, schedule, "agree", amount="100", pin=amina.pin)
    await next_date(stack, schedule)
    assert await history(shop, schedule) == ["paid", "skipped: payer", "skipped: paused", "paid"]


async def test_a_date_that_came_while_paused_and_unwatched_stays_unpaid(stack, shop, amina):
    schedule = await agreed(shop, amina)
    await act(amina, schedule, "pause")
    await act(amina, schedule, "agree", amount="100", pin=amina.pin)
    await drain(stack)
    assert await history(shop, schedule) == ["skipped: paused"]


async def test_cancelling_also_cancels_the_unpaid_request(stack, shop, amina):
    schedule = await agreed(shop, amina, "5000")
    await drain(stack)
    for _ in range(2):
        assert (await act(amina, schedule, "cancel"))["status"] == "cancelled"
    assert await history(shop, schedule) == ["cancelled"]
    revived = await act(amina, schedule, "agree", amount="5000", pin=amina.pin)
    assert revived["code"] == "schedule_ended"


async def test_a_proposal_lapses_with_its_first_date(stack, shop, amina):
    schedule = await propose(shop, amina.msisdn, starts_on=in_days(3))
    lapses = await stack.db.value("SELECT (wake_at AT TIME ZONE time_zone)::text FROM schedules")
    assert lapses == f"{in_days(4)} 00:00:00"
    await stack.db.value("UPDATE schedules SET wake_at = now()")
    late = await act(amina, schedule, "agree", amount="100", pin=amina.pin)
    assert late["code"] == "schedule_ended"
    await wake(stack, schedule)
    assert (await shop.api.get(f"/v1/schedules/{schedule}"))["status"] == "expired"


async def test_blocking_a_merchant_ends_its_schedules_and_proposals(stack, shop, amina):
    await agreed(shop, amina)
    await propose(shop, amina.msisdn)
    await paying.block(stack.core, amina.id, shop.id, "app")
    listed = (await shop.api.get("/v1/schedules"))["data"]
    assert [(s["status"], s["reason"]) for s in listed] == [("cancelled", "blocked_by_payer")] * 2
    assert (await shop.api.get("/v1/schedules", live="true"))["data"] == []
    with pytest.raises(AssertionError, match="blocked_by_payer"):
        await propose(shop, amina.msisdn)


async def test_bad_terms_are_refused_by_name(stack, shop, amina):
    good = {"msisdn": amina.msisdn, "amount": "100", "currency": "KES", "frequency": "daily"}
    for change, code in (
        ({"starts_on": in_days(-2)}, "invalid_start"),
        ({"starts_on": "9999-12-31"}, "invalid_start"),
        ({"starts_on": in_days(5), "ends_on": in_days(4)}, "invalid_end"),
        ({"currency": "UGX"}, "currency_mismatch"),
        ({"amount": "250001"}, "amount_too_large"),
        ({"count": 0}, "invalid_body"),
    ):
        assert (await shop.api.post("/v1/schedules", **good | change))["code"] == code
    pending = await stack.merchant(approved=False)
    assert (await pending.api.post("/v1/schedules", **good))["code"] == "merchant_not_approved"
    answers = [await shop.api.post("/v1/schedules", **good) for _ in range(21)]
    assert [answer.status for answer in answers] == [201] * 20 + [429]


async def test_nobody_else_reaches_a_schedule(stack, shop, amina):
    schedule = await agreed(shop, amina)
    rival, brian = await stack.merchant(), await stack.customer()
    for client, base in ((rival.api, "/v1/schedules"), (brian.api, "/v1/payer/schedules")):
        assert (await client.get(base))["data"] == []
        assert (await client.get(f"{base}/{schedule}")).status == 404
        assert (await client.get(f"{base}/{schedule}/occurrences")).status == 404
        assert (await client.post(f"{base}/{schedule}/cancel")).status == 404
        assert (await client.post(f"{base}/{schedule}/skip", number=1)).status == 404


async def test_a_guest_neither_sees_nor_spends_the_wallet(stack, shop, amina):
    from_wallet, proposal = await agreed(shop, amina), await propose(shop, amina.msisdn)
    guest = Party("guest", amina.id)
    assert [schedule.id for schedule in await records.of(stack.core, guest, 10)] == [proposal]
    with pytest.raises(NotFound):
        await changes.cancel(stack.core, guest, from_wallet)
    consent = Consent(channel="web", operation_id="form", source="wallet", pin=amina.pin)
    with pytest.raises(Invalid, match="cannot pay"):
        await changes.agree(stack.core, guest, proposal, 100_00, consent)
