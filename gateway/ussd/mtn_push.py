"""MTN's outbound API. The payer's answer comes to the callback URL, under our session id."""

import secrets

from aiohttp import ClientError, ClientSession

from gateway.ussd.dialects.base import Unreadable, json_fields
from gateway.ussd.lines import Line
from gateway.ussd.prompts import PushFailed


class MtnPusher:
    def __init__(self, line: Line, client: ClientSession, url: str, api_key: str) -> None:
        self.line = line
        self._client = client
        self._url = url
        self._headers = {"x-api-key": api_key}

    def new_session_id(self) -> str:
        return str(secrets.randbits(62))

    async def push(self, session_id: str, msisdn: str, text: str) -> None:
        message = {
            "sessionId": session_id,
            "messageType": "0",
            "msisdn": msisdn.removeprefix("+"),
            "serviceCode": self.line.channel.service_code.strip("*#"),
            "ussdString": text,
        }
        # A redirect would take the key to another host.
        call = self._client.post(
            self._url, json=message, headers=self._headers, allow_redirects=False
        )
        try:
            async with call as response:
                code = json_fields(await response.read()).optional("statusCode")
        except (ClientError, Unreadable) as error:
            raise PushFailed(str(error)) from error
        if not response.ok or code != "0000":
            raise PushFailed(f"HTTP {response.status}, statusCode {code:.8}")
