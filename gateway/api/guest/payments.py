"""Paying links as a guest, and what a guest who has shown an SMS code keeps."""

from typing import Literal

from gateway.api.means import (
    LinkPayment,
    NewLinkPayment,
    SavedCard,
    browser_of,
    guest_holder,
    pay_link,
)
from gateway.api.routing import Call, Page, Paging, Routes, page
from gateway.api.shapes import PayerRequest
from payments import cards, credentials, guests
from payments.credentials import GuestSession
from payments.links import checkout

routes = Routes()


class NewGuestPayment(NewLinkPayment, kw_only=True):
    method: Literal["card", "mobile_money"]


@routes.post("/v1/guest/checkouts/{code}/payments", status=201, keyed=True)
async def pay_link_as_guest(
    call: Call[GuestSession], code: str, body: NewGuestPayment
) -> LinkPayment:
    """Pay a link by card or mobile money."""
    holder = guests.holder_of(call.caller, browser_of(call))
    return await pay_link(call, code, body, body.method, holder, call.caller.id, "web")


@routes.get("/v1/guest/payments/{id}")
async def get_link_payment_as_guest(call: Call[GuestSession], id: str) -> LinkPayment:
    """Follow a payment that this session made."""
    return LinkPayment.of(call.core, await checkout.made_by(call.core, call.caller.id, id))


@routes.get("/v1/guest/payments")
async def list_guest_payments(call: Call[GuestSession], query: Paging) -> Page[PayerRequest]:
    """List links and schedules paid by card or mobile money, newest first. Needs a code."""
    account_id = guest_holder(call).account_id
    found = await guests.history(call.core, account_id, query.limit + 1, query.cursor)
    return page([PayerRequest.of(request) for request in found], query, lambda shown: shown.id)


@routes.get("/v1/guest/cards")
async def list_guest_cards(call: Call[GuestSession]) -> Page[SavedCard]:
    """List saved cards, usable ones first. Needs a code."""
    found = await cards.of(call.core, guest_holder(call), signed_in=False)
    return Page([SavedCard.of(card) for card in found])


@routes.delete("/v1/guest/cards/{id}")
async def remove_guest_card(call: Call[GuestSession], id: str) -> None:
    """Remove a saved card. No schedule can charge it again."""
    await cards.remove(call.core, guest_holder(call), id, signed_in=False)


@routes.delete("/v1/guest/sessions/current")
async def end_guest_session(call: Call[GuestSession]) -> None:
    """End this guest session."""
    await credentials.revoke(call.core.db, call.caller.id, call.caller.account_id)
