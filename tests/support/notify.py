"""Shortcuts for tests of what the outbox sends."""

from tests.support.stack import eventually


def texts(stack, msisdn, channel="sms"):
    return [m["text"] for m in stack.inbox.messages(msisdn) if m["channel"] == channel]


async def drained(stack):
    """Wait until everything that was announced has been sent or given up on."""
    empty = "SELECT NOT EXISTS (TABLE outbox) AND NOT EXISTS (TABLE deliveries)"
    await eventually(lambda: stack.db.value(empty))


async def skip_waits(stack):
    """End every delay and back-off now."""
    await stack.db.value(
        "UPDATE deliveries SET due_at = NULL WHERE due_at IS NOT NULL AND NOT leased"
    )
    await stack.db.value("NOTIFY deliveries")


async def next_retry_s(stack, lane):
    """Wait for a try to fail, and return how far away the next one is."""
    return await eventually(
        lambda: stack.db.value(
            "SELECT date_part('epoch', due_at - now()) FROM deliveries"
            " WHERE lane = $1 AND tries > 0 AND NOT leased AND due_at > now()",
            lane,
        )
    )


async def called(faults, times=1):
    """Wait until a simulated service has had this many calls."""

    async def enough():
        return faults.calls >= times

    await eventually(enough)
