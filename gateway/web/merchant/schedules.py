"""Recurring payments."""

from typing import get_args

from aiohttp import web

from gateway.web.console import access, forms
from gateway.web.console.forms import once_from, returns_to, text
from gateway.web.console.screens import PAGE, cursor, done, listing, number_cursor, show
from gateway.web.merchant.till import amount, phone_number
from gateway.web.visit import Visit
from payments.console_users.sessions import Staff
from payments.schedules import changes, records
from payments.schedules.records import Frequency, Party, Terms

owners = access.for_owners()


def _payee(visit: Visit[Staff]) -> Party:
    return Party("payee", visit.caller.merchant.id)


@owners.get("/merchant/schedules")
async def all_schedules(visit: Visit[Staff]) -> web.Response:
    found = await records.of(visit.core, _payee(visit), PAGE + 1, cursor(visit))
    return show(visit, "merchant/schedules.html", found=listing(visit, found, lambda s: s.id))


@owners.post("/merchant/schedules")
@returns_to(all_schedules)
async def propose(visit: Visit[Staff]) -> web.Response:
    msisdn, starts_on, count = phone_number(visit), text(visit, "starts_on"), text(visit, "count")
    terms = Terms(
        payee_id=visit.caller.merchant.id,
        amount=amount(visit),
        currency=visit.caller.merchant.currency,
        frequency=forms.choice(visit, "frequency", get_args(Frequency)),
        starts_on=forms.day(starts_on) if starts_on else None,
        count=forms.whole_number(count, "The number of payments") if count else None,
        description=forms.wording(visit, "description"),
    )
    schedule = await changes.propose(visit.core, msisdn, terms, forms.key(visit))
    return await _changed(visit, schedule.id, "propose", "Nothing is charged until they agree.")


async def _changed(visit: Visit[Staff], id: str, action: str, notice: str) -> web.Response:
    await forms.note(visit, f"schedule.{action}", id)
    return done(visit, f"/merchant/schedules/{id}", notice)


@owners.get("/merchant/schedules/{id}")
async def one_schedule(visit: Visit[Staff], id: str) -> web.Response:
    schedule = await records.get(visit.core, _payee(visit), id)
    found = await records.occurrences(visit.core, schedule, PAGE + 1, number_cursor(visit))
    dates = listing(visit, found, lambda occurrence: occurrence.number)
    return show(visit, "merchant/schedule.html", schedule=schedule, found=dates)


@owners.post("/merchant/schedules/{id}/amount")
@once_from(one_schedule)
async def propose_amount(visit: Visit[Staff], id: str) -> web.Response:
    await changes.propose_amount(visit.core, _payee(visit), id, amount(visit))
    return await _changed(visit, id, "amount", "The old amount is charged until they agree.")


@owners.post("/merchant/schedules/{id}/skip")
@once_from(one_schedule)
async def skip(visit: Visit[Staff], id: str) -> web.Response:
    number = forms.whole_number(text(visit, "number"), "The payment's number")
    await changes.skip(visit.core, _payee(visit), id, number)
    return await _changed(visit, id, "skip", "That payment is waived.")


@owners.post("/merchant/schedules/{id}/cancel")
@once_from(one_schedule)
async def cancel(visit: Visit[Staff], id: str) -> web.Response:
    await changes.cancel(visit.core, _payee(visit), id)
    return await _changed(visit, id, "cancel", "The schedule is cancelled.")
