"""The people who can sign in for a merchant."""

from aiohttp import web

from gateway.web.console import access, forms
from gateway.web.console.door import show_invitation
from gateway.web.console.forms import actor, once_from, text
from gateway.web.console.screens import done, show
from gateway.web.visit import Visit
from payments.console_users import users
from payments.console_users.sessions import Staff
from payments.errors import Conflict

owners = access.for_owners()

_HOME = "/merchant/staff"


async def _colleague(visit: Visit[Staff], id: str) -> users.User:
    user = await users.get(visit.core.db, visit.caller.merchant.id, id)
    if user.id == visit.caller.user.id:
        raise Conflict("own_user", "You cannot do this to yourself; another owner can.")
    return user


@owners.get(_HOME)
async def everyone(visit: Visit[Staff]) -> web.Response:
    staff = await users.of(visit.core.db, visit.caller.merchant.id)
    return show(visit, "merchant/staff.html", staff=staff)


@owners.post(_HOME)
@once_from(everyone)
async def add(visit: Visit[Staff]) -> web.Response:
    username = text(visit, "username")
    role: users.Role = forms.choice(visit, "role", ("cashier", "owner"))
    url = await users.add(visit.core, visit.caller.merchant.id, username, role, actor(visit))
    return show_invitation(visit, username, url, _HOME)


@owners.post("/merchant/staff/{id}/reset")
@once_from(everyone)
async def reset_password(visit: Visit[Staff], id: str) -> web.Response:
    user = await _colleague(visit, id)
    url = await users.reset_password(visit.core, user, actor(visit))
    return show_invitation(visit, user.username, url, _HOME)


@owners.post("/merchant/staff/{id}/remove")
@once_from(everyone)
async def remove(visit: Visit[Staff], id: str) -> web.Response:
    user = await _colleague(visit, id)
    await users.remove(visit.core, user, actor(visit))
    return done(visit, _HOME, f"{user.username} is removed and signed out.")
