import asyncio
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from payments.errors import Conflict, Invalid
from payments.settlement import books, cases, halt, health, reconciliation
from payments.settlement.statement_files import StatementFile
from tests.support.providers import NAMES
from tests.support.stack import eventually

HOUR = timedelta(hours=1)


async def reconcile(scene, text=None):
    """Against the provider's list, or this file. Returns the queue as (kind, amount)."""
    core = scene.stack.core
    provider, now = core.providers.get(scene.name), datetime.now(UTC)
    if text is None:
        await reconciliation.against_list(core, provider)
    else:
        home = reconciliation.home_of(core, provider)
        file = StatementFile("statement.csv", text.encode(), scene.merchant.currency, *home)
        await reconciliation.against_files(core, provider, [file], now - HOUR, now + HOUR)
    return sorted((case.kind, case.amount) for case in await cases.waiting(core, 100))


async def resolve(scene, kind, action, target=None):
    case_id = (await scene.case(kind))["id"]
    await cases.resolve(scene.stack.core, case_id, action, actor="op", note="why", target=target)


async def books_state(stack):
    counts = "SELECT (SELECT count(*) FROM postings), (SELECT count(*) FROM cases)"
    return tuple((await stack.db.rows(counts))[0])


@pytest.mark.parametrize("name", NAMES)
async def test_sound_books_have_no_breaks_and_hold_against_the_provider(stage, name):
    scene = await stage(name)
    scene.sim.faults.set(fee_basis_points=100)
    await scene.paid("lose_callback")
    path = f"/v1/payment-requests/{await scene.paid()}/refunds"
    await scene.merchant.api.post(path, amount="10")
    await eventually(lambda: scene.stack.db.rows("SELECT FROM postings WHERE kind = 'refund_sent'"))

    if scene.stack.core.providers.get(name).capabilities.statement:
        assert await reconcile(scene) == []
    assert await reconcile(scene, scene.sim.statement_file()) == []
    first = await books_state(scene.stack)
    assert await reconcile(scene, scene.sim.statement_file()) == []
    assert await books_state(scene.stack) == first

    at_provider = sum(
        (t.amount if t.operation == "collect" else -t.amount) - t.fee for t in scene.sim.moved()
    )
    [position] = await books.positions(scene.stack.core)
    assert position.expected == at_provider * (1 if name == "momo" else 100)


async def test_each_break_is_reported_once_and_resolved(stage):
    scene = await stage("momo")
    for _ in range(4):
        await scene.paid()
    header, fine, _, wrong, doubled = scene.sim.statement_file().splitlines()
    at = datetime.now(UTC).isoformat()
    rows = [header, fine, wrong.replace(",5000,", ",4500,"), doubled, doubled]
    rows += [f"700,{at},collect,900,UGX,,", f"701,{at},sweep,-2000,UGX,,"]
    breaks = [
        ("duplicate", 5000),
        ("missing_here", -2000),
        ("missing_here", 900),
        ("missing_there", -5000),
        ("wrong_amount", -500),
    ]
    assert await reconcile(scene, "\n".join(rows)) == breaks
    first = await books_state(scene.stack)
    assert await reconcile(scene, "\n".join(rows)) == breaks
    assert await books_state(scene.stack) == first

    core = scene.stack.core
    for case in await cases.waiting(core, 10):
        action = {5000: "dismiss", -5000: "account", -500: "write_off"}.get(case.amount, "bank")
        target = scene.merchant.till if action == "account" else None
        await cases.resolve(core, case.id, action, actor="op", note="why", target=target)
    assert await reconcile(scene, "\n".join(rows)) == []
    assert await scene.holds("clearing") == -(5000 + 4500 + 5000 + 900 - 2000)
    assert await scene.merchant.balance() == "15000"
    # The payment that was written off turns up after all.
    assert await reconcile(scene, scene.sim.statement_file().replace(wrong, "")) == [
        ("wrong_amount", 5000)
    ]


