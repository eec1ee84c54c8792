"""What a browser's cookies say: which browser it is, whose number it has shown, its language."""

import secrets
from datetime import date
from functools import partial
from typing import Any

from aiohttp import web
from babel.dates import format_date

from gateway.api.means import BROWSER_COOKIE, from_cookie
from gateway.web.visit import Visit
from menus.language import LANGUAGES
from menus.wording import checkout as wording
from payments import credentials, guests, sign_in
from payments.cards import Card, Holder
from payments.credentials import GuestSession
from payments.errors import Forbidden, Unauthenticated
from payments.phones import mask

PACKAGE = "gateway.web.checkout"

_SESSION_COOKIE = "guest"
_LONGEST_COOKIE_S = 400 * 86_400


def browser(visit: Visit[Any]) -> str:
    """Only a page names a new browser: a form sent twice must not get two names."""
    secret = visit.cookie(BROWSER_COOKIE)
    if not secret and visit.http.method == "POST":
        raise Forbidden("form_expired", "This form has expired. Go back, reload it and try again.")
    secret = secret or secrets.token_urlsafe(24)
    visit.set_cookie(BROWSER_COOKIE, secret, _LONGEST_COOKIE_S)
    return from_cookie(secret)


async def _session(visit: Visit[Any]) -> GuestSession | None:
    try:
        return await visit.core.credentials.guest(visit.cookie(_SESSION_COOKIE))
    except Unauthenticated:
        return None


async def holder(visit: Visit[Any]) -> Holder | None:
    session = await _session(visit)
    return guests.holder_of(session, browser(visit)) if session else None


async def prove(visit: Visit[Any], msisdn: str, code: str, *, remember: bool) -> None:
    token = await sign_in.as_guest(visit.core, msisdn, code)
    visit.set_cookie(_SESSION_COOKIE, token, sign_in.GUEST_SESSION_S if remember else None)


async def forget(visit: Visit[Any]) -> None:
    if session := await _session(visit):
        await credentials.revoke(visit.core.db, session.id, session.account_id)
    visit.forget_cookie(_SESSION_COOKIE)


def render(visit: Visit[Any], template: str, status: int = 200, **values: Any) -> web.Response:
    spoken = visit.language()

    def show_date(day: date) -> str:
        return format_date(day, "d MMM y", locale=spoken)

    def show_card(card: Card) -> str:
        return wording.say(spoken, "saved_card", brand=card.brand.title(), last4=card.last4)

    return visit.render(
        template,
        status,
        language=spoken,
        languages=LANGUAGES,
        say=partial(wording.say, spoken),
        explain=partial(wording.explain, language=spoken),
        show_date=show_date,
        show_card=show_card,
        mask=mask,
        **values,
    )
