import asyncio
import csv
import io
import re
from decimal import Decimal

from payments import audit, merchant_statement, requests, search
from payments.errors import Unavailable
from tests.support.consoles import PASSWORD, Desk, enrol, furnish, until_shown
from tests.support.providers import set_scene

ALWAYS = {"first": "2020-01-01", "last": "2999-01-01"}


def payments_on(page):
    return re.findall(r'href="/merchant/payments/(req_\w+)"', page.html)


async def test_a_second_open_request_needs_confirming_even_from_two_tills_at_once(stack):
    shop, payer = await stack.merchant(), await stack.customer()
    desk, form = await enrol(stack, shop), {"phone": "0711 000 001", "amount": "1,000"}
    pages = await asyncio.gather(*(desk.post("/merchant/payments", **form) for _ in range(5)))
    assert sorted(page.status for page in pages) == [200, 409, 409, 409, 409]
    warned = next(page for page in pages if page.status == 409)
    assert "Send a second request" in warned.text and "Amina W." in warned.text

    seen = warned.find(r'name="seen" value="(\w+)"')
    assert (await desk.post("/merchant/payments", seen=seen, **form)).status == 200
    assert (await desk.post("/merchant/payments", seen=seen, **form)).status == 409
    assert (await desk.post("/merchant/payments", **form | {"amount": "5"})).status == 200
    assert len(await requests.waiting_for(stack.core, payer.id, 10)) == 3


async def test_no_form_does_its_work_twice(stack):
    shop = await furnish(stack)
    waiting = await shop.merchant.ask(shop.payer.msisdn, "9")
    phone, paid = shop.payer.msisdn, shop.paid.id
    forms = [
        ("payments", {"phone": phone, "amount": "5"}, "requests"),
        (f"payments/{waiting}/remind", {}, "audit_log WHERE action = 'request.remind'"),
        (f"payments/{paid}/refund", {"amount": "5"}, "disbursements"),
        ("payouts", {"amount": "20"}, "disbursements"),
        ("links", {"uses": "one"}, "links"),
        ("schedules", {"phone": phone, "amount": "5", "frequency": "daily"}, "schedules"),
        ("bulk", {"file": b"phone,amount\n0711000001,5\n"}, "bulk_uploads"),
        ("keys", {}, "credentials"),
        ("webhooks", {"url": "http://127.0.0.1:9/other"}, "webhook_endpoints"),
    ]
    for number, (path, fields, table) in enumerate(forms):
        before = await stack.db.value(f"SELECT count(*) FROM {table}")
        form = {"operation": f"op{number}", **fields}
        await asyncio.gather(*(shop.owner.post(f"/merchant/{path}", **form) for _ in range(3)))
        edited = await shop.owner.post(f"/merchant/{path}", **form | {"amount": "21"})
        assert "already been sent" in edited.text, path
        assert await stack.db.value(f"SELECT count(*) FROM {table}") == before + 1, path


async def test_a_refused_form_keeps_what_was_typed_and_says_why(stack):
    desk = await enrol(stack, await stack.merchant(approved=False))
    for phone, amount, why in (
        ("07110", "5", "not a phone number"),
        ("0711000001", "5,50", "ambiguous"),
        ("0711000001", "5", "Only an approved account"),
    ):
        page = await desk.post("/merchant/name-check", phone=phone, amount=amount)
        assert why in page.text and f'value="{amount}"' in page.html
        assert "waiting for approval" in page.text


async def test_search_finds_by_number_receipts_and_reference_and_pages(start, world):
    scene = await set_scene(start, world, "mpesa")
    stack, shop = scene.stack, scene.merchant
    desk, payer = await enrol(stack, shop), await stack.customer()
    paid = await requests.get(stack.core, await scene.paid(reference="INV-7"))
    theirs = (await scene.attempt(paid.id, "receipt IS NOT NULL"))["receipt"]
    for query in (paid.receipt.lower(), theirs, " inv-7 ", "0" + paid.msisdn[4:], paid.id):
        assert payments_on(await desk.get("/merchant/payments", q=query)) == [paid.id], query

    made = [await shop.ask(payer.msisdn, reference="rent") for _ in range(30)]
    for query in ("rent", payer.msisdn):
        first = await desk.get("/merchant/payments", q=query)
        second = await desk.get(first.find(r'href="([^"]+)">Next page'))
        assert payments_on(first) + payments_on(second) == made[::-1]
        assert "Next page" not in second.text
    other = await stack.merchant("Other")
    made += [await other.ask(payer.msisdn, reference=text) for text in ("rent", "RENT")]
    await other.ask(payer.msisdn, reference="rental")
    found = await search.payments(stack.core, "Rent", None, 10)
    assert [request.id for request in found] == made[::-1][:10]


async def test_the_timeline_keeps_the_payers_troubles_from_the_merchant(stack):
    shop, payer = await stack.merchant(), await stack.customer("1")
    desk, request_id = await enrol(stack, shop), await shop.ask(payer.msisdn)
    await payer.pay(request_id, "9999")
    await payer.pay(request_id)
    operator = await enrol(stack)
    await operator.get("/operator/search", q=request_id)
    page = await desk.get(f"/merchant/payments/{request_id}")
    assert "Waiting for the payer" in page.text
    assert "Tried" not in page.text and "operator" not in page.text
    theirs = await operator.get(f"/operator/payments/{request_id}")
    assert "wrong PIN" in theirs.text and "not enough in the wallet" in theirs.text