async def test_a_break_closes_when_a_later_statement_explains_it(stage):
    scene = await stage("momo")
    empty = scene.sim.statement_file()
    await scene.paid()
    assert await reconcile(scene, empty) == [("missing_there", -5000)]
    assert await reconcile(scene, scene.sim.statement_file()) == []


async def test_a_statement_settles_what_no_look_up_can(stage):
    scene = await stage("mpesa", providers={"mpesa": {"pull_transactions": False}})
    request_id = await scene.collect("drop_reply+lose_callback")
    await eventually(lambda: asyncio.sleep(0, scene.sim.charges()))
    await scene.attempt(request_id, "status = 'unknown'")
    assert await reconcile(scene, scene.sim.statement_file()) == []
    assert (await scene.merchant.request(request_id))["status"] == "paid"


async def test_a_line_with_no_reference_is_matched_by_the_operator(stage):
    scene = await stage("mpesa", providers={"mpesa": {"pull_transactions": False}})
    request_id = await scene.collect("drop_request")
    attempt = await scene.attempt(request_id, "status = 'unknown'")
    scene.sim.pay_directly(attempt["msisdn"], "150", "")
    assert await reconcile(scene, scene.sim.statement_file()) == [("missing_here", 15_000)]
    await resolve(scene, "missing_here", "attempt", attempt["id"])
    assert (await scene.merchant.request(request_id))["status"] == "paid"
    assert (await scene.holds("clearing"), await scene.holds("suspense")) == (-15_000, 0)


async def test_paybill_payments_are_placed_by_reference_or_queued(stage):
    scene = await stage("mpesa")
    merchant, customer = scene.merchant, await scene.stack.customer(balance=None)
    invoice = await merchant.ask(customer.msisdn, "150", reference="Inv-7")
    rent = await merchant.ask(customer.msisdn, "70", reference="RENT")
    await merchant.ask(customer.msisdn, "70", reference="rent")
    for amount, reference in (
        ("149", "INV-7"),
        ("150", "inv-7"),
        ("40", "0711 000 001"),
        ("25", merchant.till),
        ("70", "Rent"),
    ):
        scene.sim.pay_directly("+254722000001", amount, reference)

    assert await reconcile(scene) == [("missing_here", 7_000), ("missing_here", 14_900)]
    assert await reconcile(scene, scene.sim.statement_file()) == await reconcile(scene)
    assert (await merchant.request(invoice))["status"] == "paid"
    assert (await merchant.balance(), await customer.balance()) == ("175.00", "40.00")
    assert scene.sim.sent_out() == []

    for case in await cases.waiting(scene.stack.core, 10):
        action, target = ("request", rent) if case.amount == 7_000 else ("return", None)
        await cases.resolve(scene.stack.core, case.id, action, actor="op", note=".", target=target)
    [back] = await eventually(lambda: asyncio.sleep(0, scene.sim.sent_out()))
    assert (back["msisdn"], back["amount"]) == ("+254722000001", "149.00")
    assert await merchant.balance() == "245.00"


async def test_an_old_payment_does_not_pay_a_newer_request(stage):
    scene = await stage("mpesa")
    await scene.merchant.ask((await scene.stack.customer()).msisdn, "150", reference="RENT")
    scene.sim.pay_directly("+254722000001", "150", "RENT").at -= HOUR
    assert await reconcile(scene) == [("missing_here", 15_000)]


async def test_a_second_charge_under_one_reference_is_held(stage):
    scene = await stage("mpesa")
    attempt = await scene.attempt(await scene.paid(), "receipt IS NOT NULL")
    scene.sim.pay_directly(attempt["msisdn"], "150", attempt["reference"]).at -= HOUR / 100
    assert await reconcile(scene) == [("duplicate", 15_000)]
    assert (await scene.merchant.balance(), await scene.holds("suspense")) == ("150.00", 15_000)


