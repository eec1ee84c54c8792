"""Lets the busiest routes be found by one dictionary look-up, in place of aiohttp's router."""

from collections.abc import Awaitable, Callable

from aiohttp import hdrs, web

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
_SHORTCUTS = web.AppKey("shortcuts", dict[str, Handler])


def add_post(app: web.Application, path: str, handler: Handler) -> None:
    """For a fixed path of the root application, which has no middleware."""
    app.router.add_post(path, handler)
    app.setdefault(_SHORTCUTS, {})[path] = handler


def take_shortcuts(server: web.Server, app: web.Application) -> None:
    shortcuts, by_router = app.get(_SHORTCUTS, {}), server.request_handler

    def handle(request: web.BaseRequest) -> Awaitable[web.StreamResponse]:
        handler = shortcuts.get(request.raw_path)
        if handler and request.method == hdrs.METH_POST and hdrs.EXPECT not in request.headers:
            return handler(request)
        return by_router(request)

    server.request_handler = handle
