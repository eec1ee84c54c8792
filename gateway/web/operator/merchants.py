"""Taking merchants on, approving and suspending them, and letting their owners in."""

import re
from decimal import Decimal

from aiohttp import web

from gateway.web.console import access
from gateway.web.console.door import show_invitation
from gateway.web.console.forms import actor, once_from, text
from gateway.web.console.screens import PAGE, asked, cursor, done, listing, show
from gateway.web.visit import Visit
from payments import audit, custody, ledger, merchants, requests, search
from payments.console_users import users
from payments.console_users.sessions import Operator
from payments.errors import Invalid

pages = access.for_operators()


@pages.get("/operator/merchants")
async def all_merchants(visit: Visit[Operator]) -> web.Response:
    query, status = asked(visit, "q"), asked(visit, "status")
    found = await search.merchants_named(visit.core, query, status, PAGE + 1, cursor(visit))
    return show(
        visit,
        "operator/merchants.html",
        query=query,
        wanted=status,
        found=listing(visit, found, lambda merchant: merchant.id),
    )


def _basis_points(percent: str) -> int:
    number = re.fullmatch(r"([0-9]{1,2}(?:[.,][0-9]{1,2})?) ?%?", percent or "0")
    if number is None:
        raise Invalid(
            "invalid_fee", "The fee is a percentage with at most two decimals, as in 1.5."
        )
    return int(Decimal(number[1].replace(",", ".")) * 100)


@pages.post("/operator/merchants")
@once_from(all_merchants)
async def create(visit: Visit[Operator]) -> web.Response:
    merchant = await merchants.create(
        visit.core,
        text(visit, "name"),
        text(visit, "country"),
        actor=actor(visit),
        msisdn=text(visit, "phone") or None,
        fee_basis_points=_basis_points(text(visit, "fee")),
    )
    return done(
        visit, f"/operator/accounts/{merchant.id}", "Added. It sends nothing until approved."
    )


async def one_merchant(visit: Visit[Operator], id: str) -> web.Response:
    core = visit.core
    merchant = await merchants.get(core, id)
    return show(
        visit,
        "operator/merchant.html",
        merchant=merchant,
        balance=await ledger.balance(core, merchant.id),
        staff=await users.of(core.db, merchant.id),
        latest=await requests.of_payee(core, merchant.id, 8),
        former=await custody.former_numbers(core, merchant.id),
        records=await audit.latest(core.db, 8, about=merchant.id),
    )


@pages.post("/operator/merchants/{id}/{change:approve|suspend}")
@once_from(one_merchant)
async def set_approved(visit: Visit[Operator], id: str, change: str) -> web.Response:
    merchant = await merchants.set_approved(visit.core, id, change == "approve", actor(visit))
    return done(
        visit, f"/operator/accounts/{merchant.id}", f"{merchant.name} is {merchant.status}."
    )


@pages.post("/operator/merchants/{id}/owners")
@once_from(one_merchant)
async def invite_owner(visit: Visit[Operator], id: str) -> web.Response:
    merchant, username = await merchants.get(visit.core, id), text(visit, "username")
    url = await users.add(visit.core, merchant.id, username, "owner", actor(visit))
    return show_invitation(visit, username, url, f"/operator/accounts/{merchant.id}")


@pages.post("/operator/merchants/{id}/staff/{user_id}/reset")
@once_from(one_merchant)
async def reset_password(visit: Visit[Operator], id: str, user_id: str) -> web.Response:
    user = await users.get(visit.core.db, id, user_id)
    url = await users.reset_password(visit.core, user, actor(visit))
    return show_invitation(visit, user.username, url, f"/operator/accounts/{id}")
