"""The ways in and out of both consoles: sign-in, invitations and passwords."""

from typing import Any

import segno
from aiohttp import web
from markupsafe import Markup

from gateway.web.console import access
from gateway.web.console.access import console_of
from gateway.web.console.forms import returns_to, text
from gateway.web.console.screens import done, show
from gateway.web.visit import Visit, redirect
from payments import credentials
from payments.console_users import passwords, sessions
from payments.console_users.users import INVITATION_DAYS
from payments.errors import Invalid

outside = access.for_anyone()
staff = access.for_staff()
operators = access.for_operators()


def _enter(visit: Visit[Any], token: str) -> web.Response:
    visit.set_cookie(console_of(visit), token)
    return redirect(f"/{console_of(visit)}/")


def _new_password(visit: Visit[Any]) -> str:
    password = visit.form.get("password", "")
    if password != visit.form.get("again", ""):
        raise Invalid("passwords_differ", "The two passwords are not the same.")
    return password


def show_invitation(visit: Visit[Any], username: str, url: str, back: str) -> web.Response:
    return show(
        visit,
        "secret.html",
        title=f"Invitation for {username}",
        secret=url,
        advice=f"Give them this link. It works once, for {INVITATION_DAYS} days, and whoever opens"
        " it chooses the password.",
        back=back,
    )


@outside.get("/merchant")
@outside.get("/operator")
async def front(visit: Visit[None]) -> web.Response:
    return redirect(f"/{console_of(visit)}/")


@outside.get("/merchant/sign-in")
@outside.get("/operator/sign-in")
async def sign_in_form(visit: Visit[None]) -> web.Response:
    till = visit.http.query.get("till") or visit.cookie("till")
    return show(visit, "sign_in.html", till=till)


@outside.post("/merchant/sign-in")
@returns_to(sign_in_form)
async def sign_in_staff(visit: Visit[None]) -> web.Response:
    till, username = "".join(text(visit, "till").split()), text(visit, "username")
    password = visit.form.get("password", "")
    token = await sessions.sign_in_staff(visit.core, till, username, password, visit.address)
    visit.set_cookie("till", till, 365 * 86_400)
    return _enter(visit, token)


@outside.post("/operator/sign-in")
@returns_to(sign_in_form)
async def sign_in_operator(visit: Visit[None]) -> web.Response:
    given = text(visit, "username"), visit.form.get("password", ""), text(visit, "code")
    return _enter(visit, await sessions.sign_in_operator(visit.core, *given, visit.address))


async def _invited(visit: Visit[None], token: str) -> sessions.Login:
    return await sessions.invited(visit.core, token, as_operator=console_of(visit) == "operator")


@outside.get("/merchant/invitations/{token}")
@outside.get("/operator/invitations/{token}")
async def invitation(visit: Visit[None], token: str) -> web.Response:
    login = await _invited(visit, token)
    factor = sessions.factor_to_enrol(visit.core, login)
    qr = factor and segno.make_qr(factor.provisioning_uri()).svg_inline(
        light="white", omitsize=True, title="QR code for an authenticator app"
    )
    return show(
        visit,
        "invitation.html",
        login=login,
        factor=factor,
        qr=Markup(qr or ""),
        shortest=passwords.SHORTEST,
    )


@outside.post("/merchant/invitations/{token}")
@outside.post("/operator/invitations/{token}")
@returns_to(invitation)
async def accept_invitation(visit: Visit[None], token: str) -> web.Response:
    login = await _invited(visit, token)
    password = visit.form.get("password", "") if login.password_hash else _new_password(visit)
    code = text(visit, "code")
    return _enter(visit, await sessions.accept(visit.core, login, password, code, visit.address))


@staff.get("/merchant/password")
@operators.get("/operator/password")
async def password_form(visit: Visit[Any]) -> web.Response:
    return show(visit, "password.html", shortest=passwords.SHORTEST)


@staff.post("/merchant/password")
@operators.post("/operator/password")
@returns_to(password_form)
async def change_password(visit: Visit[Any]) -> web.Response:
    old, new = visit.form.get("current", ""), _new_password(visit)
    token = await sessions.change_password(visit.core, visit.caller.user, old, new, visit.address)
    visit.set_cookie(console_of(visit), token)
    return done(visit, f"/{console_of(visit)}/", "Password changed. Other devices are signed out.")


@staff.post("/merchant/sign-out")
@operators.post("/operator/sign-out")
async def sign_out(visit: Visit[Any]) -> web.Response:
    await credentials.revoke(visit.core.db, visit.caller.session_id, None)
    visit.forget_cookie(console_of(visit))
    return done(visit, f"/{console_of(visit)}/sign-in", "You are signed out.")
