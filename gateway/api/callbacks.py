"""The addresses that providers call. They take no credential, so they only ever take hints."""

from collections.abc import Awaitable, Callable, Mapping

from aiohttp import web
from aiohttp.typedefs import Handler

from gateway.api.problems import Malformed, problem_response
from gateway.api.reading import read_bytes
from gateway.api.routing import Call
from gateway.edge.rates import RateLimit
from payments.core import Core
from payments.errors import Invalid, Refusal
from payments.settlement import callbacks
from payments.settlement.attempts import CALLBACK_PATH

_LARGEST_BODY_BYTES = 256 * 1024
# Daraja expects these fields; the others look only at the status.
_ACCEPTED = {"ResultCode": 0, "ResultDesc": "Accepted"}

Receive = Callable[[Core, str, Mapping[str, str], bytes], Awaitable[None]]


def _handler(core: Core, receive: Receive) -> Handler:
    # Turning a hint away is safe: the provider is polled too.
    by_address = RateLimit(core.settings.limits.calls_per_address_per_s, "address")

    async def handle(request: web.Request) -> web.Response:
        try:
            by_address.count(Call(core, None, request).address)
            body = await read_bytes(request, _LARGEST_BODY_BYTES)
            await receive(core, request.match_info["name"], request.headers, body)
        except Invalid as refusal:
            return problem_response(Malformed(refusal.code, refusal.detail))
        except Refusal as refusal:
            return problem_response(refusal)
        return web.json_response(_ACCEPTED)

    return handle


def mount(app: web.Application, core: Core) -> None:
    own_address = app.router.add_resource(CALLBACK_PATH.format(token="{name:[0-9a-f]{32}}"))
    handler = _handler(core, callbacks.for_attempt)
    for method in ("POST", "PUT"):
        own_address.add_route(method, handler)
    app.router.add_post("/callbacks/{name:[a-z0-9_]{1,32}}", _handler(core, callbacks.for_provider))
