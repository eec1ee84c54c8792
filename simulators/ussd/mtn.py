"""MTN's outbound USSD API. How the real one reports an unreachable phone is not documented."""

from aiohttp import web

from simulators.ussd.network import Network, Prompt

_FIELDS = ("sessionId", "messageType", "msisdn", "serviceCode", "ussdString")


def _error(status: int, code: str, message: str) -> web.Response:
    return web.json_response({"statusCode": code, "statusMessage": message}, status=status)


class MtnOutbound:
    def __init__(self, network: Network, api_key: str, callback_url: str) -> None:
        self._network = network
        self._api_key = api_key
        self._callback_url = callback_url

    async def push(self, request: web.Request) -> web.Response:
        if request.headers.get("x-api-key") != self._api_key:
            return _error(401, "4000", "Unauthorised")
        body = await request.json()
        if not all(isinstance(body.get(name), str) for name in _FIELDS):
            return _error(400, "5000", f"These are required strings: {', '.join(_FIELDS)}")
        session, kind, msisdn, code, text = (body[name] for name in _FIELDS)
        if kind != "0" or not msisdn.isdigit():
            return _error(400, "5000", "A push has messageType 0 and a number with no plus")
        if not self._network.show(msisdn, Prompt("mtn", self._callback_url, session, code, text)):
            return _error(503, "3001", "Subscriber not reachable")
        data = {"outboundResponse": "0000", "sessionId": session, "msisdn": msisdn}
        reply = {"statusCode": "0000", "statusMessage": "", "transactionId": session, "data": data}
        return web.json_response(reply | {"_link": {}}, status=201)
