import pytest

from payments.errors import Unavailable
from payments.providers.base import State

REQUEST = "/collection/v1_0/requesttopay"


@pytest.fixture
def name():
    return "momo"


@pytest.mark.parametrize(
    ("status", "body", "category", "ambiguous"),
    [
        (429, "", "retryable", True),
        (502, "Bad Gateway", "retryable", True),
        (503, {"code": "SERVICE_UNAVAILABLE"}, "retryable", True),
        (504, "", "retryable", True),
        (500, {"code": "INTERNAL_PROCESSING_ERROR"}, "retryable", True),
        (500, "", "retryable", True),
        (400, "", "invalid", False),
        (401, {"message": "Access denied due to invalid subscription key."}, "invalid", False),
        (403, "", "invalid", False),
        (500, {"code": "NOT_ALLOWED"}, "invalid", False),
        (500, {"code": "NOT_ALLOWED_TARGET_ENVIRONMENT"}, "invalid", False),
        (500, {"code": "INVALID_CALLBACK_URL_HOST"}, "invalid", False),
        (500, {"code": "INVALID_CURRENCY"}, "invalid", False),
        (409, {"code": "SOMETHING_NEW"}, "unknown", True),
        (302, "", "unknown", True),
    ],
)
async def test_answers_to_a_request(rig, status, body, category, ambiguous):
    rig.script(REQUEST, status, body)
    _, report = await rig.send()
    assert (report.state, report.category, report.ambiguous) == (State.ERROR, category, ambiguous)
    assert rig.simulator.calls[REQUEST] == 1


async def test_a_repeat_is_answered_409_which_means_that_the_first_arrived(rig):
    order, _ = await rig.send(fault="hold")
    assert (await rig.provider.send(order)).state is State.PENDING
    assert len(rig.world.inbox.messages(rig.msisdn)) == 1


@pytest.mark.parametrize("as_object", [True, False])
async def test_reasons_for_failure(rig, as_object):
    payer = (
        "NOT_ENOUGH_FUNDS PAYER_LIMIT_REACHED APPROVAL_REJECTED PAYMENT_NOT_APPROVED EXPIRED "
        "TRANSACTION_CANCELED COULD_NOT_PERFORM_TRANSACTION INTERNAL_PROCESSING_ERROR "
        "LOW_BALANCE_OR_PAYEE_LIMIT_REACHED_OR_NOT_ALLOWED SOMETHING_NEW"
    )
    ours = "PAYER_NOT_FOUND PAYEE_NOT_FOUND PAYEE_NOT_ALLOWED_TO_RECEIVE NOT_ALLOWED"
    for reasons, category in ((payer, "action_required"), (ours, "invalid")):
        for reason in reasons.split():
            given = {"code": reason, "message": ""} if as_object else reason
            rig.script(REQUEST, 200, {"status": "FAILED", "reason": given})
            report = await rig.provider.look_up(rig.order())
            assert (report.state, report.category, report.detail) == (
                State.FAILED,
                category,
                reason,
            )


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (404, {"code": "RESOURCE_NOT_FOUND"}),
        (500, {"code": "NOT_ALLOWED"}),
        (500, ""),
        (200, {"status": "ONGOING"}),
    ],
)
async def test_an_accepted_request_with_no_status_settles_nothing(rig, status, body):
    rig.script(REQUEST, status, body)
    assert (await rig.provider.look_up(rig.order(accepted=True))).state is State.ERROR


async def test_a_success_reports_the_sum_that_mtn_names(rig):
    status = {"status": "SUCCESSFUL", "amount": 500, "financialTransactionId": 23503452}
    rig.script(REQUEST, 200, status | {"currency": "UGX"})
    report = await rig.provider.look_up(rig.order())
    assert (report.amount, report.currency, report.receipt) == (500, "UGX", "23503452")


async def test_an_expired_token_is_replaced_and_a_good_one_reused(rig):
    await rig.send()
    await rig.send()
    rig.simulator.tokens.clear()
    assert (await rig.send())[1].state is State.PENDING
    assert rig.simulator.calls["/collection/token/"] == 2


@pytest.mark.parametrize("wrong", ["api_key", "subscription_key"])
async def test_wrong_credentials_are_invalid_and_not_quoted(rig, wrong):
    keys = rig.simulator.settings["collection"] | {wrong: "mistyped"}
    report = await rig.configure(collection=keys).send(rig.order())
    assert (report.category, report.ambiguous) == ("invalid", False)
    assert "mistyped" not in report.detail


async def test_the_sandbox_is_sent_euros_and_reports_our_currency(rig):
    rig.provider = rig.configure(environment="sandbox")
    report = await rig.outcome((await rig.send())[0])
    assert (report.amount, report.currency) == (5_000, "UGX")
    assert rig.simulator.charges()[0]["currency"] == "EUR"


async def test_our_own_empty_float_is_not_blamed_on_the_payee(rig):
    payout, _ = await rig.send("payout", "insufficient_funds")
    assert (await rig.outcome(payout)).code == "float_exhausted"


async def test_the_name_check_tells_no_account_from_no_answer(rig):
    rig.script("basicuserinfo", 200, {"given_name": " Akello ", "family_name": "Opio"})
    assert await rig.provider.name_of(rig.msisdn) == "Akello Opio"
    assert await rig.provider.name_of(rig.msisdn)
    rig.simulator.unregistered.add(rig.msisdn)
    assert await rig.provider.name_of(rig.msisdn) is None
    rig.simulator.faults.set(outage="down")
    with pytest.raises(Unavailable):
        await rig.provider.name_of(rig.msisdn)
