"""Where each kind of credential is admitted: a route belongs to the package that holds it."""

import pkgutil
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from importlib import import_module
from time import perf_counter
from typing import Any

import msgspec
import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import Counter, Histogram

from gateway.api.problems import Broken, WrongMethod, problem_response
from gateway.api.reading import check_url, read_body, read_query
from gateway.api.routing import Call, Route
from gateway.edge.admission import Admission, admission_of
from gateway.edge.rates import RateLimit
from payments.core import Core
from payments.credentials import Credentials
from payments.errors import NotFound, Refusal, Unauthenticated, Unavailable, Unconfirmed

Admit = Callable[[Credentials, str], Awaitable[Any]]

REALMS: dict[str, Admit | None] = {
    "public": None,
    "merchant": Credentials.merchant,
    "payer": Credentials.payer,
    "guest": Credentials.guest,
    "operator": Credentials.operator_key,
}

log = structlog.get_logger(__name__)
_SECONDS = Histogram(
    "dialpay_api_seconds",
    "Time to answer an API call",
    ["route"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5),
)
_PROBLEMS = Counter("dialpay_api_problems", "API calls refused", ["code", "category"])
_JSON = {"Content-Type": "application/json", "Cache-Control": "no-store"}


def route_table() -> Iterator[tuple[str, Route]]:
    """The `routes` of every module in gateway/api/<realm>/."""
    for realm in REALMS:
        package = import_module(f"gateway.api.{realm}")
        for module in pkgutil.iter_modules(package.__path__):
            for route in import_module(f"{package.__name__}.{module.name}").routes:
                yield realm, route


class _Api:
    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._core = admission.core
        limits = self._core.settings.limits
        self._by_credential = RateLimit(limits.calls_per_credential_per_s, "token")
        self._by_address = RateLimit(limits.calls_per_address_per_s, "address")

    async def _admit(self, admit: Admit | None, request: web.Request) -> Call[Any]:
        call: Call[Any] = Call(self._core, None, request)
        if admit is None:
            self._by_address.count(call.address)
            return call
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        self._by_credential.count(token or call.address)
        try:
            call.caller = await admit(self._core.credentials, token)
        except Unauthenticated:
            self._by_address.count(call.address)
            raise
        return call

    async def _answer(
        self, route: Route, admit: Admit | None, request: web.Request
    ) -> web.StreamResponse:
        check_url(request)
        call = await self._admit(admit, request)
        arguments: dict[str, Any] = dict(request.match_info)
        if route.body is not None:
            limits = self._core.settings.limits
            call.body = arguments["body"] = await read_body(request, route.body, limits)
        if route.query is not None:
            arguments["query"] = read_query(request, route.query)
        # Counted from here, so that callers who send slowly cannot use up the places.
        with self._admission:
            answer = await route.handler(call, **arguments)
        if isinstance(answer, web.StreamResponse):
            return answer
        if answer is None:
            return web.Response(status=route.status)
        return web.Response(body=msgspec.json.encode(answer), status=route.status, headers=_JSON)

    def handler(self, route: Route, admit: Admit | None) -> Handler:
        name = f"{route.method} {route.path}"
        seconds = _SECONDS.labels(name)

        async def handle(request: web.Request) -> web.StreamResponse:
            started = perf_counter()
            try:
                return await self._answer(route, admit, request)
            except Refusal as refusal:
                if isinstance(refusal, Unconfirmed) and route.method == "GET":
                    return _refuse(Unavailable("database_unavailable", "The read was cut off."))
                return _refuse(refusal)
            except Exception:
                log.exception("call_failed", route=name)
                return _refuse(Broken("internal_error", "The call failed; check before repeating."))
            finally:
                seconds.observe(perf_counter() - started)

        return handle


def _refuse(refusal: Refusal) -> web.Response:
    _PROBLEMS.labels(refusal.code, refusal.category).inc()
    return problem_response(refusal)


def _other_methods(allowed: list[str]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        response = _refuse(WrongMethod("method_not_allowed", f"Use {' or '.join(allowed)}."))
        response.headers["Allow"] = ", ".join(allowed)
        return response

    return handle


async def _no_route(request: web.Request) -> web.Response:
    return _refuse(NotFound("no_such_route", "There is no such route; see /openapi.json."))


def mount(app: web.Application, core: Core) -> None:
    api = _Api(admission_of(app, core))
    by_path: defaultdict[str, list[tuple[str, Route]]] = defaultdict(list)
    for realm, route in route_table():
        by_path[route.path].append((realm, route))
    for path, routes in by_path.items():
        resource = app.router.add_resource(path)
        for realm, route in routes:
            resource.add_route(route.method, api.handler(route, REALMS[realm]))
        resource.add_route("*", _other_methods([route.method for _, route in routes]))
    app.router.add_route("*", r"/v1/{rest:[\s\S]*}", _no_route)
