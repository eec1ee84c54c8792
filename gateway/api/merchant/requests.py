"""Payment requests, name checks and the balance."""

from typing import Annotated

from msgspec import Meta

from gateway.api.routing import Amount, Body, Call, Currency, Msisdn, Page, Paging, Routes, page
from gateway.api.shapes import BalanceAnswer
from payments import ledger, names, paying, requests
from payments.credentials import MerchantKey
from payments.errors import Conflict, after_commit
from payments.limits import amount_limits
from payments.money import parse_amount
from payments.names import NameCheck
from payments.phones import parse_msisdn
from payments.views import PaymentRequest, view, views_with_attempts

routes = Routes()


class NewNameCheck(Body):
    msisdn: Msisdn


class NewRequest(Body):
    msisdn: Msisdn
    amount: Amount
    currency: Currency
    description: Annotated[str, Meta(max_length=requests.LONGEST_DESCRIPTION)] | None = None
    reference: Annotated[str, Meta(max_length=requests.LONGEST_REFERENCE)] | None = None
    expires_in: Annotated[int, Meta(ge=1, description="Seconds.")] | None = None


class RequestFilter(Paging):
    reference: str | None = None


@routes.post("/v1/name-checks")
async def check_name(call: Call[MerchantKey], body: NewNameCheck) -> NameCheck:
    """Check whose number this is, before asking it for money."""
    merchant = call.caller
    msisdn = parse_msisdn(body.msisdn, merchant.country)
    return await names.check(call.core, merchant.merchant_id, msisdn, merchant.currency)


@routes.post("/v1/payment-requests", status=201, keyed=True)
async def create_request(call: Call[MerchantKey], body: NewRequest) -> PaymentRequest:
    """Ask a phone number for money."""
    merchant = call.caller
    key = call.key(merchant.merchant_id)
    currency = body.currency.upper()
    amount_limits(call.core.settings.limits, currency)
    draft = requests.Draft(
        payee_id=merchant.merchant_id,
        msisdn=parse_msisdn(body.msisdn, merchant.country),
        amount=parse_amount(body.amount, currency),
        currency=currency,
        description=body.description,
        reference=body.reference,
        expires_in_s=body.expires_in,
    )
    return view(await requests.create(call.core, draft, key))


@routes.get("/v1/payment-requests")
async def list_requests(call: Call[MerchantKey], query: RequestFilter) -> Page[PaymentRequest]:
    """List requests, newest first."""
    found = await requests.of_payee(
        call.core, call.caller.merchant_id, query.limit + 1, query.cursor, query.reference
    )
    return page(await views_with_attempts(call.core, found), query, lambda request: request.id)


@routes.get("/v1/payment-requests/{id}")
async def get_request(call: Call[MerchantKey], id: str) -> PaymentRequest:
    """Read a request, with the outcome of each attempt to pay it."""
    found = await requests.get_as_payee(call.core, call.caller.merchant_id, id)
    return (await views_with_attempts(call.core, [found]))[0]


@routes.post("/v1/payment-requests/{id}/cancel")
async def cancel_request(call: Call[MerchantKey], id: str) -> PaymentRequest:
    """Cancel a request. One being paid stays `processing`, and is cancelled if that fails."""
    outcome = await paying.cancel(call.core, call.caller.merchant_id, id)
    if outcome.status is None:
        raise requests.not_found()
    if outcome.status not in ("cancelled", "processing"):
        raise Conflict(
            "already_paid" if outcome.status == "paid" else f"request_{outcome.status}",
            f"The request is already {outcome.status}.",
        )
    with after_commit():
        return await get_request(call, id)


@routes.post("/v1/payment-requests/{id}/reminders", status=202, keyed=True)
async def remind(call: Call[MerchantKey], id: str) -> None:
    """Prompt the payer again for the same request."""
    merchant_id = call.caller.merchant_id
    await requests.remind(call.core, merchant_id, id, call.key(merchant_id))


@routes.get("/v1/balance")
async def get_balance(call: Call[MerchantKey]) -> BalanceAnswer:
    """Read the merchant's balance."""
    return BalanceAnswer.of(await ledger.balance(call.core, call.caller.merchant_id))
