"""Merchants' servers, which take any webhook and keep it to be read back."""

from collections import defaultdict, deque
from typing import Any

from aiohttp import web

from simulators.messaging.faults import Faults
from simulators.world import World

_KEPT_PER_SHOP = 5_000


class Shops:
    def __init__(self, world: World) -> None:
        self.faults: defaultdict[str, Faults] = defaultdict(Faults)
        self.received: defaultdict[str, deque[dict[str, Any]]] = defaultdict(
            lambda: deque(maxlen=_KEPT_PER_SHOP)
        )
        world.app.router.add_post("/shops/{name}/webhooks", self._take)
        world.app.router.add_get("/shops/{name}/webhooks", self._list)

    async def _take(self, request: web.Request) -> web.Response:
        name, body = request.match_info["name"], await request.text()
        if (fault := await self.faults[name].strike()) is not None:
            return fault
        headers = {key.lower(): value for key, value in request.headers.items()}
        self.received[name].append({"headers": headers, "body": body})
        return web.Response(status=204)

    async def _list(self, request: web.Request) -> web.Response:
        return web.json_response({"data": list(self.received.get(request.match_info["name"], ()))})