async def test_a_statement_adds_up_and_its_cells_stay_text(stack, monkeypatch):
    monkeypatch.setattr(merchant_statement, "_PAGE", 2)
    shop = await stack.merchant(fee_basis_points=100, msisdn="+254722000101")
    desk, payer = await enrol(stack, shop), await stack.customer()
    for words in ("=SUM(A1)", "007", 'Chai, "mandazi"\nna é'):
        paid = await shop.ask(payer.msisdn, "100", description=words, reference=words)
        await payer.pay(paid)
    await desk.post(f"/merchant/payments/{paid}/refund", amount="50")
    await desk.post("/merchant/payouts", amount="40")

    page = await desk.get("/merchant/statement.csv", **ALWAYS)
    assert page.html.startswith('\ufeff"Time (Africa/Nairobi)"')
    rows = list(csv.DictReader(io.StringIO(page.html)))
    assert [(row["Type"], row["Amount"], row["Fee"], row["Balance"]) for row in rows] == [
        ("payment", "100.00", "1.00", "99.00"),
        ("payment", "100.00", "1.00", "198.00"),
        ("payment", "100.00", "1.00", "297.00"),
        ("refund", "-50.00", "-0.50", "247.50"),
        ("payout", "-40.00", "0.00", "207.50"),
    ]
    assert sum(Decimal(row["Net"]) for row in rows) == Decimal(await shop.balance())
    assert [row["Reference"] for row in rows[:3]] == ["'=SUM(A1)", "'007", 'Chai, "mandazi"\nna é']
    assert rows[0]["Phone"] == f"'{payer.msisdn}"
    for first, last in (("2020-01-01", "2020-12-31"), ("2990-01-01", "2990-01-01")):
        empty = await desk.get("/merchant/statement.csv", first=first, last=last)
        assert empty.html.count("\n") == 1
    backwards = await desk.get("/merchant/statement.csv", first="2021-01-01", last="2020-01-01")
    assert backwards.status == 422 and "must run forwards" in backwards.text


async def test_an_owner_manages_staff_but_cannot_lock_themselves_out(stack):
    shop = await stack.merchant()
    owner, cashier = await enrol(stack, shop), await enrol(stack, shop, "cashier")
    for fields in (
        {"username": "Cashier", "role": "owner"},
        {"username": "x1", "role": "operator"},
    ):
        assert (await owner.post("/merchant/staff", **fields)).status in (409, 422)
    assert (await owner.post(f"/merchant/staff/{owner.id}/remove")).status == 409

    link = (await owner.post(f"/merchant/staff/{cashier.id}/reset")).secret
    assert (await cashier.get("/merchant/")).path == "/merchant/sign-in"
    old = {"till": shop.till, "username": "cashier", "password": PASSWORD}
    assert (await Desk(stack).post("/merchant/sign-in", **old)).status == 403
    assert (await cashier.post(link, password=PASSWORD, again=PASSWORD)).path == "/merchant/"
    await owner.post(f"/merchant/staff/{cashier.id}/remove")
    assert (await cashier.get("/merchant/")).path == "/merchant/sign-in"


async def test_keys_and_webhooks(stack):
    shop, payer = await stack.merchant(), await stack.customer()
    desk = await enrol(stack, shop)
    token = (await desk.post("/merchant/keys")).secret
    assert (await stack.client(token).get("/v1/balance")).status == 200
    listed = await desk.get("/merchant/developers")
    assert token not in listed.html
    await desk.post(re.findall(r'"(/merchant/keys/\w+/revoke)"', listed.html)[-1])
    assert (await stack.client(token).get("/v1/balance")).status == 401

    added = await desk.post("/merchant/webhooks", url=f"{stack.world.url}/nowhere")
    path = added.find(r'href="(/merchant/webhooks/\w+)"')
    await payer.pay(await shop.ask(payer.msisdn))
    event = (await until_shown(desk, path, "404")).find(r'name="event" value="(\w+)"')
    assert "again: 1." in (await desk.post(f"{path}/replay", event=event)).text
    rotated = await desk.post(f"{path}/rotate")
    assert rotated.secret.startswith("whsec_") and rotated.secret != added.secret
    assert "Old secret ends" in (await desk.post(f"{path}/disable")).text


async def test_a_schedule_is_proposed_changed_waived_and_cancelled(stack):
    shop, payer = await stack.merchant(), await stack.customer()
    desk = await enrol(stack, shop)
    terms = {"phone": payer.msisdn, "amount": "20", "frequency": "weekly", "count": "4"}
    path = (await desk.post("/merchant/schedules", **terms)).path
    agree = f"/v1/payer/schedules/{path.rpartition('/')[2]}/agree"
    assert (await payer.api.post(agree, amount="20", pin=payer.pin)).status == 200
    await until_shown(desk, path, "Paid")
    number = (await desk.get(path)).find(r'name="number" value="(\d+)"')
    assert "Skipped" in (await desk.post(f"{path}/skip", number=number)).text
    assert "Awaiting consent KES 25.00" in (await desk.post(f"{path}/amount", amount="25")).text
    assert "Cancelled" in (await desk.post(f"{path}/cancel")).text


async def test_an_outage_after_a_refund_has_committed_is_not_called_a_failure(stack, monkeypatch):
    shop = await furnish(stack)
    path, form = f"/merchant/payments/{shop.paid.id}/refund", {"operation": "op", "amount": "50"}

    async def down(*args, **detail):
        raise Unavailable("database_busy", "The database is busy; nothing changed.")

    with monkeypatch.context() as patched:
        patched.setattr(audit, "record", down)
        page = await shop.owner.post(path, **form)
    assert "may have gone through" in page.text and "nothing changed" not in page.text
    assert "wallet. By owner." in (await shop.owner.post(path, **form)).text
    assert await shop.merchant.balance() == "100.00"
