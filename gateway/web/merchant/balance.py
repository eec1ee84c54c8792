"""The balance, payouts and statements."""

from aiohttp import web

from gateway.web.console import access, forms
from gateway.web.console.forms import returns_to
from gateway.web.console.screens import PAGE, asked, cursor, done, download, listing, show
from gateway.web.merchant.till import amount
from gateway.web.visit import Visit
from payments import ledger, merchant_statement
from payments.console_users.sessions import Staff
from payments.money import show_amount
from payments.settlement import disbursements, payouts

owners = access.for_owners()


@owners.get("/merchant/balance")
async def balance(visit: Visit[Staff]) -> web.Response:
    core, merchant = visit.core, visit.caller.merchant
    found = await disbursements.of_account(core, merchant.id, "payout", PAGE + 1, cursor(visit))
    return show(
        visit,
        "merchant/balance.html",
        balance=await ledger.balance(core, merchant.id),
        found=listing(visit, found, lambda payout: payout.id),
    )


@owners.post("/merchant/payouts")
@returns_to(balance)
async def pay_out(visit: Visit[Staff]) -> web.Response:
    merchant_id = visit.caller.merchant.id
    sent = await payouts.pay_out(visit.core, merchant_id, amount(visit), forms.key(visit))
    shown = show_amount(sent.amount, sent.currency)
    await forms.note(visit, "payout.start", merchant_id, amount=shown, id=sent.id)
    return done(visit, "/merchant/balance", f"Paying out {shown}.")


@owners.get("/merchant/statement.csv")
@returns_to(balance)
async def statement(visit: Visit[Staff]) -> web.Response:
    merchant = visit.caller.merchant
    first, last = forms.day(asked(visit, "first")), forms.day(asked(visit, "last"))
    csv = await merchant_statement.as_csv(visit.core, merchant, first, last)
    return download(f"statement-{merchant.till}-{first}-to-{last}", csv)
