"""The page with a till, a feature phone and a smartphone."""

from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from simulators.page.actions import Action
from simulators.page.calls import Refused
from simulators.page.origins import only_from_here
from simulators.page.scene import Scene
from simulators.ussd import WIRES, PhoneError
from simulators.world import World

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


class _Page:
    def __init__(self, world: World) -> None:
        self._world = world
        self._scenes: dict[str, Scene] = {}

    async def file(self, request: web.Request) -> web.FileResponse:
        name = request.match_info.get("name", "index.html")
        return web.FileResponse(_STATIC / name, headers=_HEADERS)

    def _listed(self, kind: str) -> list[dict[str, Any]]:
        if not self._world.demo.get(kind):
            raise web.HTTPServiceUnavailable(text=f"The demo has no {kind} yet.")
        return list(self._world.demo[kind])

    async def cast(self, _: web.Request) -> web.Response:
        """API keys stay on this side: the till is named by its merchant."""
        return web.json_response(
            {
                "merchant": self._listed("merchants")[0]["name"],
                "currency": self._listed("merchants")[0]["currency"],
                "customers": self._listed("customers"),
                "dialects": list(WIRES),
                "service_code": self._world.demo["service_code"],
                "gateway_url": self._world.gateway_url,
            }
        )

    def _scene(self, msisdn: str) -> Scene:
        if msisdn not in self._scenes:
            customer = next((c for c in self._listed("customers") if c["msisdn"] == msisdn), None)
            if customer is None:
                raise web.HTTPNotFound(text="That is not one of the demo's customers.")
            self._scenes[msisdn] = Scene(self._world, self._listed("merchants")[0], customer)
        return self._scenes[msisdn]

    async def act(self, request: web.Request) -> web.Response:
        scene = self._scene(request.match_info["msisdn"])
        try:
            action: Action = msgspec.json.decode(await request.read(), type=Action)
        except msgspec.DecodeError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        try:
            return web.json_response(await action.run(scene))
        except (Refused, PhoneError) as error:
            raise web.HTTPConflict(text=str(error)) from None


async def install(world: World) -> None:
    page = _Page(world)
    world.app.middlewares.append(only_from_here)
    world.app.router.add_get("/", page.file)
    world.app.router.add_get(r"/page/{name:\w+\.(?:css|js|svg)}", page.file)
    world.app.router.add_get("/page/cast", page.cast)
    world.app.router.add_post("/page/customers/{msisdn}", page.act)
