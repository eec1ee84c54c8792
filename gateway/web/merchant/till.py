"""The first page: ask for a payment, and see the day so far."""

from aiohttp import web

from gateway.web.console import access, forms
from gateway.web.console.forms import returns_to, text
from gateway.web.console.screens import show
from gateway.web.visit import Visit, redirect
from payments import counter, names, requests, takings
from payments.console_users.sessions import Staff
from payments.errors import Invalid
from payments.money import parse_amount
from payments.phones import parse_msisdn
from payments.requests import Draft

pages = access.for_staff()

LIFETIMES = {"": "At the counter", "86400": "Within a day", "604800": "Within a week"}
_LATEST = 8


def phone_number(visit: Visit[Staff]) -> str:
    try:
        return parse_msisdn(text(visit, "phone"), visit.caller.merchant.country)
    except Invalid as refusal:
        raise Invalid(
            refusal.code, "That is not a phone number. Check for a missing or extra digit."
        ) from None


def amount(visit: Visit[Staff]) -> int:
    return parse_amount(text(visit, "amount"), visit.caller.merchant.currency)


def _draft(visit: Visit[Staff]) -> Draft:
    lifetime = forms.choice(visit, "lifetime", tuple(LIFETIMES))
    return Draft(
        payee_id=visit.caller.merchant.id,
        msisdn=phone_number(visit),
        amount=amount(visit),
        currency=visit.caller.merchant.currency,
        description=forms.wording(visit, "description"),
        reference=forms.wording(visit, "reference"),
        expires_in_s=int(lifetime) if lifetime else None,
    )


@pages.get("/merchant/")
@pages.post("/merchant/")  # Back from the name check, with what was typed.
async def today(visit: Visit[Staff]) -> web.Response:
    merchant = visit.caller.merchant
    return show(
        visit,
        "merchant/today.html",
        takings=await takings.today(visit.core, merchant),
        latest=await requests.of_payee(visit.core, merchant.id, _LATEST),
        lifetimes=LIFETIMES,
    )


@pages.post("/merchant/name-check")
@returns_to(today)
async def check_name(visit: Visit[Staff]) -> web.Response:
    core, draft = visit.core, _draft(visit)
    requests.checked(core, draft)
    return show(
        visit,
        "merchant/confirm.html",
        draft=draft,
        check=await names.check(core, draft.payee_id, draft.msisdn, draft.currency),
        waiting=await counter.already_waiting(core, draft),
    )


@pages.post("/merchant/payments")
@returns_to(check_name)
async def send(visit: Visit[Staff]) -> web.Response:
    request = await counter.ask(visit.core, _draft(visit), forms.key(visit), text(visit, "seen"))
    await forms.note(visit, "request.create", request.id)
    return redirect(f"/merchant/payments/{request.id}")
