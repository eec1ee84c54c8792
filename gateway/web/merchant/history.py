"""Finding a payment, following it, and reminding, cancelling or refunding."""

from aiohttp import web

from gateway.web.console import access, forms
from gateway.web.console.forms import once_from, returns_to
from gateway.web.console.screens import PAGE, asked, cursor, done, listing, show
from gateway.web.console.story import story
from gateway.web.merchant.till import amount
from gateway.web.visit import Visit
from payments import paying, requests, search, timeline, views
from payments.console_users.sessions import Staff
from payments.errors import Conflict
from payments.money import show_amount
from payments.settlement import refunds

pages = access.for_staff()
owners = access.for_owners()


@pages.get("/merchant/payments")
async def payments(visit: Visit[Staff]) -> web.Response:
    core, merchant, query = visit.core, visit.caller.merchant, asked(visit, "q")
    found = await (
        search.payments(core, query, merchant, PAGE + 1, cursor(visit))
        if query
        else requests.of_payee(core, merchant.id, PAGE + 1, cursor(visit))
    )
    return show(
        visit, "merchant/payments.html", query=query, found=listing(visit, found, lambda r: r.id)
    )


@pages.get("/merchant/payments/{id}")
async def payment(visit: Visit[Staff], id: str) -> web.Response:
    request = await requests.get_as_payee(visit.core, visit.caller.merchant.id, id)
    record = await timeline.for_payee(visit.core, request)
    [view] = await views.views_with_attempts(visit.core, [request])
    return show(
        visit,
        "merchant/payment.html",
        request=request,
        events=story(record),
        doubt=next((a.advice for a in view.attempts if a.outcome == "unknown"), None),
        refunding=any(sent.status == "pending" for sent in record.sent_back),
    )


@pages.post("/merchant/payments/{id}/remind")
@returns_to(payment)
async def remind(visit: Visit[Staff], id: str) -> web.Response:
    await requests.remind(visit.core, visit.caller.merchant.id, id, forms.key(visit))
    await forms.note(visit, "request.remind", id)
    return done(visit, f"/merchant/payments/{id}", "The payer is being prompted again.")


@pages.post("/merchant/payments/{id}/cancel")
@once_from(payment)
async def cancel(visit: Visit[Staff], id: str) -> web.Response:
    outcome = await paying.cancel(visit.core, visit.caller.merchant.id, id)
    if outcome.status not in ("cancelled", "processing"):
        raise Conflict("not_pending", f"It could not be cancelled: it is already {outcome.status}.")
    await forms.note(visit, "request.cancel", id)
    in_flight = "A payment is in flight. The request is cancelled only if that fails."
    notice = in_flight if outcome.status == "processing" else "The request is cancelled."
    return done(visit, f"/merchant/payments/{id}", notice)


@owners.post("/merchant/payments/{id}/refund")
@returns_to(payment)
async def refund(visit: Visit[Staff], id: str) -> web.Response:
    merchant_id = visit.caller.merchant.id
    sent = await refunds.refund(visit.core, merchant_id, id, amount(visit), forms.key(visit))
    shown = show_amount(sent.amount, sent.currency)
    await forms.note(visit, "request.refund", id, amount=shown, id=sent.id)
    notice = f"{shown} is refunded." if sent.status == "succeeded" else f"Refunding {shown}."
    return done(visit, f"/merchant/payments/{id}", notice)
