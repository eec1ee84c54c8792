"""Webhook endpoints, their delivery log, and replays."""

from typing import Annotated

from msgspec import Meta

from gateway.api.routing import Body, Call, Page, Paging, Routes, page
from payments import webhooks
from payments.credentials import MerchantKey
from payments.destinations import LONGEST_URL
from payments.webhooks import Endpoint, EndpointWithSecret, Replay, Try

routes = Routes()


class NewEndpoint(Body):
    url: Annotated[str, Meta(max_length=LONGEST_URL, examples=["https://shop.example/hooks"])]


class NewSecret(Body):
    overlap: Annotated[
        int, Meta(ge=0, le=7 * 86_400, description="Seconds for which the old secret signs too.")
    ] = webhooks.SECRET_OVERLAP_S


class NewReplay(Body):
    event_id: Annotated[str, Meta(max_length=64)]
    and_later: bool = False


class LogFilter(Paging):
    event_id: str | None = None


@routes.post("/v1/webhook-endpoints", status=201, keyed=True)
async def add_endpoint(call: Call[MerchantKey], body: NewEndpoint) -> EndpointWithSecret:
    """Send every later event to a URL. The answer holds its signing secret."""
    merchant_id = call.caller.merchant_id
    key = call.key(merchant_id)
    return await webhooks.add(call.core, merchant_id, body.url, call.caller.id, key)


@routes.get("/v1/webhook-endpoints")
async def list_endpoints(call: Call[MerchantKey]) -> Page[Endpoint]:
    """List webhook endpoints."""
    return Page(await webhooks.of_merchant(call.core, call.caller.merchant_id))


@routes.get("/v1/webhook-endpoints/{id}")
async def get_endpoint(call: Call[MerchantKey], id: str) -> Endpoint:
    """Read a webhook endpoint."""
    return await webhooks.get(call.core, call.caller.merchant_id, id)


@routes.delete("/v1/webhook-endpoints/{id}")
async def delete_endpoint(call: Call[MerchantKey], id: str) -> None:
    """Delete an endpoint, and send it nothing more."""
    await webhooks.delete(call.core, call.caller.merchant_id, id, call.caller.id)


@routes.post("/v1/webhook-endpoints/{id}/enable")
async def enable_endpoint(call: Call[MerchantKey], id: str) -> Endpoint:
    """Resume deliveries to an endpoint."""
    await webhooks.set_enabled(call.core, call.caller.merchant_id, id, True, call.caller.id)
    return await get_endpoint(call, id)


@routes.post("/v1/webhook-endpoints/{id}/disable")
async def disable_endpoint(call: Call[MerchantKey], id: str) -> Endpoint:
    """Stop deliveries to an endpoint. What it misses can be replayed."""
    await webhooks.set_enabled(call.core, call.caller.merchant_id, id, False, call.caller.id)
    return await get_endpoint(call, id)


@routes.post("/v1/webhook-endpoints/{id}/secrets", status=201, keyed=True)
async def rotate_secret(call: Call[MerchantKey], id: str, body: NewSecret) -> EndpointWithSecret:
    """Replace the signing secret. Both sign until the overlap ends."""
    merchant_id = call.caller.merchant_id
    key = call.key(merchant_id)
    return await webhooks.rotate_secret(
        call.core, merchant_id, id, call.caller.id, body.overlap, key
    )


@routes.get("/v1/webhook-endpoints/{id}/deliveries")
async def list_deliveries(call: Call[MerchantKey], id: str, query: LogFilter) -> Page[Try]:
    """List each try at a delivery, newest first."""
    found = await webhooks.log(
        call.core, call.caller.merchant_id, id, query.limit + 1, query.cursor, query.event_id
    )
    return page(found, query, lambda tried: tried.id)


@routes.post("/v1/webhook-endpoints/{id}/replays", status=202, keyed=True)
async def replay_events(call: Call[MerchantKey], id: str, body: NewReplay) -> Replay:
    """Send an event again, alone or with those that follow it."""
    merchant_id = call.caller.merchant_id
    key = call.key(merchant_id)
    return await webhooks.replay(
        call.core, merchant_id, id, body.event_id, and_later=body.and_later, key=key
    )
