"""What became of a payment, and the steps of 3-D Secure."""

from typing import Any

from aiohttp import web

from gateway.web.checkout import visitor
from gateway.web.checkout.visitor import PACKAGE, render
from gateway.web.pages import Pages, anyone
from gateway.web.visit import Visit, redirect
from menus.wording import notices
from menus.wording.outcomes import show_time
from payments import links, progress
from payments.links import Link, repeating
from payments.progress import Progress
from payments.providers.base import CardProvider
from payments.settlement import attempts

pages: Pages[None] = Pages(PACKAGE, anyone)


async def page(visit: Visit[Any], payment: Progress, link: Link | None) -> web.Response:
    core, request = visit.core, payment.request
    holder = await visitor.holder(visit)
    values: dict[str, Any] = {
        "payment": payment,
        "request": request,
        "link": link,
        "holder": holder,
    }
    if payment.state == "paid":
        offer = await repeating.offer(core, holder, payment) if holder and link else None
        time = request.settled_at and show_time(request.settled_at, request.time_zone)
        return render(visit, "paid.html", offer=offer, time=time, **values)
    if payment.state == "failed":
        reason = notices.failed(request, payment.code, visit.language())
        return render(visit, "failed.html", reason=reason, **values)
    provider = core.providers.get(payment.provider or "")
    fields = provider if payment.next_action and isinstance(provider, CardProvider) else None
    if fields:
        visit.origins = fields.content_sources
    prompted = payment.state == "processing" and provider.capabilities.method == "mobile_money"
    return render(
        visit,
        "waiting.html",
        step="prompted" if prompted else payment.state,
        path=progress.path_of(core, payment.attempt_id or ""),
        fields=fields,
        **values,
    )


@pages.get("/payments/{token}")
async def show(visit: Visit[None], token: str) -> web.Response:
    payment = await progress.by_token(visit.core, token)
    link_id = payment.request.origin_id if payment.request.kind == "link" else None
    return await page(visit, payment, await links.get(visit.core.db, link_id) if link_id else None)


@pages.get("/payments/{token}/state")
async def state(visit: Visit[None], token: str) -> web.Response:
    return web.Response(text=(await progress.by_token(visit.core, token)).state)


@pages.post("/payments/{token}/authenticated")
async def authenticated(visit: Visit[None], token: str) -> web.Response:
    """The browser's word only says when to ask the provider."""
    payment = await progress.by_token(visit.core, token)
    if payment.state == "authenticating" and payment.attempt_id:
        await attempts.look_now(visit.core, payment.attempt_id)
    return web.Response(status=204)


@pages.post("/payments/{token}/cancel")
async def cancel(visit: Visit[None], token: str) -> web.Response:
    payment = await progress.by_token(visit.core, token)
    if payment.state == "authenticating" and payment.attempt_id:
        await attempts.give_up(visit.core, payment.attempt_id)
    return redirect(f"/payments/{token}?cancelling")
