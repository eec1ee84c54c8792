"""The first page, search, one payment in full, and the audit log."""

from aiohttp import web

from gateway.web.console import access
from gateway.web.console.forms import actor
from gateway.web.console.screens import PAGE, asked, cursor, listing, number_cursor, show
from gateway.web.console.story import story
from gateway.web.operator.verdict import verdict
from gateway.web.visit import Visit
from payments import audit, requests, search, timeline
from payments.console_users.sessions import Operator
from payments.settlement import halt, health

pages = access.for_operators()

_LONGEST_QUERY = 100


@pages.get("/operator/")
async def overview(visit: Visit[Operator]) -> web.Response:
    core = visit.core
    unapproved = await search.merchants_named(core, "", "pending", PAGE + 1)
    return show(
        visit,
        "operator/overview.html",
        providers=await health.of_providers(core),
        halted=await halt.current(core.db),
        unapproved=listing(visit, unapproved, lambda merchant: merchant.id),
        records=await audit.latest(core.db, 6),
    )


@pages.get("/operator/search")
async def find(visit: Visit[Operator]) -> web.Response:
    core, query = visit.core, asked(visit, "q")[:_LONGEST_QUERY]
    if query:
        await audit.record(core.db, actor(visit), "search", "searches", text=query)
    found = await search.payments(core, query, None, PAGE + 1, cursor(visit))
    return show(
        visit,
        "operator/search.html",
        query=query,
        found=listing(visit, found, lambda request: request.id),
        holders=await search.account_holders(core, query),
        unplaced=await search.unplaced_money(core, query),
    )


@pages.get("/operator/payments/{id}")
async def payment(visit: Visit[Operator], id: str) -> web.Response:
    record = await timeline.for_operator(visit.core, await requests.get(visit.core, id))
    return show(
        visit,
        "operator/payment.html",
        request=record.request,
        timeline=record,
        events=story(record),
        verdict=verdict(record),
    )


@pages.get("/operator/audit")
async def audit_log(visit: Visit[Operator]) -> web.Response:
    query = asked(visit, "q")
    found = await audit.latest(visit.core.db, PAGE + 1, number_cursor(visit, 18), query)
    return show(
        visit, "operator/audit.html", query=query, found=listing(visit, found, lambda r: r.id)
    )
