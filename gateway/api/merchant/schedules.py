"""Proposing and managing recurring payments."""

from gateway.api.routing import Amount, Body, Call, Currency, Msisdn, Page, Routes
from gateway.api.schedules import (
    NewTerms,
    OccurrencePaging,
    ScheduleFilter,
    Skip,
    occurrences_page,
    schedules_page,
)
from payments.credentials import MerchantKey
from payments.limits import amount_limits
from payments.money import parse_amount
from payments.phones import parse_msisdn
from payments.schedules import changes, records
from payments.schedules.records import Party
from payments.schedules.views import PaymentSchedule, ScheduledPayment, view

routes = Routes()


class NewProposal(NewTerms):
    msisdn: Msisdn
    currency: Currency


class NewAmount(Body):
    amount: Amount


def _payee(call: Call[MerchantKey]) -> Party:
    return Party("payee", call.caller.merchant_id)


@routes.post("/v1/schedules", status=201, keyed=True)
async def propose_schedule(call: Call[MerchantKey], body: NewProposal) -> PaymentSchedule:
    """Propose a recurring payment. Nothing is charged until the payer agrees."""
    merchant = call.caller
    key = call.key(merchant.merchant_id)
    currency = body.currency.upper()
    amount_limits(call.core.settings.limits, currency)
    msisdn = parse_msisdn(body.msisdn, merchant.country)
    terms = body.terms(merchant.merchant_id, currency)
    return view(await changes.propose(call.core, msisdn, terms, key))


@routes.get("/v1/schedules")
async def list_schedules(call: Call[MerchantKey], query: ScheduleFilter) -> Page[PaymentSchedule]:
    """List the schedules that pay this merchant, newest first."""
    return await schedules_page(call.core, _payee(call), query)


@routes.get("/v1/schedules/{id}")
async def get_schedule(call: Call[MerchantKey], id: str) -> PaymentSchedule:
    """Read a schedule."""
    return view(await records.get(call.core, _payee(call), id))


@routes.get("/v1/schedules/{id}/occurrences")
async def list_occurrences(
    call: Call[MerchantKey], id: str, query: OccurrencePaging
) -> Page[ScheduledPayment]:
    """List what became of each date, newest first."""
    return await occurrences_page(call.core, _payee(call), id, query)


@routes.post("/v1/schedules/{id}/amount")
async def propose_amount(call: Call[MerchantKey], id: str, body: NewAmount) -> PaymentSchedule:
    """Propose a new amount. The old one is charged until the payer agrees."""
    amount = parse_amount(body.amount, call.caller.currency)
    return view(await changes.propose_amount(call.core, _payee(call), id, amount))


@routes.post("/v1/schedules/{id}/skip")
async def waive_payment(call: Call[MerchantKey], id: str, body: Skip) -> PaymentSchedule:
    """Waive the next payment."""
    return view(await changes.skip(call.core, _payee(call), id, body.number))


@routes.post("/v1/schedules/{id}/cancel")
async def cancel_schedule(call: Call[MerchantKey], id: str) -> PaymentSchedule:
    """Cancel a schedule or withdraw a proposal."""
    return view(await changes.cancel(call.core, _payee(call), id))
