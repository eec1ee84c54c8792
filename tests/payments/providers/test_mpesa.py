import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from redis.asyncio import Redis

from payments.errors import Invalid
from payments.providers.base import Report, State
from payments.providers.mpesa import disbursements

PUSH, QUERY = "/mpesa/stkpush/v1/processrequest", "/mpesa/stkpushquery/v1/query"
TOKEN, STATUS = "/oauth/v1/generate", "/mpesa/transactionstatus/v1/query"
PULL = "/pulltransactions/v1/query"


@pytest.fixture
def name():
    return "mpesa"


def fault(code, message=""):
    return {"requestId": "1", "errorCode": code, "errorMessage": message}


def result(conversation, code, **values):
    listed = [{"Key": key, "Value": value} for key, value in values.items()]
    body = {"OriginatorConversationID": conversation, "ResultCode": code, "ResultDesc": "…"}
    return json.dumps({"Result": body | {"ResultParameters": {"ResultParameter": listed}}}).encode()


@pytest.mark.parametrize(
    ("status", "body", "category", "code"),
    [
        (500, fault("500.003.02"), "retryable", "provider_unavailable"),
        (500, fault("500.003.03"), "retryable", "provider_unavailable"),
        (400, fault("400.002.02", "Bad Request - Invalid Amount"), "invalid", "provider_refused"),
        (404, fault("404.001.01"), "invalid", "provider_refused"),
        (405, fault("405.001"), "invalid", "provider_refused"),
        (500, fault("500.001.1001", "Wrong credentials"), "invalid", "provider_refused"),
        (500, fault("500.001.1001", "Merchant does not exist"), "invalid", "provider_refused"),
        (500, fault("500.001.1001", "Unable to lock subscriber"), "action_required", "phone_busy"),
        (500, fault("500.001.1001", "Something new"), "unknown", "unconfirmed"),
        (500, fault("500.003.1001"), "unknown", "unconfirmed"),
        (502, "Bad Gateway", "unknown", "unconfirmed"),
        (503, "Service Unavailable", "unknown", "unconfirmed"),
        (504, "Gateway Timeout", "unknown", "unconfirmed"),
        (403, "<html>Incapsula</html>", "unknown", "unconfirmed"),
        (200, '{"ResponseCode": "0", "Checkout', "unknown", "unconfirmed"),
        (200, {"ResponseCode": "1", "CheckoutRequestID": "ws_1"}, "unknown", "unconfirmed"),
    ],
)
async def test_answers_to_a_push(rig, status, body, category, code):
    rig.script(PUSH, status, body)
    _, report = await rig.send()
    assert (report.state, report.category, report.code) == (State.ERROR, category, code)
    assert report.ambiguous is (category == "unknown")
    assert rig.simulator.calls[PUSH] == 1


async def test_results_of_a_query(rig):
    order = rig.order(provider_ref="ws_1")
    expected = {
        **dict.fromkeys(
            ["1", "4", "17", "26", "1001", "1019", "1032", "1037", "2001", "8006", "9999", 1032],
            (State.FAILED, "action_required"),
        ),
        **dict.fromkeys(["2", "3", "8", "1025", "2028", "SFC_IC0003"], (State.FAILED, "invalid")),
        "0": (State.SUCCEEDED, None),
        "4999": (State.PENDING, None),
        "E3008": (State.ERROR, "unknown"),
    }
    found = {}
    for code in expected:
        rig.script(QUERY, 200, {"CheckoutRequestID": "ws_1", "ResultCode": code})
        report = await rig.provider.look_up(order)
        found[code] = (report.state, report.category)
    assert found == expected


@pytest.mark.parametrize(
    ("status", "body", "state"),
    [
        (500, fault("500.001.1001", "The transaction is being processed"), State.PENDING),
        (500, fault("500.001.1001", "The transaction does not Exist"), State.PENDING),
        (500, fault("500.003.02"), State.ERROR),
        (200, {"CheckoutRequestID": "ws_another", "ResultCode": "0"}, State.ERROR),
    ],
)
async def test_a_query_without_a_result_settles_nothing(rig, status, body, state):
    rig.script(QUERY, status, body)
    assert (await rig.provider.look_up(rig.order(provider_ref="ws_1"))).state is state


@pytest.mark.parametrize("code", ["404.001.03", "400.003.01", "401.001"])
async def test_a_refused_token_is_replaced_and_the_push_made_once(rig, code):
    rig.script(PUSH, int(code[:3]), fault(code))
    _, report = await rig.send()
    assert report.state is State.PENDING
    assert len(rig.simulator.transactions) == 1


