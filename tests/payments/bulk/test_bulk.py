import asyncio
import csv
import io

import pytest

from payments import merchants
from payments.bulk import checking, sending
from tests.support.files import post_file, xlsx
from tests.support.stack import eventually

UPLOADS = "/v1/bulk-uploads"
FEES = """Name,Phone,Amount,Reference
Amina Wekesa,0711000001,150,007
Brian Mwangi,0711000002,"1,500.50",008
"""


@pytest.fixture
async def stack(start):
    return await start(works=False, limits={"bulk_requests_per_s": 100_000})


@pytest.fixture
async def shop(stack):
    return await stack.merchant()


def many(count):
    return "phone,amount\n" + "".join(f"0711{n:06},10\n" for n in range(count))


async def work(stack):
    while await checking.check_names(stack.core) or await sending.send_due(stack.core):
        pass


async def preview(stack, shop, data):
    uploaded = await post_file(shop.api, UPLOADS, data)
    await work(stack)
    return f"{UPLOADS}/{uploaded['id']}"


async def send(stack, shop, data, **choices):
    path = await preview(stack, shop, data)
    assert (await shop.api.post(f"{path}/send", **choices)).status == 202
    await work(stack)
    return path


async def column(shop, path, name):
    return [row[name] for row in (await shop.api.get(f"{path}/rows"))["data"]]


async def requests_made(stack):
    return await stack.db.value("SELECT count(*) FROM requests")


async def test_the_preview_names_each_fault_and_checks_each_name(stack, shop):
    await stack.customer(name="Amina Wekesa")
    await stack.customer(name="Juma Hassan")
    path = await preview(
        stack,
        shop,
        """Baraka Academy, term 1

NAME;Mobile No.;Amount (KES)
WEKESA Amina;711000001;1.500,50
Brian Mwangi;254711000002;KSh 200/=
Neema;2.54711E+11;100
Otieno;0711;100
Zawadi;0711000003;0
Kiprop;0711000004;300000
wekesa  amina;0711 000 001;1500,5
Chebet;0711000005;10;50
Mutua;;100
Total;;302300
""",
    )
    rows = (await shop.api.get(f"{path}/rows"))["data"]
    assert [(r["line"], r["msisdn"], r["amount"]) for r in rows[:2]] == [
        (4, "+254711000001", "1500.50"),
        (5, "+254711000002", "200.00"),
    ]
    checks = [(r["name_check"]["name"], r["name_check"]["matches"]) for r in rows[:2]]
    assert checks == [("Amina W.", True), ("Juma H.", False)]
    assert [row["code"] for row in rows[2:]] == [
        *("number_damaged", "invalid_msisdn", "amount_not_positive", "amount_too_large"),
        *("duplicate_row", "row_too_wide", "phone_missing"),
    ]
    upload = await shop.api.get(path)
    assert (upload["status"], upload["faulty"], upload["amount"]) == ("ready", 7, "1700.50")
    assert upload["counts"]["names_differ"] == 1
    assert await requests_made(stack) == 0


async def test_a_file_that_cannot_be_used_is_refused_whole(start):
    stack = await start(works=False, limits={"rows_per_file": 3})
    shop, pending = await stack.merchant(), await stack.merchant(approved=False)
    for data, code in (
        ("a,b\n1,2", "header_not_found"),
        (many(0), "no_rows"),
        (many(4), "too_many_rows"),
    ):
        assert (await post_file(shop.api, UPLOADS, data))["code"] == code
    assert (await post_file(pending.api, UPLOADS, FEES))["code"] == "merchant_not_approved"
    assert (await shop.api.get(UPLOADS))["data"] == []
    dollars = await preview(stack, shop, "phone,Amount (USD)\n0711000001,5")
    assert await column(shop, dollars, "code") == ["currency_mismatch"]


async def test_a_repeated_key_is_the_same_upload(shop):
    first, again = await asyncio.gather(*(post_file(shop.api, UPLOADS, FEES, "k") for _ in "12"))
    assert (first["id"], first["rows"]) == (again["id"], 2)
    assert (await post_file(shop.api, UPLOADS, many(1), "k"))["code"] == "idempotency_key_reused"


