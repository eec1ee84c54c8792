"""The reconciliation queue, and how the providers are doing."""

from aiohttp import web

from gateway.web.console import access
from gateway.web.console.forms import actor, once_from, text
from gateway.web.console.screens import PAGE, asked, cursor, done, listing, show
from gateway.web.visit import Visit
from payments import custody
from payments.console_users.sessions import Operator
from payments.settlement import cases, halt, health

pages = access.for_operators()


@pages.get("/operator/queue")
async def queue(visit: Visit[Operator]) -> web.Response:
    found = await cases.waiting(
        visit.core, PAGE + 1, cursor(visit), asked(visit, "provider") or None
    )
    return show(visit, "operator/queue.html", found=listing(visit, found, lambda case: case.id))


@pages.get("/operator/queue/{id}")
async def one_case(visit: Visit[Operator], id: str) -> web.Response:
    case = await cases.get(visit.core, id)
    return show(visit, "operator/case.html", case=case, actions=cases.ACTIONS)


@pages.post("/operator/queue/{id}/{action}")
@once_from(one_case)
async def resolve(visit: Visit[Operator], id: str, action: str) -> web.Response:
    note, target = custody.checked_reason(text(visit, "reason")), text(visit, "target")
    await cases.resolve(visit.core, id, action, actor=actor(visit), note=note, target=target)
    return done(visit, f"/operator/queue/{id}", "The case is resolved.")


@pages.get("/operator/providers")
async def providers(visit: Visit[Operator]) -> web.Response:
    return show(
        visit,
        "operator/providers.html",
        providers=await health.of_providers(visit.core),
        halted=await halt.current(visit.core.db),
    )
