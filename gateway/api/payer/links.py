"""A registered person's own payment links, and paying other people's."""

from gateway.api.links import NewLink, PaymentLink, create, listed
from gateway.api.means import LinkPayment, NewLinkPayment, pay_link, payer_holder
from gateway.api.routing import Call, Page, Paging, Pin, Routes
from payments import links
from payments.credentials import PayerSession
from payments.errors import Invalid
from payments.links import checkout

routes = Routes()


class NewOwnLinkPayment(NewLinkPayment, kw_only=True):
    method: checkout.Method = "wallet"
    pin: Pin | None = None


@routes.post("/v1/payer/payment-links", status=201, keyed=True)
async def create_own_link(call: Call[PayerSession], body: NewLink) -> PaymentLink:
    """Make a payment link and QR code that pay into this person's wallet."""
    return await create(call, call.caller.account_id, body)


@routes.get("/v1/payer/payment-links")
async def list_own_links(call: Call[PayerSession], query: Paging) -> Page[PaymentLink]:
    """List this person's payment links, newest first."""
    return await listed(call.core, call.caller.account_id, query)


@routes.get("/v1/payer/payment-links/{id}")
async def get_own_link(call: Call[PayerSession], id: str) -> PaymentLink:
    """Read one of this person's payment links."""
    link = await links.get_as_payee(call.core, call.caller.account_id, id)
    return PaymentLink.of(call.core, link)


@routes.post("/v1/payer/payment-links/{id}/deactivate")
async def deactivate_own_link(call: Call[PayerSession], id: str) -> PaymentLink:
    """Close a link for good. A payment in flight still finishes."""
    return PaymentLink.of(call.core, await links.deactivate(call.core, call.caller.account_id, id))


@routes.post("/v1/payer/checkouts/{code}/payments", status=201, keyed=True)
async def pay_link_as_payer(
    call: Call[PayerSession], code: str, body: NewOwnLinkPayment
) -> LinkPayment:
    """Pay a link from the wallet, by card or by mobile money."""
    if body.pin is None and (body.card_id is not None or body.save_card):
        raise Invalid("pin_required", "The pin is needed to save a card or use a saved one.")
    holder = payer_holder(call, body.pin)
    return await pay_link(call, code, body, body.method, holder, holder.account_id, "app")


@routes.get("/v1/payer/link-payments/{id}")
async def get_link_payment_as_payer(call: Call[PayerSession], id: str) -> LinkPayment:
    """Follow a payment of a link."""
    return LinkPayment.of(call.core, await checkout.made_by(call.core, call.caller.account_id, id))
