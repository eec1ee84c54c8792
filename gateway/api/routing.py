"""Typed routes. A handler's annotations validate its calls and describe it in OpenAPI.

A handler takes `call`, then any of `body`, `query` and the names in its path.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Any, Generic, TypeVar, get_type_hints

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from gateway.api.problems import Malformed
from gateway.edge.addresses import client_address, subscriber_of
from payments.core import Core
from payments.database import Key

Caller = TypeVar("Caller")
Item = TypeVar("Item")
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])

_LONGEST_KEY = 255

Msisdn = Annotated[str, Meta(max_length=40, examples=["0711 000 001"])]
Amount = Annotated[
    str, Meta(max_length=40, description="Major units. Never rounded.", examples=["150.00"])
]
Currency = Annotated[str, Meta(min_length=3, max_length=3, examples=["KES"])]
Pin = Annotated[str, Meta(min_length=1, max_length=12)]


class Body(Struct, forbid_unknown_fields=True):
    """A misspelt field is refused, since a refund with no `amount` returns everything."""


class Paging(Struct, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=500)] = 100
    cursor: Annotated[str, Meta(max_length=64)] | None = None


class Page(Struct, Generic[Item]):
    data: list[Item]
    next_cursor: str | None = None


def page(items: Sequence[Item], paging: Paging, cursor_of: Callable[[Item], str]) -> Page[Item]:
    """`items` was fetched with a limit of one more than was asked for."""
    shown = list(items[: paging.limit])
    return Page(shown, cursor_of(shown[-1]) if len(items) > paging.limit else None)


@dataclass(slots=True)
class Call(Generic[Caller]):
    core: Core
    caller: Caller
    http: web.Request
    body: object = None

    @property
    def address(self) -> str:
        return subscriber_of(client_address(self.http, self.core.settings.http.trusted_proxies))

    def key(self, owner_id: str) -> Key:
        """The Idempotency-Key, tied to this path and to the body's meaning, not its spacing."""
        key = self.http.headers.get("Idempotency-Key", "").strip()
        if len(key) > 1 and key[0] == key[-1] == '"':
            key = key[1:-1]
        if not key:
            raise Malformed("idempotency_key_missing", "The Idempotency-Key header is needed.")
        if len(key) > _LONGEST_KEY or not (key.isascii() and key.isprintable()):
            raise Malformed(
                "idempotency_key_invalid",
                f"An Idempotency-Key is at most {_LONGEST_KEY} printable ASCII characters.",
            )
        body = self.body
        if isinstance(body, Body) and "pin" in body.__struct_fields__:
            body = msgspec.structs.replace(body, pin=None)  # A plain hash would give it away.
        asked = msgspec.json.encode([self.http.path, body])
        return Key(owner_id, key, sha256(asked).digest())


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    status: int
    # The handler calls `call.key`.
    keyed: bool
    # `bytes` as the body is an uploaded file; `web.StreamResponse` as the answer is passed on.
    body: Any
    query: Any
    answer: Any


class Routes(list[Route]):
    def _add(
        self, method: str, path: str, status: int, keyed: bool
    ) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            hints = get_type_hints(handler, include_extras=True)
            shapes = hints.get("body"), hints.get("query"), hints["return"]
            self.append(Route(method, path, handler, status, keyed, *shapes))
            return handler

        return add

    def get(self, path: str) -> Callable[[Handler], Handler]:
        return self._add("GET", path, 200, keyed=False)

    def post(
        self, path: str, *, status: int = 200, keyed: bool = False
    ) -> Callable[[Handler], Handler]:
        return self._add("POST", path, status, keyed)

    def delete(self, path: str) -> Callable[[Handler], Handler]:
        return self._add("DELETE", path, 204, keyed=False)
