import asyncio

import pytest

from payments import merchants

PATH = "/v1/payment-requests"
GOOD = {"msisdn": "0711 000 001", "amount": "150", "currency": "KES"}


@pytest.fixture
async def stack(start):
    return await start(works=False)


async def test_the_main_job(start):
    stack = await start()
    shop, amina = await stack.merchant(), await stack.customer("1000")
    name = await shop.api.post("/v1/name-checks", msisdn="0711000001")
    assert (name["msisdn"], name["name"], name["reachable"]) == (amina.msisdn, "Amina W.", True)
    made = await shop.api.post(PATH, **GOOD, description="Milk", reference="A1", expires_in=60)
    assert made.status == 201
    assert (made["amount"], made["status"], made["paid_via"]) == ("150.00", "pending", None)
    assert (made["description"], made["reference"], made["expires_in"]) == ("Milk", "A1", 60)
    [waiting] = (await amina.api.get("/v1/payer/requests"))["data"]
    assert (waiting["id"], waiting["payee_name"]) == (made["id"], "Mama Njeri")

    won, lost = await amina.pay(made["id"]), await amina.pay(made["id"])
    assert (won["outcome"], lost["outcome"]) == ("paid", "already_paid")
    assert "in the app at" in lost["message"] and won["receipt"] in lost["message"]
    assert lost["message"].endswith("You were charged once.")
    assert (await shop.request(made["id"]))["paid_via"] == "app"
    assert (await amina.balance(), await shop.balance()) == ("850.00", "150.00")
    entries = (await amina.api.get("/v1/payer/entries"))["data"]
    assert [(e["amount"], e["other_party"]) for e in entries] == [
        ("-150.00", "Mama Njeri"),
        ("1000.00", None),
    ]

    late = await shop.ask(amina.msisdn, expires_in=1)
    await shop.until(late, "expired")
    assert (await amina.pay(late))["code"] == "request_expired"


async def test_each_ending_has_its_own_answer(stack):
    shop, amina = await stack.merchant(), await stack.customer("200")
    declined, cancelled, paid, too_much = [await shop.ask(amina.msisdn) for _ in range(4)]
    assert (await amina.api.post(f"/v1/payer/requests/{declined}/decline"))["outcome"] == "declined"
    for _ in range(2):
        assert (await shop.api.post(f"{PATH}/{cancelled}/cancel"))["status"] == "cancelled"
    wrong = await amina.pay(paid, pin="1111")
    assert (wrong.status, wrong["category"], wrong["tries_left"]) == (403, "action_required", 2)
    await amina.pay(paid)
    assert (await shop.api.post(f"{PATH}/{paid}/cancel"))["code"] == "already_paid"
    assert [(await amina.pay(id))["code"] for id in (declined, cancelled, too_much)] == [
        "request_declined",
        "request_cancelled",
        "insufficient_funds",
    ]


async def test_a_repeated_key_gets_the_first_answer(stack):
    shop, other, amina = await stack.merchant(), await stack.merchant(), await stack.customer()
    first = await shop.api.post(PATH, key="order-1", **GOOD)
    await amina.pay(first["id"])
    again = await shop.api.post(PATH, key='"order-1"', **dict(reversed(GOOD.items())))
    assert (again.status, again.json) == (201, first.json)
    changed = await shop.api.post(PATH, key="order-1", **GOOD | {"amount": "151"})
    assert (changed.status, changed["code"]) == (422, "idempotency_key_reused")
    assert (await other.api.post(PATH, key="order-1", **GOOD))["id"] != first["id"]
    keyless = await shop.api.call("POST", PATH, json=GOOD)
    assert (keyless.status, keyless["code"]) == (400, "idempotency_key_missing")


async def test_only_an_approved_merchant_prompts_and_a_refusal_spares_the_key(stack):
    shop = await stack.merchant(approved=False)
    assert (await shop.api.post(PATH, key="k", **GOOD))["code"] == "merchant_not_approved"
    assert (await shop.api.post("/v1/name-checks", msisdn="0711000001")).status == 403
    await merchants.set_approved(stack.core, shop.id, True, "test")
    assert (await shop.api.post(PATH, key="k", **GOOD)).status == 201


