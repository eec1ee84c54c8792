"""What holds for every Stripe call: form fields, errors, lists, units and idempotency keys."""

import hashlib
import secrets
from collections.abc import Awaitable, Callable, Iterable
from decimal import Decimal
from typing import Any

import msgspec
from aiohttp import web

from simulators.providers.books import Journal

Fields = dict[str, Any]
FormHandler = Callable[[web.Request, dict[str, str]], Awaitable[web.Response]]

_WITHOUT_DECIMALS = ("JPY", "RWF", "XAF", "XOF")


class Refused(Exception):
    """A request that fails validation. Stripe does not store these under their key."""

    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.response = error(status, "invalid_request_error", code=code, message=message)


class StoredReply(msgspec.Struct):
    request: str
    status: int
    body: str


class Idempotency:
    """Replays the first answer to a key, declines and 500s included."""

    def __init__(self, replies: Journal[StoredReply]) -> None:
        self._replies = replies
        self._running: set[str] = set()

    async def run(
        self, request: web.Request, handler: Callable[[], Awaitable[web.Response]]
    ) -> web.Response:
        key = request.headers.get("Idempotency-Key")
        if key is None:
            return await handler()
        fingerprint = hashlib.sha256(request.path.encode() + await request.read()).hexdigest()
        if key in self._running:
            return error(409, "invalid_request_error", code="idempotency_key_in_use")
        if stored := self._replies.get(key):
            if stored.request != fingerprint:
                return error(400, "idempotency_error", message="The key had other parameters.")
            headers = {"Idempotent-Replayed": "true", "Stripe-Should-Retry": "false"}
            return web.json_response(text=stored.body, status=stored.status, headers=headers)
        self._running.add(key)
        try:
            response = await handler()
        finally:
            self._running.discard(key)
        if response.status != 429:
            self._replies.save(key, StoredReply(fingerprint, response.status, response.text or ""))
        return response


def error(status: int, kind: str, **fields: Any) -> web.Response:
    return web.json_response({"error": {"type": kind, **fields}}, status=status)


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def metadata_in(form: dict[str, str]) -> dict[str, str]:
    return {name[9:-1]: value for name, value in form.items() if name.startswith("metadata[")}


def major(form: dict[str, str], currency: str) -> Decimal:
    units = form.get("amount", "")
    if not units.isdecimal() or int(units) == 0:
        raise Refused("parameter_invalid_integer", "Invalid amount.")
    if len(units) > 8:
        raise Refused("amount_too_large", "The amount has more than eight digits.")
    if currency == "UGX" and int(units) % 100:
        raise Refused("parameter_invalid_integer", "UGX amounts must be divisible by 100.")
    return Decimal(units) / (1 if currency in _WITHOUT_DECIMALS else 100)


def units(amount: Decimal, currency: str) -> int:
    return int(amount * (1 if currency in _WITHOUT_DECIMALS else 100))


def listing(query: dict[str, str], oldest_first: Iterable[Fields]) -> web.Response:
    objects = list(oldest_first)[::-1]
    if after := query.get("starting_after"):
        objects = objects[[each["id"] for each in objects].index(after) + 1 :]
    limit = min(int(query.get("limit", 10)), 100)
    page = {"object": "list", "data": objects[:limit], "has_more": len(objects) > limit}
    return web.json_response(page)
