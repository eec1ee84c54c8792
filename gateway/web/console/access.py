"""Who may see a group of pages. A page's group is its only check of role."""

from typing import Any

from gateway.web.pages import Pages, anyone
from gateway.web.visit import Visit
from payments.console_users import sessions
from payments.console_users.sessions import Operator, Staff
from payments.errors import Forbidden

_PACKAGE = "gateway.web.console"


def console_of(visit: Visit[Any]) -> str:
    """`merchant` or `operator`, which is also the name of its session cookie."""
    return visit.http.path.split("/")[1]


async def _staff(visit: Visit[Any]) -> Staff:
    return await sessions.staff(visit.core, visit.cookie("merchant"))


async def _owner(visit: Visit[Any]) -> Staff:
    staff = await _staff(visit)
    if staff.user.role != "owner":
        raise Forbidden("owners_only", "Only an owner can do this. You are signed in as a cashier.")
    return staff


async def _operator(visit: Visit[Any]) -> Operator:
    return await sessions.operator(visit.core, visit.cookie("operator"))


def for_anyone() -> Pages[None]:
    return Pages(_PACKAGE, anyone)


def for_staff() -> Pages[Staff]:
    return Pages(_PACKAGE, _staff, "/merchant/sign-in")


def for_owners() -> Pages[Staff]:
    return Pages(_PACKAGE, _owner, "/merchant/sign-in")


def for_operators() -> Pages[Operator]:
    return Pages(_PACKAGE, _operator, "/operator/sign-in")
