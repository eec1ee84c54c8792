"""Google's OAuth token endpoint, and Firebase Cloud Messaging's HTTP v1 API."""

import json
import re
import secrets
from functools import cache

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa

from simulators.messaging.apps import LARGEST_PAYLOAD, Apps
from simulators.messaging.faults import Faults
from simulators.messaging.keys import pem_of
from simulators.world import World

_ACCOUNT = "gateway@dialpay.example"
_FOUR_WEEKS_S = 2_419_200


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65_537, 2_048)


def _error(status: int, code: str) -> web.Response:
    detail = {"@type": "type.googleapis.com/google.firebase.fcm.v1.FcmError", "errorCode": code}
    return web.json_response({"error": {"code": status, "details": [detail]}}, status=status)


class Fcm:
    def __init__(self, world: World, apps: Apps) -> None:
        self.faults = Faults()
        self.access_tokens: set[str] = set()
        self._apps = apps
        world.app.router.add_post("/fcm/token", self._grant)
        world.app.router.add_post("/fcm/v1/projects/dialpay/messages:send", self._send)
        self.settings = {
            "url": f"{world.url}/fcm",
            "token_uri": f"{world.url}/fcm/token",
            "project_id": "dialpay",
            "client_email": _ACCOUNT,
            "private_key": pem_of(_key()),
        }

    async def _grant(self, request: web.Request) -> web.Response:
        form = await request.post()
        try:
            claims = jwt.decode(
                str(form.get("assertion")),
                _key().public_key(),
                ["RS256"],
                {"require": ["iat", "exp", "scope"]},
                audience=self.settings["token_uri"],
                issuer=_ACCOUNT,
            )
        except jwt.InvalidTokenError:
            return web.json_response({"error": "invalid_grant"}, status=400)
        if (
            form.get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer"
            or not claims["scope"].endswith("/auth/firebase.messaging")
            or claims["exp"] - claims["iat"] > 3_600
        ):
            return web.json_response({"error": "invalid_request"}, status=400)
        self.access_tokens.add(token := secrets.token_urlsafe())
        return web.json_response({"access_token": token, "expires_in": 3_599})

    async def _send(self, request: web.Request) -> web.Response:
        message = (await request.json())["message"]
        if (fault := await self.faults.strike()) is not None:
            return fault
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self.access_tokens:
            return web.json_response({"error": {"status": "UNAUTHENTICATED"}}, status=401)
        data, android = message["data"], message["android"]
        payload = json.dumps([data, message["notification"]], ensure_ascii=False).encode()
        ttl = re.fullmatch(r"([0-9]+)s", android["ttl"])
        if (
            not ttl
            or int(ttl[1]) > _FOUR_WEEKS_S
            or len(payload) > LARGEST_PAYLOAD
            or not all(isinstance(value, str) for value in data.values())
        ):
            return _error(400, "INVALID_ARGUMENT")
        if not (phone := self._apps.phone_of(message["token"])):
            return _error(404, "UNREGISTERED")
        replaces = android["notification"]["tag"]
        self._apps.show(phone, "fcm", data, lifetime_s=int(ttl[1]), replaces=replaces)
        return web.json_response({"name": f"projects/dialpay/messages/{secrets.token_hex(8)}"})
