"""The URLs that an aggregator posts hops to."""

from collections.abc import Callable
from functools import partial

from aiohttp import hdrs, web

from config.ussd import Aggregator
from gateway.edge import shortcuts
from gateway.edge.addresses import Networks, client_address, within
from gateway.ussd.dialects import DIALECTS
from gateway.ussd.dialects.base import Callback, Unreadable
from gateway.ussd.lines import Line
from menus.engine.hops import Phase, Reply

LARGEST_BODY_BYTES = 16 * 1024
_NOBODY = Callback(Phase.END, "", "")


class CallbackUrl:
    def __init__(self, line: Line, aggregator: Aggregator, trusted_proxies: Networks) -> None:
        self._line = line
        self._dialect = DIALECTS[aggregator.dialect]
        self._secrets = {aggregator.secret, aggregator.previous_secret or aggregator.secret}
        self._allowed_addresses = aggregator.allowed_addresses
        self._trusted_proxies = trusted_proxies
        self._headers = {hdrs.CONTENT_TYPE: f"{self._dialect.content_type}; charset=utf-8"}

    def mount(self, app: web.Application) -> None:
        readers = {"": self._dialect.read, "/events": self._dialect.read_event}
        for suffix, read in readers.items():
            if read is None:
                continue
            # Each secret is a route. One is found by its hash, which is quick and shows nothing
            # of how near a guess came.
            for secret in self._secrets:
                path = f"/ussd/{self._line.name}/{secret.get_secret_value()}{suffix}"
                shortcuts.add_post(app, path, partial(self._receive, read))
            app.router.add_post(f"/ussd/{self._line.name}/{{secret}}{suffix}", self._wrong_secret)

    async def _wrong_secret(self, request: web.Request) -> web.Response:
        return self._refuse(403, "forbidden", "the secret in the URL is wrong")

    async def _receive(
        self, read: Callable[[bytes], Callback], request: web.BaseRequest
    ) -> web.Response:
        allowed = self._allowed_addresses
        if allowed and not within(client_address(request, self._trusted_proxies), allowed):
            return self._refuse(403, "forbidden", "this address is not in allowed_addresses")
        stream = request.content
        body = stream.read_nowait()
        while len(body) <= LARGEST_BODY_BYTES and not stream.at_eof():
            body += await stream.readany()
        if len(body) > LARGEST_BODY_BYTES:
            return self._refuse(413, "unreadable", f"the body is over {LARGEST_BODY_BYTES} bytes")
        try:
            callback = read(body)
            hop = self._line.hop_for(callback)
        except Unreadable as fault:
            return self._refuse(400, "unreadable", str(fault))
        reply = await self._line.answer(hop)
        return web.Response(body=self._dialect.write(callback, reply), headers=self._headers)

    def _refuse(self, status: int, trouble: str, cause: str) -> web.Response:
        self._line.count_trouble(trouble)
        body = self._dialect.write(_NOBODY, Reply(f"Refused: {cause}.", ends=True))
        return web.Response(status=status, body=body, headers=self._headers)
