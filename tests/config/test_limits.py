"""Changing a limit changes what is allowed. Those not here are tested beside their subjects."""

from datetime import datetime

import pytest

from payments import names, sign_in
from payments.errors import LimitReached

PHONE = "+254711000001"


async def test_a_requests_life(start):
    limits = {"request_lifetime_s": 70, "longest_request_lifetime_s": 100}
    merchant = await (stack := await start(works=False, limits=limits)).merchant()
    await stack.customer()
    made = await merchant.request(await merchant.ask(PHONE))
    born, dies = (datetime.fromisoformat(made[name]) for name in ("created_at", "expires_at"))
    assert round((dies - born).total_seconds()) == 70
    await merchant.ask(PHONE, expires_in=100)
    refused = await merchant.api.post(
        "/v1/payment-requests", msisdn=PHONE, amount="1", currency="KES", expires_in=101
    )
    assert refused.status == 422 and "100" in refused["detail"]


async def test_uploads_in_a_day(start):
    merchant = await (await start(works=False, limits={"bulk_uploads_per_day": 1})).merchant()
    first, second = [
        await merchant.api.call(
            "POST",
            "/v1/bulk-uploads",
            data=f"Phone,Amount\n{PHONE},{n}",
            headers={"Idempotency-Key": n},
        )
        for n in "12"
    ]
    assert (first.status, second["code"]) == (201, "too_many_uploads")


async def test_a_persons_name_checks(start):
    stack = await start(works=False, limits={"name_checks_per_person_per_day": 1})
    asker, other = await stack.customer(), await stack.customer()
    await names.check(stack.core, asker.id, other.msisdn, "KES")
    with pytest.raises(LimitReached, match="limit of 1"):
        await names.check(stack.core, asker.id, other.msisdn, "KES")


async def test_sms_codes(start):
    limits = {"code_tries": 1, "code_lifetime_s": 77, "code_countries": ["KE"]}
    stack = await start(works=False, limits=limits)
    assert (await stack.api.post("/v1/auth/codes", msisdn="+256772000001")).status != 202
    await stack.api.post("/v1/auth/codes", msisdn=PHONE)
    [(code_id, left)] = await stack.db.rows("SELECT id, expires_at - now() FROM sign_in_codes")
    assert 0 < left.total_seconds() <= 77
    for code in ("wrong", sign_in.code_for(stack.core, code_id)):
        answer = await stack.api.post("/v1/auth/guest-sessions", msisdn=PHONE, code=code)
        assert answer["code"] == "invalid_code"
