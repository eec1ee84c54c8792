"""Reading a console's forms, and making sure that none does its work twice."""

import secrets
from collections.abc import Awaitable, Callable
from datetime import date
from functools import wraps
from inspect import signature
from typing import Any, Literal, TypeVar

from aiohttp import web

from gateway.web.console.screens import REFUSAL
from gateway.web.visit import Visit
from payments import audit
from payments.database import Key
from payments.errors import Conflict, Invalid, Refusal, Unavailable, Unconfirmed, after_commit
from payments.requests import LONGEST_DESCRIPTION, LONGEST_REFERENCE, operation_key

Handler = Callable[..., Awaitable[web.Response]]
Choice = TypeVar("Choice", bound=str)

_LONGEST_OPERATION = 64


def text(visit: Visit[Any], name: str) -> str:
    return visit.form.get(name, "").strip()


def wording(visit: Visit[Any], name: Literal["description", "reference"]) -> str | None:
    longest = LONGEST_DESCRIPTION if name == "description" else LONGEST_REFERENCE
    if len(text(visit, name)) > longest:
        raise Invalid(f"{name}_too_long", f"The {name} is over {longest} characters.")
    return text(visit, name) or None


def choice(visit: Visit[Any], name: str, allowed: tuple[Choice, ...]) -> Choice:
    for option in allowed:
        if option == text(visit, name):
            return option
    raise Invalid("invalid_choice", f"Choose one of the options for {name.replace('_', ' ')}.")


def day(typed: str) -> date:
    try:
        return date.fromisoformat(typed)
    except ValueError:
        raise Invalid("invalid_date", "A date is written as year-month-day: 2027-01-31.") from None


def whole_number(typed: str, what: str) -> int:
    if not (typed.isascii() and typed.isdigit() and len(typed) <= 9):
        raise Invalid("invalid_number", f"{what} must be a whole number.")
    return int(typed)


def uploaded(visit: Visit[Any]) -> tuple[str, bytes]:
    """The file's name and content."""
    if "file" not in visit.uploads:
        raise Invalid("file_needed", "Choose a file first.")
    upload = visit.uploads["file"]
    return upload.filename.encode(errors="replace").decode(), upload.file.read()


def key(visit: Visit[Any], *more: object) -> Key:
    """For work that claims the form's operation id in its own transaction."""
    operation = text(visit, "operation")
    if not (0 < len(operation) <= _LONGEST_OPERATION and operation.isascii()):
        raise Invalid("operation_needed", "This form is incomplete. Send it again.")
    fields = sorted(item for item in visit.form.items() if item[0] != "csrf")
    return operation_key(visit.caller.user.id, operation, [visit.http.path, fields, *more])


def actor(visit: Visit[Any]) -> str:
    name: str = visit.caller.user.actor
    return name


async def note(visit: Visit[Any], action: str, subject_id: str, **detail: object) -> None:
    """Record who sent this form, once however often it is sent."""
    detail["operation"] = text(visit, "operation")
    with after_commit():
        await audit.record(visit.core.db, actor(visit), action, subject_id, **detail)


def _already_sent() -> Conflict:
    return Conflict("already_sent", "That form had already been sent, so nothing more was done.")


def returns_to(page: Handler) -> Callable[[Handler], Handler]:
    """A refusal is shown on `page`, with what was typed and a new operation id.

    An outage is not: the work may be done, so only the same operation is safe to send again.
    """
    names = signature(page).parameters

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        async def handle(visit: Visit[Any], **path: str) -> web.Response:
            try:
                return await handler(visit, **path)
            except (Unavailable, Unconfirmed):
                raise
            except Refusal as refusal:
                reused = refusal.code == "idempotency_key_reused"
                visit.http[REFUSAL] = _already_sent() if reused else refusal
            return await page(visit, **{name: path[name] for name in path if name in names})

        return handle

    return decorate


def once_from(page: Handler) -> Callable[[Handler], Handler]:
    """As `returns_to`, for work that takes no key: the operation id is claimed before it runs."""

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        async def handle(visit: Visit[Any], **path: str) -> web.Response:
            mine = secrets.token_hex(8)
            if await visit.core.db.once(str, key(visit), "$1::text", mine) != mine:
                raise _already_sent()
            return await handler(visit, **path)

        return returns_to(page)(handle)

    return decorate