async def test_sending_makes_ordinary_requests_and_shows_who_paid(stack, shop):
    amina = await stack.customer()
    choices = {"description": "Term 1", "leave_out": [3]}
    path = await send(stack, shop, FEES, **choices)
    assert await column(shop, path, "state") == ["sent", "left_out"]
    [request] = (await shop.api.get("/v1/payment-requests"))["data"]
    assert (request["description"], request["reference"]) == ("Term 1", "007")
    assert request["expires_in"] == 7 * 86_400
    await amina.pay(request["id"])
    repeat = await shop.api.post(f"{path}/send", **choices)
    assert (repeat["status"], repeat["amount_paid"]) == ("sent", "150.00")
    assert (await shop.api.post(f"{path}/send", again="all"))["code"] == "already_sent"


async def test_the_same_bills_in_another_shape_bill_nobody_twice(stack, shop):
    await send(stack, shop, FEES)
    resaved = xlsx(
        [
            ("Ref", "Amount", "Phone Number", "Name"),
            (8, 1500.5, 711000002, "Bryan Mwangi"),
            (7, 150, 254711000001, "Amina Wekesa"),
            (9, 150, 711000003, "A new row"),
        ]
    )
    path = await preview(stack, shop, resaved)
    assert (await shop.api.get(path))["counts"]["billed_before"] == 2
    await shop.api.post(f"{path}/send")
    await work(stack)
    assert await column(shop, path, "state") == ["already_billed", "already_billed", "sent"]
    assert await requests_made(stack) == 3
    await send(stack, await stack.merchant(), FEES)
    assert await requests_made(stack) == 5


async def test_two_children_on_one_phone_are_two_bills_once(stack, shop):
    rows = ["Neema,0711000001,100", "Juma,0711000001,100"]
    for ordered in (rows, rows[::-1]):
        await send(stack, shop, "\n".join(["name,phone,amount", *ordered]))
        assert await requests_made(stack) == 2


async def test_the_merchant_may_bill_the_unpaid_or_everyone_again(stack, shop):
    amina, _ = await stack.customer(), await stack.customer()
    first = await send(stack, shop, FEES)
    await amina.pay((await column(shop, first, "request_id"))[0])
    still_open = await send(stack, shop, FEES, again="unpaid")
    assert await column(shop, still_open, "state") == ["already_billed"] * 2
    await shop.api.post(f"{first}/cancel")
    await work(stack)
    assert await column(shop, first, "request_status") == ["paid", "cancelled"]
    unpaid = await send(stack, shop, FEES, again="unpaid")
    assert await column(shop, unpaid, "state") == ["already_billed", "sent"]
    everyone = await send(stack, shop, FEES, again="all")
    assert await column(shop, everyone, "state") == ["sent", "sent"]


async def test_a_refused_row_spares_the_rest_and_can_be_sent_later(stack, shop):
    amina = await stack.customer()
    await stack.db.value("INSERT INTO blocks VALUES ($1, $2)", amina.id, shop.id)
    assert await column(shop, await send(stack, shop, FEES), "code") == ["blocked_by_payer", None]
    await stack.db.value("DELETE FROM blocks")
    assert await column(shop, await send(stack, shop, FEES), "state") == ["sent", "already_billed"]


async def test_sending_is_paced_waits_out_a_suspension_and_stops_when_cancelled(start):
    stack = await start(works=False, limits={"bulk_requests_per_s": 2})
    shop = await stack.merchant()
    path = await preview(stack, shop, many(200))
    await shop.api.post(f"{path}/send")
    await merchants.set_approved(stack.core, shop.id, False, "test")
    assert not await sending.send_due(stack.core)
    await merchants.set_approved(stack.core, shop.id, True, "test")
    await work(stack)
    sent, elapsed_s = (
        await stack.db.rows(
            "SELECT count(*), extract(epoch FROM now() - min(created_at)) FROM requests"
        )
    )[0]
    assert 2 <= sent <= 2 * (elapsed_s + 2)
    await shop.api.post(f"{path}/cancel")
    await work(stack)
    assert (await shop.api.get(path))["status"] == "cancelled"
    assert await requests_made(stack) == sent
    assert (await shop.api.post(f"{path}/send"))["code"] == "upload_cancelled"


