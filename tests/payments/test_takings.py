import asyncio
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from payments import merchants, takings


async def test_takings_follow_fees_and_refunds_however_often_they_are_read(stack, monkeypatch):
    monkeypatch.setattr(takings, "_BATCH", 5)
    shop, other = await stack.merchant(fee_basis_points=200), await stack.merchant("Other")
    merchant, payer = await merchants.get(stack.core, shop.id), await stack.customer("5000")

    async def pay(to, amount):
        request_id = await to.ask(payer.msisdn, amount)
        assert (await payer.pay(request_id))["outcome"] == "paid"
        await takings.today(stack.core, merchant)
        return request_id

    assert (await takings.today(stack.core, merchant)).hours == []
    first, *_ = await asyncio.gather(*(pay(shop, "100") for _ in range(12)), pay(other, "7"))
    await shop.ask(payer.msisdn, "999")
    assert (await shop.api.post(f"/v1/payment-requests/{first}/refunds", amount="50")).status == 201

    taken = await takings.today(stack.core, merchant)
    assert (taken.count, taken.amount, taken.fees, taken.refunded) == (12, 1200_00, 23_00, 50_00)
    assert await shop.balance() == "1127.00"
    await stack.db.value("TRUNCATE takings, takings_marks")
    assert await takings.today(stack.core, merchant) == taken


async def test_the_day_starts_at_the_merchants_own_midnight(stack):
    shop, payer = await stack.merchant(), await stack.customer()
    merchant = await merchants.get(stack.core, shop.id)
    midnight = datetime.now(ZoneInfo("Africa/Nairobi")).replace(
        hour=0, minute=0, second=0, microsecond=0
    )
    await stack.db.value("ALTER TABLE postings DISABLE TRIGGER append_only")
    await stack.db.value("UPDATE postings SET created_at = $1", midnight - timedelta(days=9))
    # The last two are out of order, as a slow transaction leaves them.
    for amount, seconds in (("1", -86_400), ("2", -3_600), ("40", 0), ("8", -1)):
        request_id = await shop.ask(payer.msisdn, amount)
        await payer.pay(request_id)
        await stack.db.value(
            "UPDATE postings SET created_at = $1 WHERE subject_id = $2",
            midnight + timedelta(seconds=seconds),
            request_id,
        )
    await stack.db.value("ALTER TABLE postings ENABLE TRIGGER append_only")
    await stack.db.value("INSERT INTO takings_marks VALUES ($1, '2020-01-01', 1)", shop.id)
    await stack.db.value("INSERT INTO takings VALUES ($1, 9, 1, 500, 0, 0)", shop.id)

    taken = await takings.today(stack.core, merchant)
    assert [(hour.hour, hour.amount) for hour in taken.hours] == [(0, 40_00)]
