"""The events list, for a merchant who polls in place of taking webhooks."""

from gateway.api.routing import Call, Page, Paging, Routes, page
from payments import events
from payments.credentials import MerchantKey
from payments.events import Event

routes = Routes()


@routes.get("/v1/events")
async def list_events(call: Call[MerchantKey], query: Paging) -> Page[Event]:
    """List events, oldest first. To poll, give the last event's id as the cursor."""
    found = await events.after(call.core, call.caller.merchant_id, query.limit + 1, query.cursor)
    return page(found, query, lambda event: event.id)


@routes.get("/v1/events/{id}")
async def get_event(call: Call[MerchantKey], id: str) -> Event:
    """Read an event."""
    return await events.get(call.core, call.caller.merchant_id, id)