async def test_bad_input_is_named_and_changes_nothing(stack):
    shop = await stack.merchant()
    for change, code in [
        ({"amount": "1.005"}, "amount_too_precise"),
        ({"amount": "250000.01"}, "amount_too_large"),
        ({"amount": 150.1}, "invalid_body"),
        ({"msisdn": "0711"}, "invalid_msisdn"),
        ({"currency": "UGX"}, "currency_mismatch"),
        ({"currency": "XXX"}, "unsupported_currency"),
        ({"expires_in": 0}, "invalid_body"),
        ({"expires_in": 10**18}, "invalid_expiry"),
        ({"description": "a\0b"}, "nul_byte"),
        ({"descripton": "typo"}, "invalid_body"),
    ]:
        answer = await shop.api.post(PATH, **GOOD | change)
        assert (answer.status, answer["code"], answer["category"]) == (422, code, "invalid")
        assert answer.headers["Content-Type"] == "application/problem+json"

    async def endless():
        for _ in range(100):
            yield b" " * 1024

    for body, status, code in [
        (b'{"msisdn": ', 400, "malformed_json"),
        (b'{"msisdn": "\xff"}', 400, "malformed_json"),
        (b'{"msisdn": "\\ud800"}', 400, "malformed_json"),
        (b"[" * 60_000, 422, "invalid_body"),
        (b" " * 70_000, 413, "body_too_large"),
        (endless(), 413, "body_too_large"),
    ]:
        answer = await shop.api.call("POST", PATH, data=body, headers={"Idempotency-Key": "k"})
        assert (answer.status, answer["code"]) == (status, code)
    assert (await shop.api.get(f"{PATH}/a%00b"))["code"] == "malformed_url"
    assert (await shop.api.get(PATH, limit="many"))["code"] == "invalid_query"
    assert (await shop.api.delete(PATH)).status == 405
    assert (await shop.api.get("/v1/nothing"))["code"] == "no_such_route"
    assert (await shop.api.get(PATH))["data"] == []


async def test_another_tenants_request_is_not_found(stack):
    shop, other = await stack.merchant(), await stack.merchant()
    amina, brian = await stack.customer(), await stack.customer()
    request = await shop.ask(amina.msisdn)
    answers = [
        await other.api.get(f"{PATH}/{request}"),
        await other.api.post(f"{PATH}/{request}/cancel"),
        await other.api.post(f"{PATH}/{request}/reminders"),
        await brian.pay(request),
        await brian.api.get(f"/v1/payer/requests/{request}"),
        await brian.api.post(f"/v1/payer/requests/{request}/decline"),
    ]
    assert {answer.status for answer in answers} == {404}
    assert (await shop.request(request))["status"] == "pending"


async def test_lists_page_without_gaps(stack):
    shop, amina = await stack.merchant(), await stack.customer()
    made = [await shop.ask(amina.msisdn, reference=f"r{n % 2}") for n in range(5)]
    seen, query = [], {"limit": 2}
    while True:
        answer = await shop.api.get(PATH, **query)
        seen += [request["id"] for request in answer["data"]]
        if answer["next_cursor"] is None:
            break
        query["cursor"] = answer["next_cursor"]
    assert seen == made[::-1]
    assert [r["id"] for r in (await shop.api.get(PATH, reference="r1"))["data"]] == made[3::-2]


async def test_a_blocked_merchant_is_declined_and_cannot_ask_again(stack):
    shop, amina = await stack.merchant(), await stack.customer()
    request = await shop.ask(amina.msisdn)
    await amina.api.post(f"/v1/payer/blocks/{shop.id}")
    assert (await shop.request(request))["status"] == "declined"
    assert (await shop.api.post(PATH, **GOOD))["code"] == "blocked_by_payer"
    await amina.api.delete(f"/v1/payer/blocks/{shop.id}")
    assert (await shop.api.post(PATH, **GOOD)).status == 201


async def test_limits_hold_under_races_and_name_themselves(start):
    limits = {"pending_per_payer_and_merchant": 3, "name_checks_per_day": 2}
    stack = await start(works=False, limits=limits)
    shop = await stack.merchant()
    await stack.customer()
    for path, body, most in [(PATH, GOOD, 3), ("/v1/name-checks", {"msisdn": "0711000001"}, 2)]:
        answers = await asyncio.gather(*(shop.api.post(path, **body) for _ in range(10)))
        refused = [answer for answer in answers if answer.status == 429]
        assert len(refused) == 10 - most
        assert f"limit of {most} " in refused[0]["detail"] and refused[0].headers["Retry-After"]


async def test_a_flood_from_one_token_is_refused(start):
    stack = await start(works=False, limits={"calls_per_credential_per_s": 1})
    shop, other = await stack.merchant(), await stack.merchant()
    answers = await asyncio.gather(*(shop.api.get("/v1/balance") for _ in range(30)))
    assert {answer.json.get("code") for answer in answers} == {None, "rate_limited"}
    assert (await other.api.get("/v1/balance")).status == 200
