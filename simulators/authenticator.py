"""The demo operator's authenticator app."""

import time

import pyotp
from aiohttp import web

from simulators.world import World


async def install(world: World) -> None:
    async def code(_: web.Request) -> web.Response:
        if "operator_console" not in world.demo:
            raise web.HTTPServiceUnavailable(text="The demo has no operator yet.")
        totp = pyotp.TOTP(world.demo["operator_console"]["totp_secret"])
        next_in_s = totp.interval - int(time.time()) % totp.interval
        headers = {"Refresh": str(next_in_s), "Cache-Control": "no-store"}
        return web.Response(text=f"{totp.now()}\n", headers=headers)

    world.app.router.add_get("/authenticator", code)
