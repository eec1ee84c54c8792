import asyncio
from datetime import timedelta

import pytest

from payments import accounts, merchants, pins, requests
from payments.errors import ActionRequired
from payments.providers.base import Report, State
from payments.settlement import reconciliation
from tests.support.consoles import enrol, furnish, until_shown
from tests.support.providers import set_scene
from tests.support.stack import PIN

WHY = {"reason": "Reported at the branch"}


async def verdict(desk, request_id):
    return (await desk.get(f"/operator/payments/{request_id}")).find(
        r"<h2>((?:No|Yes|They).*)</h2>"
    )


async def test_two_confirmations_are_one_charge_and_two_requests_are_pointed_out(stack):
    shop, payer, desk = await stack.merchant(), await stack.customer(), await enrol(stack)
    first = await shop.ask(payer.msisdn)
    assert await verdict(desk, first) == "No. They were not charged at all."
    await asyncio.gather(payer.pay(first), payer.pay(first))
    await payer.pay(await shop.ask(payer.msisdn, "151"))
    assert await verdict(desk, first) == "No. They were charged once."
    page = await desk.get(f"/operator/payments/{first}")
    assert "later confirmations moved nothing" in page.text
    assert "Amina Wekesa Wallet · payment" in page.text and "− KES 150.00" in page.text

    second = await shop.ask(payer.msisdn)
    await payer.pay(second)
    assert "on another request" in await verdict(desk, first)
    assert f"payments/{first}" in (await desk.get(f"/operator/payments/{second}")).html


async def test_doubt_is_never_called_no_and_a_real_second_charge_is_admitted(start, world):
    scene = await set_scene(start, world, "mpesa", {"escalate_unknown_after_s": 0.2})
    stack = scene.stack
    desk, request_id = await enrol(stack), await scene.collect("drop_request")
    case, lost = await scene.case("unknown_outcome"), await scene.attempt(request_id)
    assert await verdict(desk, request_id) == "Not known yet. They may have paid."
    again = await scene.merchant.ask(lost["msisdn"], scene.amount)
    await scene.merchant.until(again, "paid")
    assert "once here, but may have paid the same amount" in await verdict(desk, again)
    assert case["id"] in (await desk.get("/operator/queue")).html
    assert "Needs a look" in (await desk.get("/operator/providers")).text

    path = f"/operator/queue/{case['id']}"
    assert (await desk.post(f"{path}/abandon")).status == 422
    assert "By operator:operator" in (await desk.post(f"{path}/abandon", **WHY)).text
    assert (await desk.post(f"{path}/failed", **WHY)).status == 409
    payer = await stack.customer(msisdn=lost["msisdn"])
    assert (await payer.pay(request_id))["outcome"] == "paid"
    assert "charged once, and may have been again" in await verdict(desk, request_id)

    late = Report(state=State.SUCCEEDED, receipt="LATE000001")
    await stack.db.value(
        "SELECT attempt_succeeded($1, $2, $3)", lost["id"], late, stack.core.transition.rules
    )
    assert await verdict(desk, request_id) == "Yes. They were charged twice."
    assert f"payments/{request_id}" in (await desk.get("/operator/search", q="late000001")).html


async def test_money_that_only_the_statement_shows_counts_towards_the_answer(start, world):
    scene = await set_scene(start, world, "mpesa")
    core, desk = scene.stack.core, await enrol(scene.stack)
    doubled, strayed = await scene.paid(), await scene.paid()
    for request_id, mistyped in ((doubled, None), (strayed, "NO SUCH")):
        attempt = await scene.attempt(request_id, "receipt IS NOT NULL")
        extra = scene.sim.pay_directly(attempt["msisdn"], "150", mistyped or attempt["reference"])
        extra.at -= timedelta(seconds=30)
    await reconciliation.against_list(core, core.providers.get("mpesa"))
    for request_id in (doubled, strayed):
        assert "charged once, and may have been again" in await verdict(desk, request_id)
    stray = await scene.case("missing_here")
    assert stray["id"] in (await desk.get("/operator/search", q=extra.receipt)).html

    await desk.post(f"/operator/queue/{(await scene.case('duplicate'))['id']}/return", **WHY)
    page = await until_shown(desk, f"/operator/payments/{doubled}", "was sent back to the payer")
    assert "Yes. They were charged twice." in page.text


async def test_a_providers_payment_shows_its_callbacks_and_clearing_entry(start, world):
    scene = await set_scene(start, world, "mpesa")
    desk, request_id = await enrol(scene.stack), await scene.paid("duplicate_callback")
    page = await until_shown(desk, f"/operator/payments/{request_id}", "Callback from the provider")
    assert "No. They were charged once." in page.text and "mpesa Clearing · payment" in page.text


