"""Seeing, paying and declining requests."""

from typing import Annotated

from msgspec import Meta

from gateway.api.routing import Body, Call, Page, Paging, Pin, Routes, page
from gateway.api.shapes import OutcomeAnswer, PayerRequest, language_of, outcome_answer
from payments import accounts, paying, requests, sources
from payments.credentials import PayerSession
from payments.sources import Source

routes = Routes()


class Confirmation(Body):
    pin: Pin | None = None
    source: (
        Annotated[str, Meta(max_length=64, description="By default, the payer's wallet.")] | None
    ) = None


@routes.get("/v1/payer/requests")
async def list_waiting(call: Call[PayerSession], query: Paging) -> Page[PayerRequest]:
    """List the requests that wait for this payer, oldest first."""
    payer_id = call.caller.account_id
    found = await requests.waiting_for(call.core, payer_id, query.limit + 1, query.cursor)
    return page([PayerRequest.of(request) for request in found], query, lambda shown: shown.id)


@routes.get("/v1/payer/requests/{id}")
async def get_own_request(call: Call[PayerSession], id: str) -> PayerRequest:
    """Read one request, whatever its status."""
    return PayerRequest.of(await requests.get_as_payer(call.core, call.caller.account_id, id))


@routes.get("/v1/payer/requests/{id}/sources")
async def list_sources(call: Call[PayerSession], id: str) -> Page[Source]:
    """List what can pay this request, the remembered choice first."""
    request = await requests.get_as_payer(call.core, call.caller.account_id, id)
    payer = await accounts.get(call.core, call.caller.account_id)
    return Page(sources.for_payer(call.core, payer, request.amount, request.currency))


@routes.post("/v1/payer/requests/{id}/pay")
async def pay(call: Call[PayerSession], id: str, body: Confirmation) -> OutcomeAnswer:
    """Pay a request. Safe to repeat: only one call is ever told `paid`."""
    payer_id = call.caller.account_id
    if body.source is not None:
        await sources.choose(call.core, payer_id, body.source)
    outcome = await paying.pay(call.core, payer_id, id, "app", pin=body.pin, source=body.source)
    return outcome_answer(outcome, language_of(call))


@routes.post("/v1/payer/requests/{id}/decline")
async def decline(call: Call[PayerSession], id: str) -> OutcomeAnswer:
    """Decline a request."""
    outcome = await paying.decline(call.core, call.caller.account_id, id, "app")
    return outcome_answer(outcome, language_of(call), declining=True)


@routes.get("/v1/payer/payments")
async def list_payments(call: Call[PayerSession], query: Paging) -> Page[PayerRequest]:
    """List what this payer has paid, from any source, newest first."""
    found = await requests.paid_by(call.core, call.caller.account_id, query.limit + 1, query.cursor)
    return page([PayerRequest.of(request) for request in found], query, lambda shown: shown.id)
