"""Africa's Talking's and Twilio's SMS APIs."""

import re
import secrets

from aiohttp import encode_basic_auth, web

from simulators.messaging.faults import Faults
from simulators.world import World

_E164 = re.compile(r"\+[1-9][0-9]{6,14}")
_USERNAME, _API_KEY = "sandbox", "simulated-api-key"
_ACCOUNT_SID, _AUTH_TOKEN = "AC" + "0" * 32, "simulated-auth-token"


class AfricasTalking:
    def __init__(self, world: World) -> None:
        self.faults = Faults()
        # Numbers that get this statusCode in place of their message.
        self.refusals: dict[str, int] = {}
        self._inbox = world.inbox
        world.app.router.add_post("/africastalking/version1/messaging", self._send)
        url = f"{world.url}/africastalking"
        self.settings = {"url": url, "username": _USERNAME, "api_key": _API_KEY}

    async def _send(self, request: web.Request) -> web.Response:
        form = await request.post()
        if (fault := await self.faults.strike()) is not None:
            return fault
        if (request.headers.get("apiKey"), form.get("username")) != (_API_KEY, _USERNAME):
            return web.Response(status=401, text="The supplied authentication is invalid")
        if not (form.get("to") and form.get("message")):
            return web.Response(status=400, text="Request is missing a required form field")
        recipients = []
        for number in str(form["to"]).split(","):
            code = self.refusals.get(number, 101 if _E164.fullmatch(number) else 403)
            if code == 101:
                self._inbox.deliver(number, "sms", str(form["message"]), service="africastalking")
            recipients.append(
                {"statusCode": code, "number": number, "messageId": f"ATXid_{secrets.token_hex(8)}"}
            )
        return web.json_response({"SMSMessageData": {"Recipients": recipients}}, status=201)


class Twilio:
    def __init__(self, world: World) -> None:
        self.faults = Faults()
        self._inbox = world.inbox
        path = f"/twilio/2010-04-01/Accounts/{_ACCOUNT_SID}/Messages.json"
        world.app.router.add_post(path, self._send)
        self.settings = {
            "url": f"{world.url}/twilio",
            "account_sid": _ACCOUNT_SID,
            "auth_token": _AUTH_TOKEN,
            "sender": "+12025550100",
            "countries": ["US", "CA"],
        }

    async def _send(self, request: web.Request) -> web.Response:
        form = await request.post()
        if (fault := await self.faults.strike()) is not None:
            return fault
        if request.headers.get("Authorization") != encode_basic_auth(_ACCOUNT_SID, _AUTH_TOKEN):
            return web.json_response({"code": 20003}, status=401)
        number, text = str(form.get("To")), str(form.get("Body", ""))
        if not (
            _E164.fullmatch(number)
            and 0 < len(text) <= 1_600
            and (form.get("From") or form.get("MessagingServiceSid"))
            and 1 <= int(str(form.get("ValidityPeriod", 1))) <= 14_400
        ):
            return web.json_response({"message": "A parameter is missing or invalid"}, status=400)
        self._inbox.deliver(number, "sms", text, service="twilio")
        sid = f"SM{secrets.token_hex(16)}"
        return web.json_response({"sid": sid, "status": "queued"}, status=201)
