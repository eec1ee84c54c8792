"""A browser's push service, and the browser's decryption of what it passes on."""

import json
import re
import secrets
import time

import http_ece
import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ec

from simulators.messaging.apps import LARGEST_PAYLOAD, Apps, browser_keys, point_of
from simulators.messaging.faults import Faults
from simulators.messaging.keys import pem_of
from simulators.world import World

_VAPID = re.compile(r"vapid t=([^,\s]+), ?k=(\S+)")
_TOPIC = re.compile(r"[A-Za-z0-9_-]{0,32}")


class WebPush:
    def __init__(self, world: World, apps: Apps) -> None:
        self.faults = Faults()
        self._apps = apps
        self._origin = world.url
        # A real browser's subscription is tied to this key, so it is kept across restarts.
        seed = world.state_dir / "vapid.seed"
        if not seed.exists():
            seed.write_text(secrets.token_hex(30))
        self._key = ec.derive_private_key(int(seed.read_text(), 16), ec.SECP256R1())
        world.app.router.add_post("/webpush/{token}", self._send)
        self.settings = {"private_key": pem_of(self._key), "contact": "mailto:push@dialpay.example"}

    def _is_signed(self, authorization: str) -> bool:
        vapid = _VAPID.fullmatch(authorization)
        if not vapid or vapid[2] != point_of(self._key):
            return False
        try:
            claims = jwt.decode(
                vapid[1],
                self._key.public_key(),
                ["ES256"],
                {"require": ["exp", "sub"]},
                audience=self._origin,
            )
        except jwt.InvalidTokenError:
            return False
        return bool(claims["exp"] <= time.time() + 86_400)

    async def _send(self, request: web.Request) -> web.Response:
        body, headers, token = await request.read(), request.headers, request.match_info["token"]
        if (fault := await self.faults.strike()) is not None:
            return fault
        if not self._is_signed(headers.get("Authorization", "")):
            raise web.HTTPForbidden
        if len(body) > LARGEST_PAYLOAD:
            raise web.HTTPRequestEntityTooLarge(LARGEST_PAYLOAD, len(body))
        if not (phone := self._apps.phone_of(token)):
            raise web.HTTPGone
        ttl, topic = headers.get("TTL", ""), headers.get("Topic", "")
        if not (
            ttl.isdecimal()
            and _TOPIC.fullmatch(topic)
            and headers.get("Content-Encoding") == "aes128gcm"
        ):
            raise web.HTTPBadRequest
        key, auth = browser_keys(token)
        try:
            data = json.loads(http_ece.decrypt(body, private_key=key, auth_secret=auth))
        except http_ece.ECEException:
            raise web.HTTPBadRequest from None
        self._apps.show(phone, "webpush", data, lifetime_s=int(ttl), replaces=topic)
        return web.Response(status=201)
