"""Calls and forms that change something. They leave behind what the reads look at."""

import json
import secrets

from benchmarks import books
from benchmarks.site import Site
from benchmarks.wide.caller import Caller
from benchmarks.wide.stopwatch import RUNS
from gateway.api.means import BROWSER_COOKIE
from payments import merchants, sign_in
from payments.console_users import users

_PIN = {"pin": books.PIN}
_BILL = {"msisdn": "{msisdn}", "amount": "150.00", "currency": "KES"}


async def requests(caller: Caller) -> None:
    write, one = caller.write, "/v1/payment-requests/{request}"
    await write("busy", "POST /v1/name-checks", "Amina W.", {"msisdn": "{msisdn}"})
    create = ("busy", "POST /v1/payment-requests", '"pending"', _BILL)
    made = await write(*create)
    await write("busy", f"POST {one}/reminders", "", request=made)
    await write("busy", f"POST {one}/cancel", '"cancelled"', request=made)
    theirs = "/v1/payer/requests/{request}"
    await write("payer", f"POST {theirs}/decline", "declined", request=await write(*create))
    made = await write(*create)
    await write("payer", f"POST {theirs}/pay", '"paid"', _PIN, request=made)
    part = {"amount": "10.00"}
    refunds = await write("busy", f"POST {one}/refunds", '"succeeded"', part, request=made)
    await write("busy owner", "POST /merchant/payments/{request}/refund", "", part, request=made)
    at_till = {"phone": "{msisdn}", "amount": "{amount}", "lifetime": "", "seen": "~"}
    amounts = [str(200 + n) for n in range(RUNS)]
    await write("busy owner", "POST /merchant/name-check", "Amina W.", at_till, amount=amounts)
    asked = await write("busy owner", "POST /merchant/payments", "req_", at_till, amount=amounts)
    caller.known |= {"request": made[0], "pending": asked[0], "refund": refunds[0]}


async def money_out(caller: Caller) -> None:
    write, amount = caller.write, {"amount": "100.00"}
    payouts = await write("busy", "POST /v1/payouts", '"pending"', amount)
    await write("busy owner", "POST /merchant/payouts", "/merchant/balance", amount)
    withdrawals = await write("payer", "POST /v1/payer/withdrawals", '"pending"', amount | _PIN)
    await write("payer", "POST /v1/payer/top-ups", "processing", amount)
    caller.known |= {"payout": payouts[0], "withdrawal": withdrawals[0]}


async def links(caller: Caller, strangers: list[str]) -> None:
    write, known, price = caller.write, caller.known, {"amount": "150.00"}
    made = await write("busy", "POST /v1/payment-links", '"active"', price)
    await write("busy", "POST /v1/payment-links/{link}/deactivate", "deactivated", link=made)
    own = await write("payer", "POST /v1/payer/payment-links", '"active"', price)
    reusable = price | {"single_use": False}
    link = json.loads(await caller.call("busy", "POST /v1/payment-links", json=reusable))
    known |= {"link": link["id"], "code": link["url"].rpartition("/")[2], "own_link": own[0]}
    paid = await write("payer", "POST /v1/payer/checkouts/{code}/payments", '"paid"', price | _PIN)
    by_phone = price | {"method": "mobile_money"}
    answer = await caller.call("guest", "POST /v1/guest/checkouts/{code}/payments", json=by_phone)
    begun = json.loads(answer)
    known |= {"link_payment": paid[0], "guest_payment": begun["id"]}
    known["token"] = begun["status_url"].rpartition("/")[2]

    async def from_a_new_browser(run: int) -> None:
        form = by_phone | {"msisdn": strangers[run], "after": "first"}
        caller.identities["browser"] = {
            "Cookie": f"dp_csrf=bench; dp_{BROWSER_COOKIE}={secrets.token_urlsafe(32)}"
        }
        await caller.call("browser", "POST /l/{code}", "after=first", data=form)

    await caller.watch.repeat("POST /l/{code} (a new browser)", from_a_new_browser)