@pytest.mark.parametrize("failure", ["no token", "unreadable token", "refused twice", "no Redis"])
async def test_a_push_that_got_no_further_than_the_token_is_retryable(rig, failure, tmp_path):
    if failure == "no Redis":
        rig.redis = Redis(unix_socket_path=str(tmp_path / "absent"), retry=None)
        rig.provider = rig.configure()
    elif failure == "refused twice":
        for _ in range(2):
            rig.script(PUSH, 404, fault("404.001.03"))
    else:
        rig.script(TOKEN, 500 if failure == "no token" else 200, "")
    _, report = await rig.send()
    assert (report.category, report.ambiguous) == ("retryable", False)


async def test_processes_share_one_token_and_renew_it_once(rig):
    processes = [rig.configure() for _ in range(6)]
    for renewals in (1, 2):
        reports = await asyncio.gather(*(p.send(rig.order()) for p in processes * 3))
        assert {report.state for report in reports} == {State.PENDING}
        assert rig.simulator.calls[TOKEN] == renewals
        rig.simulator.tokens.clear()


async def test_a_second_prompt_to_a_busy_phone_is_refused(rig):
    await rig.send(fault="hold")
    assert (await rig.send())[1].code == "phone_busy"


async def test_a_lost_checkout_id_is_learnt_from_the_callback_even_on_a_till(rig):
    rig.provider = rig.configure(till="5555555")
    order, _ = await rig.send(fault="drop_reply")
    await rig.claim()
    report = await rig.provider.look_up(order)
    assert (report.state, report.provider_ref) == (State.SUCCEEDED, *rig.simulator.transactions)


async def test_a_callback_cannot_lend_an_attempt_a_payment_of_another_sum(rig):
    await rig.paid(amount=1_00)
    other = (await rig.claim()).claim
    lost, _ = await rig.send(fault="drop_request")
    assert (await rig.provider.confirm(lost, other)).state is State.NOT_FOUND
    made_up = Report(state=State.SUCCEEDED, provider_ref="ws_made_up", amount=lost.amount)
    report = await rig.provider.confirm(lost, made_up)
    assert (report.state, report.provider_ref) == (State.NOT_FOUND, None)


async def test_the_receipt_survives_a_query_that_lags_behind_the_callback(rig):
    order, _ = await rig.send()
    claim = (await rig.claim()).claim
    rig.script(QUERY, 500, fault("500.001.1001", "The transaction is being processed"))
    assert (await rig.provider.confirm(order, claim)).state is State.PENDING
    later = await rig.configure().look_up(order)
    assert later.receipt == rig.simulator.charges()[0]["receipt"]


async def test_a_direct_payment_of_another_sum_does_not_settle_a_lost_push(rig):
    order, _ = await rig.send(fault="drop_request")
    rig.simulator.pay_directly(rig.msisdn, "1", order.reference)
    assert (await rig.provider.look_up(order)).state is State.NOT_FOUND


async def test_a_whole_payment_is_reversed_and_any_other_refund_is_sent_by_b2c(rig):
    await rig.outcome((await rig.send("refund", **await rig.paid()))[0])
    payment = await rig.paid()
    refund, _ = await rig.send("refund", **payment | {"receipt": None})
    with_late_receipt = replace(refund, receipt=payment["receipt"])
    assert (await rig.outcome(with_late_receipt)).state is State.SUCCEEDED
    assert [sent["operation"] for sent in rig.simulator.sent_out()] == ["refund", "payout"]


async def test_a_refund_that_no_configured_way_can_make_is_refused_unsent(rig):
    payment = await rig.paid()
    rig.provider = rig.configure(b2c=None)
    _, report = await rig.send("refund", amount=50_00, **payment)
    assert (report.category, report.ambiguous) == ("invalid", False)
    rig.provider = rig.configure(initiator=None)
    whole, _ = await rig.send("refund", **payment)
    assert (await rig.outcome(whole)).state is State.SUCCEEDED


async def test_a_reversal_whose_reply_was_lost_is_found_through_its_result(rig):
    payment = await rig.paid()
    await rig.claim()
    refund, sent = await rig.send("refund", "drop_reply", **payment)
    assert sent.category == "unknown"
    claim = (await rig.claim()).claim
    report = await rig.provider.confirm(refund, claim)
    assert (report.state, report.amount) == (State.SUCCEEDED, refund.amount)


