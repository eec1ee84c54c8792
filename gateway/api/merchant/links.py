"""The merchant's payment links."""

from gateway.api.links import NewLink, PaymentLink, create, listed
from gateway.api.routing import Call, Page, Paging, Routes, page
from payments import links
from payments.credentials import MerchantKey
from payments.views import PaymentRequest, views_with_attempts

routes = Routes()


@routes.post("/v1/payment-links", status=201, keyed=True)
async def create_link(call: Call[MerchantKey], body: NewLink) -> PaymentLink:
    """Make a payment link and its QR code."""
    return await create(call, call.caller.merchant_id, body)


@routes.get("/v1/payment-links")
async def list_links(call: Call[MerchantKey], query: Paging) -> Page[PaymentLink]:
    """List payment links, newest first."""
    return await listed(call.core, call.caller.merchant_id, query)


@routes.get("/v1/payment-links/{id}")
async def get_link(call: Call[MerchantKey], id: str) -> PaymentLink:
    """Read a payment link."""
    link = await links.get_as_payee(call.core, call.caller.merchant_id, id)
    return PaymentLink.of(call.core, link)


@routes.get("/v1/payment-links/{id}/payments")
async def list_link_payments(
    call: Call[MerchantKey], id: str, query: Paging
) -> Page[PaymentRequest]:
    """List the requests made through a link, paid or not, newest first."""
    link = await links.get_as_payee(call.core, call.caller.merchant_id, id)
    found = await links.payments_of(call.core, link, query.limit + 1, query.cursor)
    return page(await views_with_attempts(call.core, found), query, lambda request: request.id)


@routes.post("/v1/payment-links/{id}/deactivate")
async def deactivate_link(call: Call[MerchantKey], id: str) -> PaymentLink:
    """Close a link for good. A payment in flight still finishes."""
    return PaymentLink.of(call.core, await links.deactivate(call.core, call.caller.merchant_id, id))