async def schedules(caller: Caller, others: list[str]) -> None:
    write, theirs = caller.write, "/v1/payer/schedules/{schedule}"
    terms = _BILL | {"msisdn": "{other}", "frequency": "monthly"}
    made = await write("busy", "POST /v1/schedules", '"proposed"', terms, other=others)
    await write("busy", "POST /v1/schedules/{schedule}/cancel", '"cancelled"', schedule=made)
    order = {"till": books.merchant_id(books.BUSY), "amount": "150.00", "frequency": "monthly"}
    made = await write("payer", "POST /v1/payer/schedules", '"active"', order | _PIN)
    await write("payer", f"POST {theirs}/skip", '"active"', {"number": 1}, schedule=made)
    await write("payer", f"POST {theirs}/pause", '"paused"', schedule=made)
    agreement = {"amount": "150.00"} | _PIN
    await write("payer", f"POST {theirs}/agree", '"active"', agreement, schedule=made)
    await write("payer", f"POST {theirs}/cancel", '"cancelled"', schedule=made)


async def people(caller: Caller, strangers: list[str]) -> None:
    write, number = caller.write, {"msisdn": "{stranger}"}
    await write("anyone", "POST /v1/auth/codes", "expires_in", number, stranger=strangers)
    await write("anyone", "POST /v1/auth/guest-sessions", "dp_guest", number, stranger=strangers)


async def signing_in(caller: Caller, site: Site, numbers: list[str]) -> None:
    codes = []
    for number in numbers:
        await sign_in.send_code(site.core, number, "bench")
        sent = await site.db.value("SELECT id FROM sign_in_codes WHERE msisdn = $1", number)
        codes.append(sign_in.code_for(site.core, sent))
    proof = {"msisdn": "{number}", "code": "{sms}"} | _PIN
    await caller.write(
        "anyone", "POST /v1/auth/payer-sessions", "dp_payer", proof, number=numbers, sms=codes
    )
    till = (await merchants.get(site.core, books.merchant_id(2))).till
    cashier = {"till": till, "username": secrets.token_hex(4), "password": secrets.token_hex(8)}
    url = await users.add(site.core, books.merchant_id(2), cashier["username"], "cashier", "bench")
    invitation, caller.known["invited"] = "/merchant/invitations/{invited}", url.rpartition("/")[2]
    await caller.read("anyone", invitation, cashier["username"])
    await caller.call("anyone", f"POST {invitation}", data=cashier | {"again": cashier["password"]})
    await caller.write("anyone", "POST /merchant/sign-in", "/merchant/", cashier)


async def webhooks(caller: Caller) -> None:
    write, one = caller.write, "/v1/webhook-endpoints/{endpoint}"
    caller.known["endpoint"] = f"hook_{books.merchant_id(books.BUSY)}"
    await write("busy", f"POST {one}/secrets", "whsec_")
    await write("busy", f"POST {one}/disable", "false")


async def console_forms(caller: Caller) -> None:
    write, price = caller.write, {"amount": "150.00", "uses": "many"}
    made = await write("busy owner", "POST /merchant/links", "link_", price)
    await write("busy owner", "POST /merchant/links/{made}/deactivate", "link", made=made)
    shop = {"name": "Duka la Juma", "country": "KE"}
    made = await write("operator", "POST /operator/merchants", "mer_", shop)
    await write("operator", "POST /operator/merchants/{made}/approve", "mer_", made=made)


async def custody(caller: Caller, payers: list[int]) -> None:
    accounts, why = [books.payer_id(n) for n in payers], {"reason": "Lost phone"}
    numbers, one = [books.msisdn(n) for n in payers], "POST /operator/accounts/{holder}"
    number = why | {"msisdn": "{number}", "phone": "{number}"}
    for action in ("detach", "attach"):
        await caller.write(
            "operator", f"{one}/{action}", "{holder}", number, holder=accounts, number=numbers
        )