async def test_a_payment_already_reversed_keeps_the_reserve(rig):
    payment = await rig.paid()
    await rig.outcome((await rig.send("refund", **payment))[0])
    again, _ = await rig.send("refund", "early_callback", **payment)
    report = await rig.provider.look_up(again)
    assert report.state not in (State.FAILED, State.SUCCEEDED)
    assert len(rig.simulator.sent_out()) == 1


async def test_a_forged_failure_does_not_release_money_that_went_out(rig):
    payout, _ = await rig.send("payout", "early_callback")
    forged = await rig.provider.read_callback({}, result(payout.key, 1), payout)
    assert (await rig.provider.confirm(payout, forged.claim)).state is State.SUCCEEDED


async def test_a_made_up_failure_does_not_release_a_reversal_whose_reply_was_lost(rig):
    refund, _ = await rig.send("refund", "drop_reply+lose_callback", **await rig.paid())
    forged = result("made-up", 1, OriginalTransactionID=refund.receipt)
    claim = (await rig.provider.read_callback({}, forged, refund)).claim
    while (report := await rig.provider.confirm(refund, claim)).state is State.ERROR:
        pass
    assert (report.state, report.provider_ref) == (State.NOT_FOUND, None)


async def test_a_forged_status_answer_is_not_taken_for_darajas(rig):
    payout, _ = await rig.send("payout", "hold")
    for conversation in (payout.key, "guessed"):
        forged = result(conversation, 0, TransactionStatus="Completed", Amount=150)
        await rig.provider.read_callback({}, forged, payout)
    assert (await rig.provider.look_up(payout)).state in (State.PENDING, State.ERROR)


@pytest.mark.parametrize(
    ("code", "ours"),
    [
        (1, "float_exhausted"),
        (2001, "provider_refused"),
        (2040, "no_account"),
        (8, "limit_reached"),
    ],
)
async def test_b2c_codes_have_their_own_meanings(rig, code, ours):
    payout = rig.order("payout")
    await rig.provider.read_callback({}, result(payout.key, code), payout)
    report = await rig.outcome(payout)
    assert (report.state, report.code) == (State.FAILED, ours)


async def test_a_slow_status_answer_is_collected_by_another_process(rig, monkeypatch):
    monkeypatch.setattr(disbursements, "_ANSWER_PAUSES_S", (0,))
    payout = rig.order("payout")
    rig.script(STATUS, 200, {"OriginatorConversationID": "question-1", "ResponseCode": "0"})
    assert (await rig.provider.look_up(payout)).state is State.ERROR
    answer = result("question-1", 0, TransactionStatus="Completed", Amount="150", ReceiptNo="R1")
    assert (await rig.configure().read_callback({}, answer, payout)).claim is None
    report = await rig.configure().look_up(payout)
    assert (report.state, report.amount, report.receipt) == (State.SUCCEEDED, 150_00, "R1")
    assert rig.simulator.calls[STATUS] == 1


@pytest.mark.parametrize(
    ("operation", "amount", "code"),
    [
        ("collect", 150_50, "amount_too_precise"),
        ("refund", 1, "amount_too_precise"),
        ("collect", 250_001_00, "amount_too_large"),
        ("payout", 9_00, "amount_too_small"),
    ],
)
async def test_a_sum_that_mpesa_cannot_move_is_refused_and_never_rounded(
    rig, operation, amount, code
):
    with pytest.raises(Invalid) as refusal:
        rig.provider.check_amount(operation, amount, "KES")
    assert refusal.value.code == code
    report = await rig.provider.send(rig.order(operation, amount=amount))
    assert (report.category, report.code) == ("invalid", "amount_refused")
    assert not rig.simulator.calls


async def test_pull_reads_rows_as_daraja_gives_them(rig):
    row = {"transactionId": "SAB1", "trxDate": "2027-01-02T10:13:00Z", "billreference": 372}
    rows = [
        row | {"msisdn": 722000000, "amount": 233.8},
        row | {"msisdn": "9f" * 32, "amount": "5"},
    ]
    rig.script(PULL, 200, {"ResponseCode": "1000", "Response": [rows]})
    rig.script(PULL, 500, "The short code does not have any available transactions.")
    now = datetime.now(UTC)
    lines = [line async for line in rig.provider.statement(now - timedelta(hours=1), now)]
    assert [(line.amount, line.msisdn, line.reference) for line in lines] == [
        (233_80, "+254722000000", "372"),
        (5_00, None, "372"),
    ]


async def test_a_period_beyond_pulls_reach_is_refused_rather_than_shown_empty(rig):
    now = datetime.now(UTC)
    with pytest.raises(Invalid, match="48 hours"):
        await anext(rig.provider.statement(now - timedelta(days=3), now))
