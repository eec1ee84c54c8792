"""API keys, webhook endpoints and their deliveries."""

from aiohttp import web

from gateway.web.console import access, forms
from gateway.web.console.forms import actor, once_from, returns_to, text
from gateway.web.console.screens import PAGE, cursor, done, listing, show
from gateway.web.visit import Visit
from payments import credentials, merchants, webhooks
from payments.console_users.sessions import Staff
from payments.errors import Conflict, NotFound

owners = access.for_owners()

MOST_KEYS = 20
_HOME = "/merchant/developers"


async def _keys(visit: Visit[Staff]) -> list[credentials.Issued]:
    return await credentials.issued_to(visit.core.db, "merchant", visit.caller.merchant.id)


@owners.get(_HOME)
async def overview(visit: Visit[Staff]) -> web.Response:
    endpoints = await webhooks.of_merchant(visit.core, visit.caller.merchant.id)
    return show(visit, "merchant/developers.html", keys=await _keys(visit), endpoints=endpoints)


@owners.post("/merchant/keys")
@once_from(overview)
async def new_key(visit: Visit[Staff]) -> web.Response:
    if len(await _keys(visit)) >= MOST_KEYS:
        raise Conflict("too_many_keys", f"The limit of {MOST_KEYS} keys is reached. Revoke one.")
    return show(
        visit,
        "secret.html",
        title="Your new API key",
        secret=await merchants.new_key(visit.core, visit.caller.merchant.id, actor(visit)),
        advice="Anyone who has it can request, refund and pay out in your name.",
        back=_HOME,
    )


@owners.post("/merchant/keys/{id}/revoke")
@once_from(overview)
async def revoke_key(visit: Visit[Staff], id: str) -> web.Response:
    if all(key.id != id for key in await _keys(visit)):
        raise NotFound("key_not_found", "There is no such key.")
    await credentials.revoke(visit.core.db, id, visit.caller.merchant.id)
    await forms.note(visit, "merchant.revoke_key", visit.caller.merchant.id, id=id)
    return done(visit, _HOME, "The key no longer works.")


def _show_secret(visit: Visit[Staff], endpoint: webhooks.EndpointWithSecret) -> web.Response:
    overlap = " The old one also signs them for a day." * bool(endpoint.previous_secret_expires_at)
    return show(
        visit,
        "secret.html",
        title="Signing secret",
        secret=endpoint.secret,
        advice=f"Your server checks each webhook's signature with it.{overlap}",
        back=f"/merchant/webhooks/{endpoint.id}",
    )


@owners.post("/merchant/webhooks")
@once_from(overview)
async def add_endpoint(visit: Visit[Staff]) -> web.Response:
    merchant_id, url = visit.caller.merchant.id, text(visit, "url")
    return _show_secret(visit, await webhooks.add(visit.core, merchant_id, url, actor(visit)))


@owners.get("/merchant/webhooks/{id}")
async def endpoint(visit: Visit[Staff], id: str) -> web.Response:
    core, merchant_id = visit.core, visit.caller.merchant.id
    tries = await webhooks.log(core, merchant_id, id, PAGE + 1, cursor(visit))
    return show(
        visit,
        "merchant/webhook.html",
        endpoint=await webhooks.get(core, merchant_id, id),
        found=listing(visit, tries, lambda one: one.id),
    )


@owners.post("/merchant/webhooks/{id}/rotate")
@once_from(endpoint)
async def rotate_secret(visit: Visit[Staff], id: str) -> web.Response:
    merchant_id = visit.caller.merchant.id
    return _show_secret(
        visit, await webhooks.rotate_secret(visit.core, merchant_id, id, actor(visit))
    )


@owners.post("/merchant/webhooks/{id}/replay")
@returns_to(endpoint)
async def replay(visit: Visit[Staff], id: str) -> web.Response:
    replayed = await webhooks.replay(
        visit.core,
        visit.caller.merchant.id,
        id,
        text(visit, "event"),
        and_later=bool(text(visit, "and_later")),
        key=forms.key(visit),
    )
    notice = f"Events queued to be sent again: {replayed.queued}."
    if replayed.next_event_id and text(visit, "and_later"):
        notice += f" There are more: replay from {replayed.next_event_id} next."
    return done(visit, f"/merchant/webhooks/{id}", notice)


@owners.post("/merchant/webhooks/{id}/{change:enable|disable}")
@once_from(endpoint)
async def switch(visit: Visit[Staff], id: str, change: str) -> web.Response:
    merchant_id = visit.caller.merchant.id
    await webhooks.set_enabled(visit.core, merchant_id, id, change == "enable", actor(visit))
    return done(visit, f"/merchant/webhooks/{id}", f"The endpoint is {change}d.")


@owners.post("/merchant/webhooks/{id}/delete")
@once_from(overview)
async def delete(visit: Visit[Staff], id: str) -> web.Response:
    await webhooks.delete(visit.core, visit.caller.merchant.id, id, actor(visit))
    return done(visit, _HOME, "The endpoint is deleted.")