async def test_a_frozen_account_is_signed_out_and_pays_nothing(stack):
    shop, desk = await furnish(stack), await enrol(stack)
    payer, path = shop.payer, f"/operator/accounts/{shop.payer.id}"
    assert (await desk.post(f"{path}/freeze", reason=" ")).status == 422
    assert (await payer.api.get("/v1/payer/balance")).status == 200
    assert "Frozen" in (await desk.post(f"{path}/freeze", **WHY)).text
    assert (await payer.api.get("/v1/payer/balance")).status == 401
    assert not (await accounts.get(stack.core, payer.id)).active
    await desk.post(f"{path}/unfreeze", **WHY)
    await pins.check(stack.core, payer.id, payer.msisdn, PIN, "op")
    assert (await desk.post(f"/operator/accounts/{shop.merchant.id}/unfreeze", **WHY)).status == 404


async def test_a_pin_reset_shows_one_code_however_often_it_is_sent(stack):
    payer, desk = await stack.customer(), await enrol(stack)
    path = f"/operator/accounts/{payer.id}/reset-pin"
    pages = await asyncio.gather(*(desk.post(path, operation="same", **WHY) for _ in range(3)))
    [code] = [page.secret for page in pages if page.status == 200]
    with pytest.raises(ActionRequired):
        await pins.check(stack.core, payer.id, payer.msisdn, PIN, "op")
    log = (await desk.get("/operator/audit", q=payer.id)).text
    assert WHY["reason"] in log and code not in log


async def test_a_recycled_number_takes_nothing_with_it_and_the_owner_keeps_their_money(stack):
    payer, desk, core = await stack.customer(), await enrol(stack), stack.core
    shop, own_shop = await stack.merchant(), await stack.merchant("Duka", msisdn=payer.msisdn)
    paid = await shop.ask(payer.msisdn)
    await payer.pay(paid)
    waiting = [await shop.ask(payer.msisdn, amount) for amount in ("1", "2")]
    path, form = f"/operator/accounts/{payer.id}", {"msisdn": payer.msisdn, **WHY}
    assert "Phone Detached" in (await desk.post(f"{path}/detach", **form)).text

    assert (await payer.api.get("/v1/payer/balance")).status == 401
    assert [(await shop.request(id))["status"] for id in waiting] == ["cancelled"] * 2
    assert await merchants.owned_by(core, payer.msisdn) == []
    stranger = await stack.customer(None, "New Holder", payer.msisdn)
    assert await stranger.balance() == "0.00"
    assert await requests.paid_by(core, stranger.id, 5) == []
    assert (await desk.post(f"{path}/detach", **form)).status == 409
    assert (await accounts.find(core, payer.msisdn)).id == stranger.id
    found = (await desk.get("/operator/search", q=payer.msisdn)).html
    assert all(id in found for id in (payer.id, stranger.id, own_shop.id, paid))

    for phone, why in ((payer.msisdn, "Another account has"), ("+256772000103", "must be in KE")):
        assert why in (await desk.post(f"{path}/attach", phone=phone, **WHY)).text
    for account_id in (payer.id, own_shop.id):
        await desk.post(f"/operator/accounts/{account_id}/attach", phone="0711 555 001", **WHY)
    assert (await desk.post(f"{path}/attach", phone="0711555002", **WHY)).status == 409
    assert [m.id for m in await merchants.owned_by(core, "+254711555001")] == [own_shop.id]
    code = await stack.sms_code("+254711555001")
    session = await stack.api.post(
        "/v1/auth/payer-sessions", msisdn="+254711555001", code=code, pin=PIN
    )
    assert (await stack.client(session["token"]).get("/v1/payer/balance"))["amount"] == "850.00"


async def test_every_action_is_in_the_audit_log_under_the_operators_name(stack):
    shop, desk = await furnish(stack), await enrol(stack, username="alice")
    person, merchant = f"accounts/{shop.payer.id}", f"merchants/{shop.merchant.id}"
    await shop.payer.pay(await shop.merchant.ask(shop.payer.msisdn), "9999")
    members = b"phone,name,member no\n0711222333,Juma Ali,M7\n"
    held = (await desk.post("/operator/members", members)).find(r'"file_id" value="(\w+)"')
    actions = [
        ("merchants", {"name": "Duka", "country": "ke", "fee": "1,5 %"}, "merchant.create"),
        (f"{merchant}/suspend", {}, "merchant.suspend"),
        (f"{merchant}/approve", {}, "merchant.approve"),
        (f"{merchant}/owners", {"username": "second"}, "user.add"),
        (f"{merchant}/staff/{shop.owner.id}/reset", {}, "user.reset_password"),
        (f"{person}/unlock", {}, "pin.unlock"),
        (f"{person}/reset-pin", {}, "pin.reset"),
        (f"{person}/freeze", {}, "account.freeze"),
        (f"{person}/unfreeze", {}, "account.unfreeze"),
        (f"{person}/detach", {"msisdn": shop.payer.msisdn}, "number.detach"),
        (f"{person}/attach", {"phone": shop.payer.msisdn}, "number.attach"),
        ("members/import", {"file_id": held}, "members.import"),
    ]
    for path, fields, action in actions:
        assert (await desk.post(f"/operator/{path}", **WHY | fields)).status == 200, path
        assert f"<b>{action}</b>" in (await desk.get("/operator/audit", q="operator:alice")).html
    assert (await merchants.every(stack.core))[-1].fee_basis_points == 150
    assert (await desk.post("/operator/members/import", file_id=held)).status == 409
