"""The way in to a guest's page: a number, then its SMS code."""

from aiohttp import web

from gateway.api.problems import status_of
from gateway.web.checkout import visitor
from gateway.web.checkout.visitor import PACKAGE, render
from gateway.web.pages import Pages, anyone
from gateway.web.visit import Visit, redirect
from payments import sign_in
from payments.errors import Refusal
from payments.phones import parse_msisdn

pages: Pages[None] = Pages(PACKAGE, anyone)

PATH = "/guest/sign-in"


@pages.get(PATH)
async def show(visit: Visit[None]) -> web.Response:
    return render(visit, "sign_in.html", msisdn=None, refused=None)


@pages.post(PATH)
async def submit(visit: Visit[None]) -> web.Response:
    form, sent_to = visit.form, None
    try:
        msisdn = parse_msisdn(form.get("msisdn", ""), visit.core.settings.country)
        if "code" in form and "resend" not in form:
            sent_to = msisdn
            await visitor.prove(visit, msisdn, form["code"], remember="remember" in form)
            return redirect("/guest")
        await sign_in.send_code(visit.core, msisdn, visit.address)
    except Refusal as refusal:
        status = status_of(refusal)
        return render(visit, "sign_in.html", status, msisdn=sent_to, refused=refusal.code)
    return render(visit, "sign_in.html", msisdn=msisdn, refused=None)
