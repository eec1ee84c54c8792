"""Keeps other sites that are open in the same browser from driving or reading the simulator."""

from aiohttp import web
from aiohttp.typedefs import Handler

_OWN_NAMES = ("127.0.0.1", "localhost")


@web.middleware
async def only_from_here(request: web.Request, handler: Handler) -> web.StreamResponse:
    # A site can point a name of its own at 127.0.0.1, and is then of the same origin.
    if request.host.partition(":")[0] not in _OWN_NAMES:
        raise web.HTTPForbidden(text="Open the simulator as 127.0.0.1 or localhost.")
    # Browsers name the origin of every request that is not a plain read. Programs name none.
    own = f"http://{request.host}"
    if request.method != "GET" and request.headers.get("Origin", own) != own:
        raise web.HTTPForbidden(text="Pages from other origins may not use the simulator.")
    return await handler(request)
