"""Refunds and payouts."""

from gateway.api.routing import Amount, Body, Call, Currency, Page, Paging, Routes, page
from payments import requests
from payments.credentials import MerchantKey
from payments.errors import Invalid
from payments.money import parse_amount
from payments.settlement import disbursements, payouts, refunds
from payments.settlement.disbursements import MoneyOut, view

routes = Routes()


class NewRefund(Body):
    amount: Amount | None = None


class NewPayout(Body):
    amount: Amount
    currency: Currency | None = None


@routes.post("/v1/payment-requests/{id}/refunds", status=201, keyed=True)
async def create_refund(call: Call[MerchantKey], id: str, body: NewRefund) -> MoneyOut:
    """Refund part of a payment or, with no amount, all that is left of it."""
    merchant = call.caller
    key = call.key(merchant.merchant_id)
    amount = None if body.amount is None else parse_amount(body.amount, merchant.currency)
    return view(await refunds.refund(call.core, merchant.merchant_id, id, amount, key))


@routes.get("/v1/payment-requests/{id}/refunds")
async def list_refunds(call: Call[MerchantKey], id: str) -> Page[MoneyOut]:
    """List a payment's refunds, and any reversal by its provider, oldest first."""
    request = await requests.get_as_payee(call.core, call.caller.merchant_id, id)
    found = await disbursements.of_request(call.core, request.id)
    return Page([view(sent) for sent in found if sent.account_id == request.payee_id])


@routes.get("/v1/refunds/{id}")
async def get_refund(call: Call[MerchantKey], id: str) -> MoneyOut:
    """Read a refund."""
    return view(await disbursements.get(call.core, call.caller.merchant_id, "refund", id))


@routes.post("/v1/payouts", status=201, keyed=True)
async def create_payout(call: Call[MerchantKey], body: NewPayout) -> MoneyOut:
    """Send money from the balance to the merchant's own number or recorded account."""
    merchant = call.caller
    key = call.key(merchant.merchant_id)
    if (body.currency or merchant.currency).upper() != merchant.currency:
        raise Invalid("currency_mismatch", f"The balance is in {merchant.currency}.")
    amount = parse_amount(body.amount, merchant.currency)
    return view(await payouts.pay_out(call.core, merchant.merchant_id, amount, key))


@routes.get("/v1/payouts")
async def list_payouts(call: Call[MerchantKey], query: Paging) -> Page[MoneyOut]:
    """List payouts, newest first."""
    found = await disbursements.of_account(
        call.core, call.caller.merchant_id, "payout", query.limit + 1, query.cursor
    )
    return page([view(sent) for sent in found], query, lambda sent: sent.id)


@routes.get("/v1/payouts/{id}")
async def get_payout(call: Call[MerchantKey], id: str) -> MoneyOut:
    """Read a payout."""
    return view(await disbursements.get(call.core, call.caller.merchant_id, "payout", id))