async def test_name_checks_stop_at_the_allowance_and_the_rows_can_still_go(start):
    stack = await start(works=False, limits={"name_checks_per_day": 100})
    shop = await stack.merchant()
    path = await preview(stack, shop, many(101))
    [last] = (await shop.api.get(f"{path}/rows", cursor="101"))["data"]
    assert (last["state"], last["name_check"]["why_no_name"]) == ("waiting", "not_allowed")
    spent = await shop.api.post("/v1/name-checks", msisdn="0711000001")
    assert spent["code"] == "too_many_name_checks"


async def test_workers_cut_off_midway_send_each_row_once(stack, shop):
    for path in [await preview(stack, shop, many(300)) for _ in range(2)]:
        await shop.api.post(f"{path}/send")

    async def all_sent():
        workers = [asyncio.create_task(work(stack)) for _ in range(3)]
        made = await requests_made(stack)
        while not all(worker.done() for worker in workers) and await requests_made(stack) == made:
            await asyncio.sleep(0.01)
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers)
        return (await shop.api.get(path))["status"] == "sent"

    await eventually(all_sent)
    assert await requests_made(stack) == 300
    assert (await shop.api.get(path))["counts"]["already_billed"] == 300


async def test_exported_cells_stay_text_and_the_export_bills_nobody_again(stack, shop):
    path = await send(stack, shop, "phone,amount,description,ref\n0711000001,5,=1+1,007")
    headers = {"Authorization": f"Bearer {shop.api.token}"}
    async with stack.http.get(f"{stack.url}{path}/results.csv", headers=headers) as reply:
        exported = await reply.read()
    [row] = csv.DictReader(io.StringIO(exported.decode("utf-8-sig")))
    assert [row[name] for name in ("Phone", "Amount", "Description", "Reference", "State")] == [
        *("'+254711000001", "5.00", "'=1+1", "'007", "sent")
    ]
    assert await column(shop, await send(stack, shop, exported), "state") == ["already_billed"]


async def test_another_merchant_reaches_nothing(stack, shop):
    path, rival = await preview(stack, shop, FEES), (await stack.merchant()).api
    answers = [await rival.get(path + tail) for tail in ("", "/rows", "/results.csv")]
    answers += [await rival.post(path + tail) for tail in ("/send", "/cancel")]
    assert [answer.status for answer in answers] == [404] * 5
    assert (await shop.api.get(path))["status"] == "ready"


async def test_a_preview_that_is_never_sent_is_thrown_away(stack, shop):
    path = await preview(stack, shop, FEES)
    await stack.db.value("UPDATE bulk_uploads SET due_at = due_at - interval '7 days'")
    await work(stack)
    assert (await shop.api.get(path)).status == 404


async def test_the_commands_upload_and_the_running_gateway_sends(start, tmp_path):
    stack = await start()
    shop = await stack.merchant()
    (file := tmp_path / "fees.csv").write_text(FEES + "Neema,2.54711E+11,5,\n")
    _, shown = await stack.cli("bulk", "upload", shop.till, file)
    assert "Line 4: 2.54711E+11 was damaged" in shown
    assert (await stack.cli("bulk", "send", shop.till, shown.split()[0]))[0] == 0

    async def sent():
        return await requests_made(stack) == 2

    await eventually(sent)
    _, results = await stack.cli("bulk", "results", shop.till, shown.split()[0])
    assert results.count('"sent"') == 2


@pytest.mark.parametrize(
    ("corruption", "invariant"),
    [
        ("UPDATE bulk_rows SET amount = 1", "one row of it"),
        ("UPDATE bulk_rows SET fingerprint = ''", "billed twice"),
    ],
)
async def test_verify_finds_a_corrupted_upload(start, corruption, invariant):
    stack = await start(works=False, audited=False)
    await send(stack, await stack.merchant(), FEES)
    await stack.db.value(corruption)
    [finding] = await stack.breaches()
    assert invariant in finding.invariant
