"""The URLs that an aggregator posts hops to."""

from hmac import compare_digest

from aiohttp import web

from config.ussd import Aggregator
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
        self._secret = aggregator.secret.get_secret_value().encode()
        previous = aggregator.previous_secret or aggregator.secret
        self._previous_secret = previous.get_secret_value().encode()
        self._allowed_addresses = aggregator.allowed_addresses
        self._trusted_proxies = trusted_proxies
        self._headers = {"Content-Type": f"{self._dialect.content_type}; charset=utf-8"}

    def mount(self, router: web.UrlDispatcher) -> None:
        # The secret is a variable, so that a route's name is safe in logs and metrics.
        path = f"/ussd/{self._line.name}/{{secret}}"
        router.add_post(path, self.receive)
        if self._dialect.read_event is not None:
            router.add_post(path + "/{event:events}", self.receive)

    async def receive(self, request: web.Request) -> web.Response:
        parts = request.match_info
        given = parts["secret"].encode(errors="replace")
        if not (
            compare_digest(given, self._secret) or compare_digest(given, self._previous_secret)
        ):
            return self._refuse(403, "forbidden", "the secret in the URL is wrong")
        allowed = self._allowed_addresses
        if allowed and not within(client_address(request, self._trusted_proxies), allowed):
            return self._refuse(403, "forbidden", "this address is not in allowed_addresses")
        body, stream = b"", request.content
        while not stream.at_eof():
            body += await stream.readany()
            if len(body) > LARGEST_BODY_BYTES:
                return self._refuse(
                    413, "unreadable", f"the body is over {LARGEST_BODY_BYTES} bytes"
                )
        dialect = self._dialect
        read = dialect.read_event if "event" in parts and dialect.read_event else dialect.read
        try:
            callback = read(body)
            hop = self._line.hop_for(callback)
        except Unreadable as fault:
            return self._refuse(400, "unreadable", str(fault))
        reply = await self._line.answer(hop)
        return web.Response(body=dialect.write(callback, reply), headers=self._headers)

    def _refuse(self, status: int, trouble: str, cause: str) -> web.Response:
        self._line.count_trouble(trouble)
        body = self._dialect.write(_NOBODY, Reply(f"Refused: {cause}.", ends=True))
        return web.Response(status=status, body=body, headers=self._headers)
