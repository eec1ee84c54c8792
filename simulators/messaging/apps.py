"""The app on each simulated phone: its push token, its keys, and what it shows.

A token spells out its phone's number, and its keys follow from it, so it outlives a restart.
"""

import secrets
from base64 import urlsafe_b64encode
from hashlib import sha256
from typing import Any

from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from simulators.inbox import e164
from simulators.world import World

LARGEST_PAYLOAD = 4_096


def base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


def point_of(key: ec.EllipticCurvePrivateKey) -> str:
    return base64url(key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))


def browser_keys(token: str) -> tuple[ec.EllipticCurvePrivateKey, bytes]:
    seed = sha256(token.encode()).digest()
    return ec.derive_private_key(int.from_bytes(seed[:30]), ec.SECP256R1()), seed[16:]


class Apps:
    def __init__(self, world: World) -> None:
        self.uninstalled: set[str] = set()
        self._world = world
        world.app.router.add_post("/phones/{msisdn}/devices", self._install)

    def install(self, msisdn: str, service: str, name: str = "") -> dict[str, str]:
        """The body that registers it with the gateway. One name always gives the same device."""
        token = f"{e164(msisdn)} {name or secrets.token_hex(8)}".ljust(32).encode().hex()
        if service != "webpush":
            return {"service": service, "token": token}
        key, auth = browser_keys(token)
        return {
            "service": service,
            "token": f"{self._world.url}/webpush/{token}",
            "p256dh": point_of(key),
            "auth": base64url(auth),
        }

    def phone_of(self, token: str) -> str | None:
        try:
            msisdn = bytes.fromhex(token).decode().partition(" ")[0]
        except ValueError:
            return None
        return msisdn if msisdn.startswith("+") and token not in self.uninstalled else None

    def show(self, msisdn: str, service: str, data: dict[str, str], **facts: Any) -> None:
        text = f"{data['title']} {data['body']}".strip()
        self._world.inbox.deliver(msisdn, "push", text, service=service, data=data, **facts)

    async def _install(self, request: web.Request) -> web.Response:
        try:
            service = (await request.json())["service"]
        except (ValueError, KeyError, TypeError):
            service = None
        if service not in ("fcm", "apns", "webpush"):
            raise web.HTTPBadRequest(text='Send {"service": "fcm"}, "apns" or "webpush".')
        return web.json_response(self.install(request.match_info["msisdn"], service), status=201)
