"""Saved cards and link payments, as the payer's and the guest's routes share them."""

from datetime import datetime
from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from gateway.api.routing import Amount, Body, Call
from payments import guests, links, progress, requests
from payments.cards import Card, Holder
from payments.core import Core
from payments.credentials import GuestSession, PayerSession
from payments.links import checkout
from payments.money import format_amount, parse_amount
from payments.progress import Progress, State
from payments.transition import Channel

BROWSER_COOKIE = "browser"

Handle = Annotated[str, Meta(max_length=255)]


def from_cookie(secret: str) -> str:
    """Marked, so that no cookie can pass for a session's id."""
    return f"cookie {secret}"


def browser_of(call: Call[Any]) -> str:
    """The cookie that the checkout page sets or, for other clients, the session itself."""
    secure = call.core.settings.public_url.startswith("https:")
    cookie = call.http.cookies.get(f"{'__Host-' if secure else ''}dp_{BROWSER_COOKIE}")
    return from_cookie(cookie) if cookie else f"session {call.caller.id}"


def payer_holder(call: Call[PayerSession], pin: str | None = None) -> Holder:
    return Holder(call.caller.account_id, call.caller.msisdn, browser_of(call), pin)


def guest_holder(call: Call[GuestSession]) -> Holder:
    """Refuses a session that was opened without a code."""
    return guests.proven(call.caller, browser_of(call))


class SavedCard(Struct):
    id: str
    brand: str
    last4: str
    exp_month: int
    exp_year: int
    # False when it was saved in another browser and under no PIN, and must be typed in again.
    usable: bool

    @classmethod
    def of(cls, card: Card) -> Self:
        return cls(card.id, card.brand, card.last4, card.exp_month, card.exp_year, card.usable)


class NewLinkPayment(Body, kw_only=True):
    amount: Amount
    payment_method: (
        Annotated[str, Meta(max_length=255, description="A token from the provider's card fields.")]
        | None
    ) = None
    card_id: Handle | None = None
    save_card: bool = False


class LinkPayment(Struct):
    id: str
    status: State
    # Why it failed.
    code: str | None
    amount: str
    currency: str
    payee_name: str
    receipt: str | None
    paid_at: datetime | None
    # While `authenticating`: for the card provider's script. Or send the payer to `status_url`.
    next_action: dict[str, str] | None
    status_url: str | None

    @classmethod
    def of(cls, core: Core, payment: Progress) -> Self:
        request, paid = payment.request, payment.state == "paid"
        return cls(
            request.id,
            payment.state,
            payment.code,
            format_amount(request.amount, request.currency),
            request.currency,
            request.payee_name,
            request.receipt if paid else None,
            request.settled_at if paid else None,
            payment.next_action,
            status_url(core, payment.attempt_id),
        )


def status_url(core: Core, attempt_id: str | None) -> str | None:
    return attempt_id and core.settings.public_url + progress.path_of(core, attempt_id)


async def pay_link(
    call: Call[Any],
    code: str,
    body: NewLinkPayment,
    method: checkout.Method,
    holder: Holder | None,
    visitor: str,
    channel: Channel,
) -> LinkPayment:
    link = await links.by_code(call.core, code)
    offer = checkout.Offer(
        amount=parse_amount(body.amount, link.currency),
        method=method,
        payment_method=body.payment_method,
        card_id=body.card_id,
        save_card=body.save_card,
    )
    # Of the offer, not the body, whose PIN must not be stored even as a hash.
    key = requests.operation_key(visitor, call.key(visitor).key, offer)
    payer = checkout.Payer(call.caller.msisdn, call.address, holder)
    return LinkPayment.of(
        call.core, await checkout.pay(call.core, link, payer, offer, key, channel)
    )
