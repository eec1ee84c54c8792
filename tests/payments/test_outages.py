"""The database goes away between two statements of one call."""

import itertools

import pytest

from payments.database import Database, unreachable
from tests.support.schedules import propose

STATE = """
    SELECT (SELECT count(*) FROM postings), (SELECT count(*) FROM attempts),
        (SELECT count(*) FROM links), ARRAY(SELECT status FROM schedules ORDER BY id),
        (SELECT count(*) FROM requests WHERE status <> 'pending'), (SELECT count(*) FROM blocks)
"""


async def calls_of(stack):
    shop, payer = await stack.merchant(msisdn="+254722000001"), await stack.customer()
    paid, waiting = await shop.ask(payer.msisdn), await shop.ask(payer.msisdn)
    await payer.pay(paid)
    proposal = await propose(shop, payer.msisdn)
    link = await shop.api.post("/v1/payment-links", amount="20")
    own = {"amount": "100", "pin": payer.pin}
    return {
        "pay": (payer, f"/v1/payer/requests/{waiting}/pay", {"pin": payer.pin}),
        "top up": (payer, "/v1/payer/top-ups", {"amount": "100"}),
        "withdraw": (payer, "/v1/payer/withdrawals", own),
        "pay a link": (
            payer,
            f"/v1/payer/checkouts/{link['code']}/payments",
            own | {"amount": "20"},
        ),
        "order": (payer, "/v1/payer/schedules", own | {"till": shop.till, "frequency": "daily"}),
        "agree": (payer, f"/v1/payer/schedules/{proposal}/agree", own),
        "block": (payer, f"/v1/payer/blocks/{shop.id}", {}),
        "cancel": (shop, f"/v1/payment-requests/{waiting}/cancel", {}),
        "refund": (shop, f"/v1/payment-requests/{paid}/refunds", {}),
        "pay out": (shop, "/v1/payouts", {"amount": "100"}),
        "make a link": (shop, "/v1/payment-links", {"amount": "20"}),
    }


@pytest.mark.parametrize(
    "name",
    [
        *("pay", "top up", "withdraw", "pay a link", "order", "agree", "block"),
        *("cancel", "refund", "pay out", "make a link"),
    ],
)
async def test_retryable_is_said_only_while_nothing_has_changed(start, monkeypatch, name):
    stack = await start(works=False)
    caller, path, body = (await calls_of(stack))[name]
    before, acquire = await stack.db.rows(STATE), Database._acquire

    for lasts in itertools.count():
        statements = itertools.count()

        async def until_it_goes(self, statements=statements, lasts=lasts):
            if next(statements) >= lasts:
                raise unreachable(OSError())
            return await acquire(self)

        with monkeypatch.context() as patch:
            patch.setattr(Database, "_acquire", until_it_goes)
            answer = await caller.api.post(path, key="one", **body)
        if await stack.db.rows(STATE) != before:
            assert answer.status < 300 or answer["category"] == "unknown"
            return
        assert answer["category"] == "retryable"
