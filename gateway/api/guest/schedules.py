"""Recurring payments by card or mobile money, for a guest who has shown an SMS code."""

from gateway.api.means import guest_holder
from gateway.api.routing import Call, Page, Routes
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
from payments import accounts
from payments.credentials import GuestSession
from payments.schedules import changes, records
from payments.schedules.records import Party
from payments.schedules.views import PaymentSchedule, ScheduledPayment, view

routes = Routes()


class NewGuestOrder(NewOrder, kw_only=True):
    payee_id: Name


def _guest(call: Call[GuestSession]) -> Party:
    return Party("guest", guest_holder(call).account_id)


@routes.post("/v1/guest/schedules", status=201, keyed=True)
async def start_guest_schedule(call: Call[GuestSession], body: NewGuestOrder) -> PaymentSchedule:
    """Start a standing order, from a saved card or mobile money."""
    payer = await accounts.get(call.core, _guest(call).account_id)
    consent = consent_of(call, body, call.key(payer.id).key)
    payee = await accounts.get(call.core, body.payee_id)
    terms = body.terms(payee.id, payee.currency)
    return view(await changes.start(call.core, payer, terms, consent, guest=True))


@routes.get("/v1/guest/schedules")
async def list_guest_schedules(
    call: Call[GuestSession], query: ScheduleFilter
) -> Page[PaymentSchedule]:
    """List proposals, and schedules that were not agreed under a PIN, newest first."""
    return await schedules_page(call.core, _guest(call), query)


@routes.get("/v1/guest/schedules/{id}")
async def get_guest_schedule(call: Call[GuestSession], id: str) -> PaymentSchedule:
    """Read a schedule."""
    return view(await records.get(call.core, _guest(call), id))


@routes.get("/v1/guest/schedules/{id}/occurrences")
async def list_guest_occurrences(
    call: Call[GuestSession], id: str, query: OccurrencePaging
) -> Page[ScheduledPayment]:
    """List what became of each date, newest first."""
    return await occurrences_page(call.core, _guest(call), id, query)


@routes.post("/v1/guest/schedules/{id}/agree")
async def agree_as_guest(call: Call[GuestSession], id: str, body: Agreement) -> PaymentSchedule:
    """Accept a proposal or a new amount, or resume. A card needs the browser that saved it."""
    return await agree(call, _guest(call), id, body)


@routes.post("/v1/guest/schedules/{id}/decline")
async def decline_as_guest(call: Call[GuestSession], id: str) -> PaymentSchedule:
    """Turn down a proposal, or a new amount; then the old amount goes on."""
    return view(await changes.decline(call.core, _guest(call), id))


@routes.post("/v1/guest/schedules/{id}/pause")
async def pause_as_guest(call: Call[GuestSession], id: str) -> PaymentSchedule:
    """Let dates pass unpaid until the payer agrees again."""
    return view(await changes.pause(call.core, _guest(call), id))


@routes.post("/v1/guest/schedules/{id}/skip")
async def skip_as_guest(call: Call[GuestSession], id: str, body: Skip) -> PaymentSchedule:
    """Skip the next payment."""
    return view(await changes.skip(call.core, _guest(call), id, body.number))


@routes.post("/v1/guest/schedules/{id}/cancel")
async def cancel_as_guest(call: Call[GuestSession], id: str) -> PaymentSchedule:
    """Cancel a schedule for good."""
    return view(await changes.cancel(call.core, _guest(call), id))