async def test_a_forced_reversal_takes_what_it_can_and_the_rest_is_owed(stage):
    scene = await stage("mpesa")
    request_id = await scene.paid()
    receipt = (await scene.attempt(request_id, "receipt IS NOT NULL"))["receipt"]
    await scene.merchant.api.post("/v1/payouts", amount="100")
    file = "Receipt,Date,Type,Amount,Linked Transaction ID\n"
    await reconcile(scene, f"{file}R1,{datetime.now(UTC)},Reversal,-150,{receipt}")
    assert request_id in (await scene.case("missing_here"))["detail"]

    await resolve(scene, "missing_here", "request", request_id)
    owed = "SELECT balance FROM ledger_accounts WHERE kind = 'receivable'"
    assert (await scene.merchant.balance(), await scene.stack.db.value(owed)) == ("0.00", -10_000)
    again = await scene.merchant.api.post(f"/v1/payment-requests/{request_id}/refunds")
    assert again["code"] == "already_refunded"


async def test_what_is_booked_by_hand_is_recognised_on_the_statement(stage):
    scene = await stage("momo", works=False)
    core, at = scene.stack.core, datetime.now(UTC)
    assert await books.book(core, "float", "momo", 9000, "UGX", "F1", "op")
    assert not await books.book(core, "float", "momo", 9000, "UGX", "F1", "op")
    assert await books.book(core, "sweep", "momo", 4000, "UGX", "S1", "op")
    assert await books.book(core, "provider_fee", "momo", 30, "UGX", "S1", "op")
    file = f"Id,Date,Amount,Fee\nF1,{at},9000,0\nS1,{at},-4000,30\nS2,{at},-1,"
    assert await reconcile(scene, file) == [("missing_here", -1)]
    assert await scene.holds("clearing") == -4970
    for reference in ("F1", "S2"):
        with pytest.raises(Conflict):
            await books.book(core, "float", "momo", 1, "UGX", reference, "op")


async def test_sends_stay_halted_while_a_forgotten_payout_could_be_made_again(stage):
    scene = await stage("momo", works=False)
    core = scene.stack.core
    await halt.halt(core.db, "restored", "op")
    for name in ("mpesa", "stripe"):
        await reconciliation.against_list(core, core.providers.get(name))
    await reconcile(scene, f"Id,Date,Amount\n1,{datetime.now(UTC)},-900")
    with pytest.raises(Conflict, match="could be sent again"):
        await halt.resume(core, "op")
    assert await halt.current(core.db)

    await resolve(scene, "missing_here", "account", scene.merchant.id)
    await halt.resume(core, "op")
    assert await halt.current(core.db) is None


async def test_the_commands_take_a_file_from_fault_to_resolution(stage, tmp_path):
    scene = await stage("momo", works=False)
    cli, file = scene.stack.cli, tmp_path / "momo.csv"
    file.write_text("Id;Date;Amount;Reference\n77;03/02/2026;1 900;\x1b[2Jhello")
    status, output = await cli("reconcile", "momo", "--file", file)
    assert status == 1 and "Line 2: '03/02/2026' could have the day" in output

    status, output = await cli("reconcile", "momo", "--file", file, "--day-first")
    assert status == 0 and "UGX 1,900 in suspense" in output and "\x1b[2J" not in output
    case_id = (await scene.case("missing_here"))["id"]
    await cli("queue", "resolve", case_id, "account", scene.merchant.till, "--note", "Theirs")
    assert await scene.merchant.balance() == "1900"


async def test_one_unreadable_row_books_nothing(stage):
    scene = await stage("momo", works=False)
    with pytest.raises(Invalid, match="Line 3: 'lots'"):
        await reconcile(scene, "Id,Date,Amount\n1,2027-01-02,900\n2,2027-01-02,lots")
    assert await books_state(scene.stack) == (0, 0)


