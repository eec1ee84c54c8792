"""Setting up schedules, and moving them through time."""

from payments.schedules import scheduler


async def propose(shop, msisdn, amount="100", frequency="daily", **terms):
    answer = await shop.api.post(
        "/v1/schedules",
        msisdn=msisdn,
        amount=amount,
        currency=shop.currency,
        frequency=frequency,
        **terms,
    )
    assert answer.status == 201, answer.json
    return answer["id"]


async def act(customer, schedule_id, action, **body):
    return await customer.api.post(f"/v1/payer/schedules/{schedule_id}/{action}", **body)


async def agreed(shop, customer, amount="100", source=None, **terms):
    schedule_id = await propose(shop, customer.msisdn, amount, **terms)
    answer = await act(
        customer, schedule_id, "agree", amount=amount, pin=customer.pin, source=source
    )
    assert answer["status"] == "active"
    return schedule_id


async def drain(stack):
    while await scheduler.run_due(stack.core):
        pass


async def wake(stack, schedule_id):
    """Do what the scheduler would do when it next came to this schedule."""
    await stack.db.value(
        "UPDATE schedules SET wake_at = now(),"
        " next_at = CASE WHEN wake_at >= next_at THEN now() ELSE now() + interval '2 hours' END"
        " WHERE id = $1 AND wake_at IS NOT NULL",
        schedule_id,
    )
    await drain(stack)


async def next_date(stack, schedule_id):
    """Go through the notice and the charge of the next date."""
    position = "SELECT (next_number, status) FROM schedules WHERE id = $1"
    before = await stack.db.value(position, schedule_id)
    for _ in range(2):
        if await stack.db.value(position, schedule_id) == before:
            await wake(stack, schedule_id)


async def history(shop, schedule_id):
    listed = await shop.api.get(f"/v1/schedules/{schedule_id}/occurrences")
    return [o["request_status"] or f"{o['outcome']}: {o['reason']}" for o in listed["data"][::-1]]


async def told(stack, topic):
    """With the workers off, the outbox holds everything that was announced."""
    rows = await stack.db.rows("SELECT detail FROM outbox WHERE topic = $1 ORDER BY id", topic)
    return [row["detail"] for row in rows]
