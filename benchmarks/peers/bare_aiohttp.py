"""The five screens with no store, machine or checks. Usage: python bare_aiohttp.py PORT"""

import sys

import uvloop
from aiohttp import web

_SCREENS = (
    "CON Airtime\n1 Buy airtime\n2 Help",
    "CON Phone number:",
    "CON Amount:",
    "CON Buy KES {2} for {1}?\n1 Confirm\n2 Cancel",
    "END Ordered KES {2} for {1}.",
)


async def hop(request: web.Request) -> web.Response:
    text = str((await request.post())["text"])
    entries = text.split("*") if text else []
    return web.Response(text=_SCREENS[len(entries)].format(*entries))


app = web.Application()
app.router.add_post("/ussd", hop)
web.run_app(
    app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, loop=uvloop.new_event_loop()
)
