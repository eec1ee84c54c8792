"""Taking money out of the wallet."""

from gateway.api.routing import Amount, Body, Call, Page, Paging, Pin, Routes, page
from payments import accounts
from payments.credentials import PayerSession
from payments.money import parse_amount
from payments.settlement import disbursements, payouts
from payments.settlement.disbursements import MoneyOut, view

routes = Routes()


class NewWithdrawal(Body):
    amount: Amount
    pin: Pin


@routes.post("/v1/payer/withdrawals", status=201, keyed=True)
async def withdraw(call: Call[PayerSession], body: NewWithdrawal) -> MoneyOut:
    """Send money from the wallet to the person's own mobile money or recorded account."""
    person = await accounts.get(call.core, call.caller.account_id)
    # Only the key's text is used: its fingerprint is a plain hash of a body that holds the PIN.
    operation_id = call.key(person.id).key
    amount = parse_amount(body.amount, person.currency)
    return view(await payouts.withdraw(call.core, person, amount, body.pin, operation_id))


@routes.get("/v1/payer/withdrawals")
async def list_withdrawals(call: Call[PayerSession], query: Paging) -> Page[MoneyOut]:
    """List withdrawals, newest first."""
    found = await disbursements.of_account(
        call.core, call.caller.account_id, "payout", query.limit + 1, query.cursor
    )
    return page([view(sent) for sent in found], query, lambda sent: sent.id)


@routes.get("/v1/payer/withdrawals/{id}")
async def get_withdrawal(call: Call[PayerSession], id: str) -> MoneyOut:
    """Read a withdrawal."""
    return view(await disbursements.get(call.core, call.caller.account_id, "payout", id))
