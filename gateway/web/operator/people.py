"""A person's account: their PIN, a freeze, and their number."""

from aiohttp import web

from gateway.web.console import access, forms
from gateway.web.console.forms import actor, once_from, text
from gateway.web.console.screens import PAGE, done, show
from gateway.web.operator.merchants import one_merchant
from gateway.web.visit import Visit
from payments import accounts, audit, custody, ledger, merchants, pins
from payments.console_users.sessions import Operator
from payments.errors import NotFound
from payments.phones import parse_msisdn

pages = access.for_operators()


@pages.get("/operator/accounts/{id}")
async def account(visit: Visit[Operator], id: str) -> web.Response:
    core = visit.core
    holder = await accounts.get(core, id)
    if holder.kind == "merchant":
        return await one_merchant(visit, id)
    return show(
        visit,
        "operator/person.html",
        person=holder,
        balance=await ledger.balance(core, id) if holder.registered else None,
        entries=await ledger.entries(core, id, PAGE),
        shops=await merchants.owned_by(core, holder.msisdn or ""),
        former=await custody.former_numbers(core, id),
        records=await audit.latest(core.db, PAGE, about=id),
    )


async def _person(visit: Visit[Operator], id: str) -> str:
    if (await accounts.get(visit.core, id)).kind != "person":
        raise NotFound("account_not_found", "That account is not a person's.")
    return id


@pages.post("/operator/accounts/{id}/unlock")
@once_from(account)
async def unlock_pin(visit: Visit[Operator], id: str) -> web.Response:
    await pins.unlock(visit.core, await _person(visit, id), actor(visit))
    return done(visit, f"/operator/accounts/{id}", "Their wrong tries are forgotten.")


@pages.post("/operator/accounts/{id}/reset-pin")
@once_from(account)
async def reset_pin(visit: Visit[Operator], id: str) -> web.Response:
    reason = custody.checked_reason(text(visit, "reason"))
    code = await pins.reset(visit.core, await _person(visit, id), actor(visit))
    await forms.note(visit, "pin.reset_code_shown", id, reason=reason)
    hours = visit.core.settings.limits.pin_reset_cooling_off_s / 3600
    return show(
        visit,
        "secret.html",
        title="PIN reset code",
        secret=code,
        advice=f"Hand it over in person. After {hours:.3g} hours they dial in, give this code and"
        " choose a new PIN. Their phone is being warned by SMS now.",
        back=f"/operator/accounts/{id}",
    )


@pages.post("/operator/accounts/{id}/{change:freeze|unfreeze}")
@once_from(account)
async def freeze(visit: Visit[Operator], id: str, change: str) -> web.Response:
    frozen, reason = change == "freeze", text(visit, "reason")
    await custody.set_frozen(visit.core, await _person(visit, id), frozen, actor(visit), reason)
    notice = "The account is frozen and signed out." if frozen else "The account works again."
    return done(visit, f"/operator/accounts/{id}", notice)


@pages.post("/operator/accounts/{id}/detach")
@once_from(account)
async def detach(visit: Visit[Operator], id: str) -> web.Response:
    msisdn, reason = text(visit, "msisdn"), text(visit, "reason")
    await custody.detach(visit.core, id, msisdn, actor(visit), reason)
    return done(visit, f"/operator/accounts/{id}", "The number is detached. The money stays here.")


@pages.post("/operator/accounts/{id}/attach")
@once_from(account)
async def attach(visit: Visit[Operator], id: str) -> web.Response:
    holder = await accounts.get(visit.core, id)
    msisdn = parse_msisdn(text(visit, "phone"), holder.country)
    await custody.attach(visit.core, holder, msisdn, actor(visit), text(visit, "reason"))
    return done(visit, f"/operator/accounts/{id}", f"The account's number is now {msisdn}.")
