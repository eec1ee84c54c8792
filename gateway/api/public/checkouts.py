"""What anyone who holds a payment link may know about it."""

from msgspec import Struct

from gateway.api.routing import Call, Routes
from payments import links
from payments.links import Status, checkout
from payments.money import format_amount
from payments.schedules.records import Frequency

routes = Routes()


class CardFields(Struct):
    script_url: str
    publishable_key: str


class Checkout(Struct):
    status: Status
    payee_name: str
    # Null when the payer chooses.
    amount: str | None
    currency: str
    description: str | None
    repeats: Frequency | None
    mobile_money: bool
    card: CardFields | None


@routes.get("/v1/checkouts/{code}")
async def get_checkout(call: Call[None], code: str) -> Checkout:
    """Read what a payment link asks for, and how it can be paid."""
    link = await links.by_code(call.core, code)
    card = checkout.card_provider(call.core, link)
    return Checkout(
        link.status,
        link.payee_name,
        format_amount(link.amount, link.currency) if link.amount else None,
        link.currency,
        link.description,
        link.repeats,
        bool(checkout.providers_of(call.core, link, "mobile_money")),
        CardFields(card.script_url, card.publishable_key) if card else None,
    )
