"""What the gateway relies on in every adapter. A new provider joins by its simulator's name."""

import asyncio
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from payments.errors import Category, Invalid, Unavailable
from payments.money import to_major
from payments.providers.base import State
from simulators.ports import reserved_port

ADAPTERS = ["mpesa", "momo", "stripe", "operator_wallet"]
every_adapter = pytest.mark.parametrize("name", ADAPTERS)
with_callbacks = pytest.mark.parametrize("name", [n for n in ADAPTERS if n != "operator_wallet"])
with_statements = pytest.mark.parametrize("name", [n for n in ADAPTERS if n != "momo"])


def sums(moved):
    return [(entry["msisdn"], Decimal(entry["amount"]), entry["currency"]) for entry in moved]


def expected(order):
    return (order.msisdn, to_major(order.amount, order.currency), order.currency)


def around_now():
    now = datetime.now(UTC)
    return now - timedelta(hours=1), now + timedelta(minutes=1)


@every_adapter
async def test_a_payment_moves_its_exact_sum_once(rig):
    order, _ = await rig.send()
    report = await rig.outcome(order)
    assert report.state is State.SUCCEEDED
    assert report.amount in (None, order.amount)
    assert sums(rig.simulator.charges()) == [expected(order)]


@every_adapter
async def test_preparing_moves_nothing_and_leaves_nothing_to_find(rig):
    order = await rig.prepared()
    assert rig.learn(order, await rig.provider.prepare(order)) == order
    assert (await rig.provider.look_up(order)).state is State.NOT_FOUND
    assert not rig.simulator.transactions


@every_adapter
async def test_a_payer_without_funds_is_a_final_failure(rig):
    order, _ = await rig.send(fault="insufficient_funds")
    report = await rig.outcome(order)
    assert (report.state, report.category) == (State.FAILED, Category.ACTION_REQUIRED)
    assert rig.simulator.charges() == []


@every_adapter
async def test_an_unanswered_payment_stays_pending(rig):
    order, sent = await rig.send(fault="hold")
    assert sent.state is (await rig.provider.look_up(order)).state is State.PENDING
    await rig.simulator.release()
    assert (await rig.outcome(order)).state is State.SUCCEEDED


@every_adapter
@pytest.mark.parametrize("operation", ["collect", "payout"])
@pytest.mark.parametrize("fault", ["drop_reply+lose_callback", "server_error+lose_callback"])
async def test_a_reply_lost_after_the_money_moved_is_found_again(rig, operation, fault):
    order, sent = await rig.send(operation, fault)
    repeatable = operation in rig.provider.capabilities.deduplicates_s
    assert (sent.state, sent.ambiguous) == (State.ERROR, True)
    assert sent.category is (Category.RETRYABLE if repeatable else Category.UNKNOWN)
    assert (await rig.outcome(order)).state is State.SUCCEEDED
    if repeatable:
        assert (await rig.provider.send(order)).state is not State.FAILED
    assert [t.status for t in rig.simulator.transactions.values()] == ["succeeded"]


@every_adapter
async def test_a_reply_that_never_comes_is_ambiguous(rig):
    order = await rig.prepared()
    impatient = rig.configure(timeout_s=0.5)
    rig.simulator.faults.set(next=["hang"])
    # On a slow machine the time may run out before the send, which is rightly not ambiguous.
    while not (report := await impatient.send(order)).ambiguous:
        assert not rig.simulator.transactions
    assert report.state is State.ERROR


@every_adapter
async def test_a_send_that_was_cut_on_its_way_is_never_called_a_failure(rig):
    order, sent = await rig.send(fault="drop_request")
    assert (sent.state, sent.ambiguous) == (State.ERROR, True)
    assert (await rig.provider.look_up(order)).state is State.NOT_FOUND
    assert not rig.simulator.transactions


@every_adapter
async def test_a_busy_provider_is_tried_again_under_the_same_key(rig):
    order, sent = await rig.send(fault="busy")
    assert (sent.state, sent.category) == (State.ERROR, Category.RETRYABLE)
    order = rig.learn(order, await rig.provider.send(order))
    assert (await rig.outcome(order)).state is State.SUCCEEDED
    assert len(rig.simulator.charges()) == 1


@every_adapter
async def test_a_provider_that_cannot_be_reached_got_nothing(rig):
    order = await rig.prepared()
    unreachable = rig.configure(base_url=f"http://127.0.0.1:{reserved_port()}")
    report = await unreachable.send(order)
    assert (report.category, report.ambiguous) == (Category.RETRYABLE, False)


@every_adapter
@pytest.mark.parametrize("body", ["<html>", "[]", '{"status": "\\u0000", "error": 1}'])
async def test_nonsense_from_the_provider_settles_nothing(rig, body):
    order, _ = await rig.send(fault="hold")
    for call in (rig.provider.send, rig.provider.look_up, rig.provider.cancel):
        rig.script("/", 200, body)
        report = await call(order)
        assert report.state is State.ERROR
        assert report.category in (Category.RETRYABLE, Category.UNKNOWN)
        assert report.detail.isprintable()


