"""Making, agreeing to and stopping recurring payments."""

from typing import Annotated

from msgspec import Meta

from gateway.api.routing import Call, Msisdn, Page, Pin, Routes
from gateway.api.schedules import (
    Agreement,
    Name,
    NewOrder,
    OccurrencePaging,
    ScheduleFilter,
    Skip,
    agree,
    consent_of,
    occurrences_page,
    schedules_page,
)
from payments import accounts, merchants, names, sources
from payments.credentials import PayerSession
from payments.errors import Invalid, NotFound
from payments.phones import parse_msisdn
from payments.schedules import changes, records
from payments.schedules.records import Party
from payments.schedules.views import PaymentSchedule, ScheduledPayment, view
from payments.sources import Source

routes = Routes()


class NewStandingOrder(NewOrder):
    till: Annotated[Name, Meta(description="A merchant's till number or id.")] | None = None
    msisdn: Annotated[Msisdn, Meta(description="A registered person's number.")] | None = None
    pin: Pin | None = None


class PayerAgreement(Agreement):
    pin: Pin | None = None


def _payer(call: Call[PayerSession]) -> Party:
    return Party("payer", call.caller.account_id)


async def _payee(call: Call[PayerSession], body: NewStandingOrder) -> tuple[str, str]:
    """The payee's id and currency."""
    if body.till is not None and body.msisdn is None:
        merchant = await merchants.get(call.core, body.till)
        return merchant.id, merchant.currency
    if body.till is not None or body.msisdn is None:
        raise Invalid("invalid_body", "Name the payee by either till or msisdn.")
    # The same allowance as a name check, since the answer shows the payee's name.
    await names.spend_checks(call.core, call.caller.account_id)
    person = await accounts.find(call.core, parse_msisdn(body.msisdn, call.caller.country))
    if person is None or not person.registered:
        raise NotFound("not_registered", "That number is not registered.")
    return person.id, person.currency


@routes.post("/v1/payer/schedules", status=201, keyed=True)
async def start_schedule(call: Call[PayerSession], body: NewStandingOrder) -> PaymentSchedule:
    """Start a standing order to a merchant or a person."""
    payer = await accounts.get(call.core, call.caller.account_id)
    consent = consent_of(call, body, call.key(payer.id).key, body.pin)
    terms = body.terms(*await _payee(call, body))
    return view(await changes.start(call.core, payer, terms, consent))


@routes.get("/v1/payer/schedules")
async def list_own_schedules(
    call: Call[PayerSession], query: ScheduleFilter
) -> Page[PaymentSchedule]:
    """List this payer's schedules and proposals, newest first."""
    return await schedules_page(call.core, _payer(call), query)


@routes.get("/v1/payer/schedules/{id}")
async def get_own_schedule(call: Call[PayerSession], id: str) -> PaymentSchedule:
    """Read a schedule."""
    return view(await records.get(call.core, _payer(call), id))


@routes.get("/v1/payer/schedules/{id}/occurrences")
async def list_own_occurrences(
    call: Call[PayerSession], id: str, query: OccurrencePaging
) -> Page[ScheduledPayment]:
    """List what became of each date, newest first."""
    return await occurrences_page(call.core, _payer(call), id, query)


@routes.get("/v1/payer/schedules/{id}/sources")
async def list_schedule_sources(call: Call[PayerSession], id: str) -> Page[Source]:
    """List what can pay this schedule, besides saved cards."""
    schedule = await records.get(call.core, _payer(call), id)
    payer = await accounts.get(call.core, call.caller.account_id)
    amount = schedule.proposed_amount or schedule.amount
    return Page(sources.for_payer(call.core, payer, amount, schedule.currency))


@routes.post("/v1/payer/schedules/{id}/agree")
async def agree_to_schedule(
    call: Call[PayerSession], id: str, body: PayerAgreement
) -> PaymentSchedule:
    """Accept a proposal or a new amount, resume after a pause, or change the source."""
    return await agree(call, _payer(call), id, body, body.pin)


@routes.post("/v1/payer/schedules/{id}/decline")
async def decline_schedule(call: Call[PayerSession], id: str) -> PaymentSchedule:
    """Turn down a proposal, or a new amount; then the old amount goes on."""
    return view(await changes.decline(call.core, _payer(call), id))


@routes.post("/v1/payer/schedules/{id}/pause")
async def pause_schedule(call: Call[PayerSession], id: str) -> PaymentSchedule:
    """Let dates pass unpaid until the payer agrees again."""
    return view(await changes.pause(call.core, _payer(call), id))


@routes.post("/v1/payer/schedules/{id}/skip")
async def skip_payment(call: Call[PayerSession], id: str, body: Skip) -> PaymentSchedule:
    """Skip the next payment."""
    return view(await changes.skip(call.core, _payer(call), id, body.number))


@routes.post("/v1/payer/schedules/{id}/cancel")
async def cancel_own_schedule(call: Call[PayerSession], id: str) -> PaymentSchedule:
    """Cancel a schedule for good."""
    return view(await changes.cancel(call.core, _payer(call), id))
