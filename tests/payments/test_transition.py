import asyncio

import pytest

from payments import ledger, merchants, paying, requests
from payments.transition import Move


@pytest.fixture
async def stack(start):
    return await start(works=False)


def pay(stack, customer, request_id, channel="app", pin=None, **more):
    proof = paying.pin_argument(stack.core, customer.id, pin or customer.pin)
    return Move(request_id, "pay", customer.id, channel, pin_proof=proof, **more)


def claim(customer, request_id, **more):
    return Move(request_id, "claim", customer.id, "app", provider="mpesa", **more)


async def together(stack, *moves):
    return await stack.core.transition.run(stack.db, list(moves))


async def verdicts(stack, *moves):
    return [outcome.verdict for outcome in await together(stack, *moves)]


async def test_app_and_ussd_in_one_batch_have_one_winner(stack):
    shop, amina = await stack.merchant(), await stack.customer("1000")
    request = await shop.ask(amina.msisdn, "150")
    won, lost, cancel = await together(
        stack,
        pay(stack, amina, request, "ussd"),
        pay(stack, amina, request, "app"),
        Move(request, "cancel", shop.id),
    )
    assert (won.verdict, lost.verdict, cancel.verdict) == ("paid", "already_paid", "already_paid")
    assert (lost.channel, lost.receipt, lost.settled_at) == ("ussd", won.receipt, won.settled_at)
    assert lost.charged_once
    assert (await amina.balance(), await shop.balance()) == ("850.00", "150.00")


async def test_one_payers_moves_in_a_batch_cannot_overdraw(stack):
    shop, amina = await stack.merchant(), await stack.customer("100")
    ids = [await shop.ask(amina.msisdn, amount) for amount in ("60", "60", "40", "1")]
    assert await verdicts(stack, *(pay(stack, amina, request) for request in ids)) == [
        "paid",
        "insufficient_funds",
        "paid",
        "insufficient_funds",
    ]
    assert await amina.balance() == "0.00"


async def test_a_refusal_does_not_touch_its_neighbours(stack):
    shop = await stack.merchant(fee_basis_points=150)
    a, b, c = [await stack.customer("500") for _ in range(3)]
    ids = [await shop.ask(customer.msisdn, "100") for customer in (a, b, c)]
    assert await verdicts(
        stack,
        pay(stack, a, ids[0], pin="9182"),
        pay(stack, b, "req_missing"),
        pay(stack, b, ids[2]),
        pay(stack, b, ids[1]),
        pay(stack, c, ids[2]),
    ) == ["wrong_pin", "not_found", "not_found", "paid", "paid"]
    assert await shop.balance() == "197.00"
    assert (await ledger.balance(stack.core, "fees:operator:KES")).amount == 300


async def test_a_merchants_request_is_never_paid_without_the_pin(stack):
    shop, amina = await stack.merchant(), await stack.customer()
    request = await shop.ask(amina.msisdn)
    assert await verdicts(stack, Move(request, "pay", amina.id, "app")) == ["pin_not_set"]
    assert await verdicts(stack, Move(request, "pay", amina.id)) == ["pin_not_set"]
    assert await verdicts(stack, Move(request, "pay", amina.id, "schedule")) == ["pin_not_set"]


async def test_the_same_operation_hears_paid_again(stack):
    shop, amina = await stack.merchant(), await stack.customer()
    request = await shop.ask(amina.msisdn)
    moves = [pay(stack, amina, request, operation_id=name) for name in ("a", "a", "b")]
    outcomes = await together(stack, *moves)
    assert [(o.verdict, o.changed) for o in outcomes] == [
        ("paid", True),
        ("paid", False),
        ("already_paid", False),
    ]


async def test_a_confirmation_checks_the_expiry_itself(stack):
    shop, amina = await stack.merchant(), await stack.customer("1000")
    request = await shop.ask(amina.msisdn)
    await stack.db.value("UPDATE requests SET expires_at = now()")
    assert await verdicts(stack, pay(stack, amina, request)) == ["expired"]
    assert (await shop.request(request))["status"] == "expired"
    assert await amina.balance() == "1000.00"


async def test_an_old_attempts_failure_cannot_release_a_newer_claim(stack):
    shop, amina = await stack.merchant(), await stack.customer()
    request = await shop.ask(amina.msisdn)
    first, loser = await together(stack, claim(amina, request), pay(stack, amina, request))
    assert (first.verdict, loser.verdict) == ("claimed", "processing")
    failure = Move(request, "release", attempt_id=first.attempt_id)
    released, second = await together(stack, failure, claim(amina, request))
    assert (released.status, second.verdict) == ("pending", "claimed")
    success = Move(request, "settle", attempt_id=second.attempt_id)
    assert await verdicts(stack, failure, success, success) == ["stale", "paid", "stale"]
    assert await shop.balance() == "150.00"


