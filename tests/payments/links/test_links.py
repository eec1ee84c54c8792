"""Making, reading and closing payment links."""

import pytest

LINKS = "/v1/payment-links"


async def test_a_merchant_makes_reads_and_deactivates_a_link(stack):
    shop, rival = await stack.merchant(), await stack.merchant("Rival")
    asked = {"amount": "1,500", "currency": "kes", "description": "Mowing"}
    made = await shop.api.post(LINKS, key="one", **asked)
    assert made.status == 201
    assert (made["amount"], made["status"], made["single_use"]) == ("1500.00", "active", True)
    assert made["qr_url"].startswith(made["url"])
    assert (await shop.api.post(LINKS, key="one", **asked)).json == made.json
    assert (await shop.api.post(LINKS, key="one", amount="2")).status == 422

    path = f"{LINKS}/{made['id']}"
    for answer in (await rival.api.get(path), await rival.api.post(f"{path}/deactivate")):
        assert answer.status == 404
    assert (await shop.api.get(path))["status"] == "active"
    assert (await shop.api.post(f"{path}/deactivate"))["status"] == "deactivated"

    jar = await shop.api.post(LINKS)
    assert (jar["amount"], jar["single_use"], jar["currency"]) == (None, False, "KES")
    first = await shop.api.get(LINKS, limit=1)
    second = await shop.api.get(LINKS, limit=1, cursor=first["next_cursor"])
    assert [page["data"][0]["id"] for page in (first, second)] == [jar["id"], made["id"]]


async def test_a_link_that_could_never_be_paid_is_refused(stack):
    shop = await stack.merchant(fee_fixed=10_00)
    for body, code in [
        ({"amount": "100", "currency": "UGX"}, "currency_mismatch"),
        ({"amount": "10"}, "amount_below_fee"),
        ({"amount": "250000.01"}, "amount_too_large"),
        ({"amount": "15.005"}, "amount_too_precise"),
        ({"amount": ""}, "amount_malformed"),
        ({"expires_in": 10**30}, "invalid_body"),
    ]:
        assert (await shop.api.post(LINKS, **body))["code"] == code
    unapproved = await stack.merchant(approved=False)
    assert (await unapproved.api.post(LINKS, amount="15"))["code"] == "payee_unavailable"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ("UPDATE links SET expires_at = now()", "link_expired"),
        ("UPDATE links SET deactivated_at = now()", "link_deactivated"),
        ("UPDATE accounts SET active = false WHERE kind = 'merchant'", "payee_unavailable"),
    ],
)
async def test_a_closed_link_takes_nothing(stack, change, code):
    shop, payer = await stack.merchant(), await stack.customer()
    link = await shop.api.post(LINKS, amount="100", expires_in=3600)
    await stack.db.value(change)
    path = f"/v1/payer/checkouts/{link['code']}/payments"
    assert (await payer.api.post(path, amount="100", pin=payer.pin))["code"] == code
    assert await payer.balance() == "1000.00"


async def test_one_person_pays_anothers_link_from_the_wallet(stack):
    gardener, owner = await stack.customer(name="Juma Hassan"), await stack.customer()
    link = await gardener.api.post("/v1/payer/payment-links", amount="100")
    shown = await stack.api.get(f"/v1/checkouts/{link['code'].upper()}")
    assert (shown["payee_name"], shown["amount"]) == ("Juma H.", "100.00")
    path = f"/v1/payer/checkouts/{link['code']}/payments"

    assert (await owner.api.post(path, amount="100"))["code"] == "pin_required"
    assert (await owner.api.post(path, amount="100", pin="1111"))["tries_left"] == 2
    assert (await owner.api.post(path, amount="100", pin="2222"))["tries_left"] == 1
    assert (await gardener.api.post(path, amount="100", pin=owner.pin))["code"] == "own_account"
    poor = await stack.customer(balance="99")
    assert (await poor.api.post(path, amount="100", pin=poor.pin))["code"] == "insufficient_funds"
    assert await stack.db.value("SELECT count(*) FROM requests") == 0

    paid = await owner.api.post(path, key="tap", amount="100", pin=owner.pin)
    assert paid["status"] == "paid"
    assert (await owner.api.post(path, key="tap", amount="100", pin=owner.pin)).json == paid.json
    assert (await owner.api.post(path, amount="100", pin=owner.pin))["code"] == "already_taken"
    assert (await owner.balance(), await gardener.balance()) == ("900.00", "1100.00")
    assert (await gardener.api.get(f"/v1/payer/payment-links/{link['id']}"))["status"] == "paid"


@pytest.mark.parametrize(
    ("corruption", "invariant"),
    [
        ("UPDATE links SET single_use = true", "A single-use link is paid at most once"),
        ("UPDATE links SET amount = 1", "Each payment of a link is for its payee and its amount"),
    ],
)
async def test_the_audit_notices_a_link_paid_wrongly(start, corruption, invariant):
    stack = await start(audited=False)
    shop, payer = await stack.merchant(), await stack.customer()
    link = await shop.api.post(LINKS, amount="100", single_use=False)
    for _ in range(2):
        path = f"/v1/payer/checkouts/{link['code']}/payments"
        await payer.api.post(path, amount="100", pin=payer.pin)
    assert await stack.breaches() == []
    await stack.db.value(corruption)
    assert [finding.invariant for finding in await stack.breaches()] == [invariant]