@every_adapter
async def test_cancelling_a_paid_order_reports_it_paid(rig):
    order = (await rig.paid())["original"]
    assert (await rig.provider.cancel(order)).state is State.SUCCEEDED


@with_callbacks
@pytest.mark.parametrize("fault", ["none", "early_callback", "late_callback", "drop_reply"])
async def test_a_callback_is_confirmed_with_the_providers_receipt(rig, fault):
    order, _ = await rig.send(fault=fault)
    callback = await rig.claim()
    report = await rig.provider.confirm(order, callback.claim)
    assert callback.key in (None, order.key)
    assert report.state is State.SUCCEEDED
    assert [report.receipt] == [charge["receipt"] for charge in rig.simulator.charges()]


@with_callbacks
async def test_a_doubled_callback_reports_the_same_payment(rig):
    order, _ = await rig.send(fault="duplicate_callback")
    first, second = [await rig.provider.confirm(order, (await rig.claim()).claim) for _ in "12"]
    assert first == second
    assert first.state is State.SUCCEEDED


@with_callbacks
async def test_a_forged_success_is_not_believed(rig):
    order, _ = await rig.send(fault="forged_callback+early_callback")
    if rig.refused_callbacks.empty():
        report = await rig.provider.confirm(order, rig.claims.get_nowait().claim)
        assert report.state is State.FAILED
    else:
        assert rig.claims.empty()
    assert rig.simulator.charges() == []


@with_callbacks
async def test_a_callbacks_own_amount_is_not_believed(rig):
    order, _ = await rig.send(fault="wrong_amount_callback")
    report = await rig.provider.confirm(order, (await rig.claim()).claim)
    assert report.state is State.SUCCEEDED
    assert report.amount in (None, order.amount)


@every_adapter
async def test_a_malformed_callback_is_refused(rig):
    for order in (rig.order(), rig.order("payout"), None):
        for body in (b"", b"{}", b"[1]", b"\xff\xfe", b'{"a":' * 5_000, b'{"status": "\xff"}'):
            with pytest.raises(Invalid):
                await rig.provider.read_callback({}, body, order)


@every_adapter
@pytest.mark.parametrize("amount", [None, 10_00])
async def test_a_refund_returns_its_sum(rig, amount):
    payment = await rig.paid()
    refund, _ = await rig.send("refund", amount=amount or rig.amount, **payment)
    report = await rig.outcome(refund)
    assert (report.state, report.amount) == (State.SUCCEEDED, refund.amount)
    assert sums(rig.simulator.sent_out()) == [expected(refund)]
    assert report.receipt == rig.simulator.sent_out()[0]["receipt"]


@every_adapter
async def test_a_payout_sends_its_sum(rig):
    payout, _ = await rig.send("payout")
    report = await rig.outcome(payout)
    assert (report.state, report.amount) == (State.SUCCEEDED, payout.amount)
    assert sums(rig.simulator.sent_out()) == [expected(payout)]


@every_adapter
async def test_a_refused_payout_is_definite(rig):
    payout, report = await rig.send("payout", "insufficient_funds")
    if report.state is State.PENDING:
        report = await rig.outcome(payout)
    assert report.category in (Category.INVALID, Category.ACTION_REQUIRED)
    assert not report.ambiguous
    assert rig.simulator.sent_out() == []


@with_statements
async def test_a_statement_lists_every_payment_across_pages(rig):
    order = (await rig.paid())["original"]
    if rig.name == "operator_wallet":
        rig.simulator.open_account(rig.msisdn, balance="1000000")
    for _ in range(210):
        rig.simulator.pay_directly(rig.msisdn, "12", "ACCOUNT7")
    lines = [line async for line in rig.provider.statement(*around_now())]
    assert sorted(line.receipt for line in lines) == sorted(
        charge["receipt"] for charge in rig.simulator.charges()
    )
    assert len(lines) == 211
    [ours] = [line for line in lines if order.key == line.key or order.reference == line.reference]
    assert (ours.kind, ours.amount, ours.currency) == ("collect", order.amount, order.currency)
    assert abs(ours.at - order.created_at) < timedelta(minutes=5)


@with_statements
async def test_a_statement_that_cannot_be_read_is_not_an_empty_one(rig):
    rig.simulator.faults.set(outage="down")
    with pytest.raises(Unavailable):
        [line async for line in rig.provider.statement(*around_now())]


@every_adapter
async def test_many_payments_at_once_each_move_once(rig):
    orders = [await rig.prepared() for _ in range(20)]
    reports = await asyncio.gather(*map(rig.provider.send, orders))
    for order, report in zip(orders, reports, strict=True):
        assert (await rig.outcome(rig.learn(order, report))).state is State.SUCCEEDED
    assert len(rig.simulator.charges()) == 20