async def test_a_fenced_out_worker_cannot_end_the_attempt(stack):
    shop, amina = await stack.merchant(), await stack.customer()
    request = await shop.ask(amina.msisdn)
    [claimed] = await together(stack, claim(amina, request))
    await stack.db.value("UPDATE attempts SET fence = 2")
    moves = [Move(request, "release", attempt_id=claimed.attempt_id, fence=n) for n in (1, 2)]
    assert await verdicts(stack, *moves) == ["stale", "released"]


@pytest.mark.parametrize(("action", "status"), [("release", "cancelled"), ("settle", "paid")])
async def test_a_cancel_in_flight_applies_only_on_failure(stack, action, status):
    shop, amina = await stack.merchant(), await stack.customer()
    request = await shop.ask(amina.msisdn)
    [claimed] = await together(stack, claim(amina, request))
    answer = await shop.api.post(f"/v1/payment-requests/{request}/cancel")
    assert (answer["status"], answer["cancel_requested"]) == ("processing", True)
    [ended] = await together(stack, Move(request, action, attempt_id=claimed.attempt_id))
    assert ended.status == status


async def test_charged_once_is_not_promised_after_an_abandoned_attempt(stack):
    shop, amina = await stack.merchant(), await stack.customer()
    request = await shop.ask(amina.msisdn)
    [claimed] = await together(stack, claim(amina, request))
    await together(stack, Move(request, "abandon", attempt_id=claimed.attempt_id))
    assert (await amina.pay(request))["outcome"] == "paid"
    again = await amina.pay(request)
    assert again["outcome"] == "already_paid"
    assert "charged once" not in again["message"]


async def test_the_daily_limit_counts_claims_and_gives_failures_back(start):
    stack = await start(
        works=False, limits={"amounts": {"KES": {"per_payment": 99, "per_day": 100}}}
    )
    shop, amina = await stack.merchant(), await stack.customer()
    first, second = [await shop.ask(amina.msisdn, "60") for _ in range(2)]
    claimed, refused = await together(stack, claim(amina, first), pay(stack, amina, second))
    assert refused.verdict == "daily_limit"
    failure = Move(first, "release", attempt_id=claimed.attempt_id)
    assert await verdicts(stack, failure, pay(stack, amina, second), pay(stack, amina, first)) == [
        "released",
        "paid",
        "daily_limit",
    ]
    await stack.db.value("UPDATE accounts SET spent_on = spent_on - 1")
    assert await verdicts(stack, pay(stack, amina, first)) == ["paid"]


async def test_a_suspended_merchant_cannot_be_paid(stack):
    shop, amina = await stack.merchant(), await stack.customer()
    request = await shop.ask(amina.msisdn)
    await merchants.set_approved(stack.core, shop.id, False, "test")
    assert await verdicts(stack, pay(stack, amina, request)) == ["payee_unavailable"]


async def test_opposing_transfers_neither_deadlock_nor_lose_money(stack):
    people = [await stack.customer("1000") for _ in range(6)]

    async def transfer(payer, payee):
        draft = requests.Draft(
            kind="transfer", payee_id=payee.id, msisdn=payer.msisdn, amount=100, currency="KES"
        )
        request = await requests.create(stack.core, draft)
        return await verdicts(stack, pay(stack, payer, request.id))

    pairs = [(a, b) for a in people for b in people if a is not b] * 3
    assert await asyncio.gather(*(transfer(*pair) for pair in pairs)) == [["paid"]] * len(pairs)
    assert {await person.balance() for person in people} == {"1000.00"}


async def test_a_locked_request_does_not_fail_the_rest_of_its_batch(stack):
    shop = await stack.merchant()
    a, b = await stack.customer(), await stack.customer()
    stuck, free = await shop.ask(a.msisdn), await shop.ask(b.msisdn)
    async with stack.db.transaction() as tx:
        await tx.value("SELECT 1 FROM requests WHERE id = $1 FOR UPDATE", stuck)
        blocked = asyncio.create_task(stack.core.transition(pay(stack, a, stuck)))
        paid = await asyncio.create_task(stack.core.transition(pay(stack, b, free)))
    assert (paid.verdict, (await blocked).verdict) == ("paid", "paid")


async def test_money_owed_after_a_reversal_cannot_be_spent(stack):
    merchant, customer = await stack.merchant(), await stack.customer("100")
    await stack.db.value(
        "SELECT force_debit('reversal', 'top-up', $1, ledger_account('clearing', 'mpesa', 'KES'),"
        " 40000, NULL)",
        customer.id,
    )
    await ledger.credit_wallet(stack.core, customer.id, 500_00, "wages", "test")
    over, within = [await merchant.ask(customer.msisdn, a) for a in ("200.01", "200.00")]
    moves = pay(stack, customer, over), pay(stack, customer, within)
    assert await verdicts(stack, *moves) == ["insufficient_funds", "paid"]
