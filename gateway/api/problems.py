"""Refusals as RFC 9457 problems."""

from http import HTTPStatus

import msgspec
from aiohttp import web
from msgspec import Struct

from payments import errors
from payments.errors import Category, Refusal


class Malformed(Refusal):
    """The call itself cannot be read."""


class TooLarge(Refusal):
    pass


class WrongMethod(Refusal):
    pass


class Broken(Refusal):
    """A fault of ours, after which nothing can be promised."""

    category = Category.UNKNOWN


class Problem(Struct):
    """An error. Some codes add members, such as `tries_left` or `message` for the payer."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    category: Category


_STATUS: dict[type[Refusal], int] = {
    Malformed: 400,
    errors.Unauthenticated: 401,
    errors.ActionRequired: 402,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    WrongMethod: 405,
    errors.Conflict: 409,
    TooLarge: 413,
    errors.Invalid: 422,
    errors.LimitReached: 429,
    Broken: 500,
    errors.Unavailable: 503,
    errors.Unconfirmed: 503,
}
# These need the payer to act, but not to pay.
_STATUS_BY_CODE = {"wrong_pin": 403, "pin_locked": 403, "pin_not_set": 403, "not_registered": 403}


def status_of(refusal: Refusal) -> int:
    by_class = next(_STATUS[kind] for kind in type(refusal).__mro__ if kind in _STATUS)
    return _STATUS_BY_CODE.get(refusal.code, by_class)


def problem_response(refusal: Refusal) -> web.Response:
    status = status_of(refusal)
    problem = Problem(
        "about:blank",
        HTTPStatus(status).phrase,
        status,
        # A detail may quote input that is not valid text.
        refusal.detail.encode(errors="replace").decode(),
        refusal.code,
        refusal.category,
    )
    headers = {"Content-Type": "application/problem+json"}
    if status in (429, 503):
        headers["Retry-After"] = str(refusal.facts.get("retry_after_s", 1))
    elif status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    body = msgspec.json.encode(refusal.facts | msgspec.structs.asdict(problem))
    return web.Response(body=body, status=status, headers=headers)
