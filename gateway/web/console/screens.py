"""Drawing a console page: its notices, its times and its lists."""

import secrets
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, Generic, TypeVar
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo

import phonenumbers
from aiohttp import web

from gateway.api.problems import status_of
from gateway.web.console.access import console_of
from gateway.web.visit import Visit, redirect
from payments.console_users.sessions import Staff
from payments.errors import Invalid, Refusal
from payments.money import format_amount
from payments.phones import time_zone_of

T = TypeVar("T")

PAGE = 25
# Set when a page is drawn again because its form was refused.
REFUSAL = web.RequestKey("refusal", Refusal)
_NOTICE = "notice"


@cache
def _zone_of(country: str) -> str:
    example = phonenumbers.example_number(country)
    return time_zone_of(f"+{example.country_code}{example.national_number}") if example else "UTC"


def _phone(msisdn: str) -> str:
    number = phonenumbers.parse(msisdn)
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.INTERNATIONAL)


@dataclass(frozen=True)
class Clock:
    zone: ZoneInfo
    now: datetime

    @classmethod
    def of(cls, visit: Visit[Any]) -> "Clock":
        caller = visit.caller
        home = _zone_of(visit.core.settings.country)
        zone = ZoneInfo(caller.merchant.time_zone if isinstance(caller, Staff) else home)
        return cls(zone, datetime.now(UTC).astimezone(zone))

    def short(self, at: datetime) -> str:
        at = at.astimezone(self.zone)
        if at.date() == self.now.date():
            return f"Today {at:%H:%M}"
        return f"{at.day} {at:%b %H:%M}" if at.year == self.now.year else f"{at.day} {at:%b %Y}"

    def exact(self, at: datetime) -> str:
        at = at.astimezone(self.zone)
        return f"{at.day} {at:%b %Y, %H:%M:%S}"


def show(visit: Visit[Any], template: str, /, **values: Any) -> web.Response:
    refusal = visit.http.get(REFUSAL)
    notice = "" if "X-Refresh" in visit.http.headers else unquote(visit.cookie(_NOTICE))
    if notice:
        visit.forget_cookie(_NOTICE)
    return visit.render(
        template,
        status_of(refusal) if refusal else 200,
        console=console_of(visit),
        refusal=refusal,
        notice=notice,
        clock=Clock.of(visit),
        phone=_phone,
        plain_amount=format_amount,
        new_operation=lambda: secrets.token_urlsafe(16),
        **values,
    )


def done(visit: Visit[Any], path: str, notice: str) -> web.Response:
    """Go to `path`, which says what happened."""
    visit.set_cookie(_NOTICE, quote(notice, safe=""), 60)
    return redirect(path)


def download(name: str, csv: AsyncIterator[bytes]) -> web.Response:
    return web.Response(
        body=csv,
        content_type="text/csv",
        charset="utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}.csv"'},
    )


def asked(visit: Visit[Any], name: str) -> str:
    return visit.http.query.get(name, "").strip()


def cursor(visit: Visit[Any]) -> str | None:
    return asked(visit, "from") or None


def number_cursor(visit: Visit[Any], digits: int = 9) -> int | None:
    text = cursor(visit)
    if text is not None and not (text.isascii() and text.isdigit() and len(text) <= digits):
        raise Invalid("invalid_cursor", "The address names no page of this list.")
    return None if text is None else int(text)


@dataclass(frozen=True)
class Listing(Generic[T]):
    rows: list[T]
    first_url: str | None
    next_url: str | None


def listing(visit: Visit[Any], found: list[T], cursor_of: Callable[[T], object]) -> Listing[T]:
    """`found` holds up to `PAGE + 1`: the last only shows that there are more."""
    url, rows = visit.http.rel_url, found[:PAGE]
    # A page drawn again after a refused form has that form's address, which cannot be paged.
    more = len(found) > PAGE and visit.http.method == "GET"
    return Listing(
        rows,
        str(url.without_query_params("from")) if cursor(visit) else None,
        str(url.update_query({"from": str(cursor_of(rows[-1]))})) if more else None,
    )
