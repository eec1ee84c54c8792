"""The checkout: one address that shows the form, or what became of this browser's payment.

The form names the payment that came before it, and a browser makes only one payment after any
given one. So a second tap, tab or try of the same form finds the first, whatever it holds.
"""

from aiohttp import web

from gateway.api.problems import status_of
from gateway.web.checkout import results, visitor
from gateway.web.checkout.visitor import PACKAGE, render
from gateway.web.pages import Pages, anyone
from gateway.web.visit import Visit, redirect
from payments import cards, links, sign_in
from payments.database import Key
from payments.errors import Invalid, NotFound, Refusal, Unconfirmed
from payments.links import Link, checkout
from payments.money import format_amount, parse_amount
from payments.phones import parse_msisdn

pages: Pages[None] = Pages(PACKAGE, anyone)

_NO_PAYMENT_YET = "first"
_LONGEST_ID = 64
# Someone who scans a reusable code again this soon is shown their last payment first.
_RECENT_S = 1800


@pages.get("/l/{code}")
async def show(visit: Visit[None], code: str) -> web.Response:
    try:
        link = await links.by_code(visit.core, code)
    except NotFound:
        return render(visit, "closed.html", 404, link=None, why="missing")
    last = await checkout.latest(visit.core, link, visitor.browser(visit))
    if last is None:
        return await _form(visit, link, _NO_PAYMENT_YET)
    seen = visit.http.query.get("after")
    if (
        last.request.status == "processing"
        or (link.single_use and last.state == "paid")
        or (seen != last.request.id if seen else last.ended_s_ago < _RECENT_S)
    ):
        return await results.page(visit, last, link)
    return await _form(visit, link, last.request.id)


async def _form(
    visit: Visit[None], link: Link, after: str, refusal: Refusal | None = None
) -> web.Response:
    core = visit.core
    fields = checkout.card_provider(core, link)
    mobile_money = bool(checkout.providers_of(core, link, "mobile_money"))
    if link.status != "active":
        return render(visit, "closed.html", link=link, why=link.status)
    if not link.payee_active or not (fields or mobile_money or core.settings.wallets):
        return render(visit, "closed.html", link=link, why="unavailable")
    holder = await visitor.holder(visit)
    saved = await cards.of(core, holder, signed_in=False) if holder and fields else []
    if fields:
        visit.origins = fields.content_sources
    return render(
        visit,
        "form.html",
        status_of(refusal) if refusal else 200,
        link=link,
        amount=link.amount and format_amount(link.amount, link.currency),
        after=after,
        holder=holder,
        cards=[card for card in saved if card.usable],
        fields=fields,
        mobile_money=mobile_money,
        refused=refusal.code if refusal else None,
    )


@pages.post("/l/{code}")
async def submit(visit: Visit[None], code: str) -> web.Response:
    link = await links.by_code(visit.core, code)
    after = visit.form.get("after", "")
    if not (after.isascii() and after.replace("_", "").isalnum() and len(after) <= _LONGEST_ID):
        raise Invalid("invalid_form", "The form is incomplete. Go back, reload it and try again.")
    key = Key(visitor.browser(visit), after, b"")
    result = f"/l/{link.code}?after={after}"
    last = await checkout.latest(visit.core, link, key.owner_id)
    if last and last.request.id != after:
        return redirect(result)
    if "forget" in visit.form:
        await visitor.forget(visit)
        return redirect(result)
    try:
        if "edit" in visit.form:
            return await _form(visit, link, after)
        return await _pay(visit, link, key) or redirect(result)
    except Unconfirmed:
        return render(visit, "unconfirmed.html", 503, link=link, result=result)
    except Refusal as refusal:
        return await _form(visit, await links.get(visit.core.db, link.id), after, refusal)


def _offer(visit: Visit[None], link: Link) -> checkout.Offer:
    form = visit.form
    amount = parse_amount(form.get("amount", ""), link.currency)
    match form.get("method", ""):
        case "mobile_money":
            return checkout.Offer(amount=amount, method="mobile_money")
        case "new_card" | "entered_card":
            token, save = form.get("payment_method", ""), "remember" in form
            return checkout.Offer(
                amount=amount, method="card", payment_method=token, save_card=save
            )
        case card_id:
            return checkout.Offer(amount=amount, method="card", card_id=card_id)


async def _pay(visit: Visit[None], link: Link, key: Key) -> web.Response | None:
    """Gives the page that asks for an SMS code, if one is needed first."""
    core, form = visit.core, visit.form
    offer = _offer(visit, link)
    checkout.check_offer(link, offer)
    holder = await visitor.holder(visit)
    if holder is None and "msisdn" not in form:
        raise Invalid("signed_out", "The guest session has ended.")
    msisdn = holder.msisdn if holder else parse_msisdn(form["msisdn"], link.payee_country)

    def ask_for_code(refusal: Refusal | None = None) -> web.Response:
        status, refused = (status_of(refusal), refusal.code) if refusal else (200, None)
        values = {"link": link, "amount": offer.amount, "msisdn": msisdn, "refused": refused}
        return render(visit, "confirm.html", status, **values)

    if holder is None and "code" in form and "resend" not in form:
        try:
            await visitor.prove(visit, msisdn, form["code"], remember="remember" in form)
        except Refusal as refusal:
            return ask_for_code(refusal)
        holder = await visitor.holder(visit)
    if holder or not ("remember" in form or "resend" in form):
        try:
            payer = checkout.Payer(msisdn, visit.address, holder)
            await checkout.pay(core, link, payer, offer, key, "web")
            return None
        except Refusal as refusal:
            if refusal.code != "code_required":
                raise
    await sign_in.send_code(core, msisdn, visit.address)
    return ask_for_code()
