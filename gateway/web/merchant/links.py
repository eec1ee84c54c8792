"""Payment links and their QR cards."""

from aiohttp import web

from gateway.web.console import access, forms
from gateway.web.console.forms import once_from, returns_to, text
from gateway.web.console.screens import PAGE, cursor, done, listing, show
from gateway.web.merchant.till import amount
from gateway.web.visit import Visit
from payments import links
from payments.console_users.sessions import Staff

pages = access.for_staff()
owners = access.for_owners()


@pages.get("/merchant/links")
async def all_links(visit: Visit[Staff]) -> web.Response:
    found = await links.of_payee(visit.core, visit.caller.merchant.id, PAGE + 1, cursor(visit))
    return show(visit, "merchant/links.html", found=listing(visit, found, lambda link: link.id))


@pages.post("/merchant/links")
@returns_to(all_links)
async def create(visit: Visit[Staff]) -> web.Response:
    draft = links.Draft(
        payee_id=visit.caller.merchant.id,
        amount=amount(visit) if text(visit, "amount") else None,
        currency=visit.caller.merchant.currency,
        single_use=forms.choice(visit, "uses", ("many", "one")) == "one",
        description=forms.wording(visit, "description"),
        reference=forms.wording(visit, "reference"),
    )
    link = await links.create(visit.core, draft, forms.key(visit))
    await forms.note(visit, "link.create", link.id)
    return done(visit, f"/merchant/links/{link.id}", "The link is ready to share.")


@pages.get("/merchant/links/{id}")
async def one_link(visit: Visit[Staff], id: str) -> web.Response:
    link = await links.get_as_payee(visit.core, visit.caller.merchant.id, id)
    found = await links.payments_of(visit.core, link, PAGE + 1, cursor(visit))
    return show(
        visit,
        "merchant/link.html",
        link=link,
        url=links.url_of(visit.core, link),
        found=listing(visit, found, lambda request: request.id),
    )


@owners.post("/merchant/links/{id}/deactivate")
@once_from(one_link)
async def deactivate(visit: Visit[Staff], id: str) -> web.Response:
    await links.deactivate(visit.core, visit.caller.merchant.id, id)
    await forms.note(visit, "link.deactivate", id)
    return done(visit, f"/merchant/links/{id}", "The link takes no more payments.")