async def test_the_scheduled_run_finds_breaks_by_itself(stage):
    scene = await stage("mpesa", {"reconcile_every_s": 0.2})
    scene.sim.pay_directly("+254722000001", Decimal(55), "WHO")
    assert (await scene.case("missing_here"))["amount"] == 5_500

    async def mpesa_reconciled():
        found = {h.provider: h for h in await health.of_providers(scene.stack.core)}["mpesa"]
        return found.reconciled_at and found

    assert (await eventually(mpesa_reconciled)).open_cases == 1
    await health.publish(scene.stack.core)
    async with scene.stack.http.get(f"{scene.stack.url}/metrics") as metrics:
        assert 'dialpay_open_cases{provider="mpesa"} 1.0' in await metrics.text()


@pytest.mark.parametrize("paid_from", ["the payer's phone", "another phone"])
async def test_a_payment_for_a_closed_request_pays_nobody_elses(stage, paid_from):
    scene = await stage("mpesa")
    stack, school = scene.stack, scene.merchant
    amina, baraka, rival = await stack.customer(), await stack.customer(), await stack.merchant()
    meant = await school.ask(amina.msisdn, "150", reference="TERM1")
    await rival.ask(baraka.msisdn, "150", reference="TERM1")
    phone = amina.msisdn if paid_from == "the payer's phone" else "+254722000001"
    scene.sim.pay_directly(phone, "150", "term1")
    await school.api.post(f"/v1/payment-requests/{meant}/cancel")

    assert await reconcile(scene) == [("missing_here", 15_000)]
    assert meant in (await scene.case("missing_here"))["detail"]
    assert await rival.balance() == "0.00"


async def test_last_months_bill_does_not_stand_in_the_way_of_this_months(stage):
    scene = await stage("mpesa")
    amina = await scene.stack.customer()
    await amina.pay(await scene.merchant.ask(amina.msisdn, "150", reference="RENT"))
    await scene.stack.db.value("UPDATE requests SET settled_at = now() - interval '30 days'")
    for phone in (amina.msisdn, "+254722000001"):
        rent = await scene.merchant.ask(amina.msisdn, "150", reference="RENT")
        scene.sim.pay_directly(phone, "150", "rent")
        assert await reconcile(scene) == []
        assert (await scene.merchant.request(rent))["status"] == "paid"
        await scene.stack.db.value("UPDATE requests SET settled_at = now() - interval '1 day'")


@pytest.mark.parametrize("line_first", [True, False])
async def test_two_cases_about_one_payment_book_it_once(stage, line_first):
    providers = {"mpesa": {"pull_transactions": False}}
    scene = await stage("mpesa", {"escalate_unknown_after_s": 0.001}, providers=providers)
    attempt = await scene.attempt(await scene.collect("drop_request"), "escalated")
    scene.sim.pay_directly(attempt["msisdn"], "150", "")
    await reconcile(scene, scene.sim.statement_file())
    receipt = await scene.stack.db.value("SELECT receipt FROM statement_lines")
    words = [("unknown_outcome", "succeeded", receipt), ("missing_here", "account", "100001")]
    first, second = reversed(words) if line_first else words

    await resolve(scene, *first)
    with pytest.raises(Conflict, match="already booked"):
        await resolve(scene, *second)
    assert await scene.merchant.balance() == "150.00"


async def test_a_line_placed_by_hand_is_not_booked_again_when_the_provider_confirms_it(stage):
    providers = {"mpesa": {"pull_transactions": False}}
    scene = await stage("mpesa", {"escalate_unknown_after_s": 0.001}, providers=providers)
    attempt = await scene.attempt(await scene.collect("drop_request"), "escalated")
    scene.sim.pay_directly(attempt["msisdn"], "150", "")
    await reconcile(scene, scene.sim.statement_file())
    await resolve(scene, "missing_here", "account", "100001")

    receipt = await scene.stack.db.value("SELECT receipt FROM statement_lines")
    report, rules = {"state": "succeeded", "receipt": receipt}, scene.stack.core.transition.rules
    await scene.stack.db.value("SELECT attempt_succeeded($1, $2, $3)", attempt["id"], report, rules)
    assert await scene.merchant.balance() == "150.00"
    assert await reconcile(scene, scene.sim.statement_file()) == []
