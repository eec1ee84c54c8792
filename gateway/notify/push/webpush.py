"""Web Push: encrypted for the browser (RFC 8291), and signed with our VAPID key (RFC 8292)."""

import time
from base64 import urlsafe_b64encode
from functools import lru_cache
from hashlib import sha256

import http_ece
import jwt
import msgspec
from cryptography.hazmat.primitives.asymmetric import ec
from yarl import URL

from config.notify import WebPush
from gateway.notify.guarded import GuardedClient
from gateway.notify.lanes import HOUR, Verdict, by_status
from gateway.notify.push import GONE, Push
from payments.devices import key_bytes, vapid_public_key


class WebPushSender:
    def __init__(self, settings: WebPush, client: GuardedClient) -> None:
        self._settings = settings
        self._client = client
        self._authorization = lru_cache(maxsize=256)(self._sign)

    def _sign(self, origin: str, hour: int) -> str:
        claims = {"aud": origin, "exp": (hour + 12) * HOUR, "sub": self._settings.contact}
        token = jwt.encode(claims, self._settings.private_key.get_secret_value(), "ES256")
        return f"vapid t={token}, k={vapid_public_key(self._settings)}"

    async def send(self, push: Push) -> Verdict:
        endpoint = push.device["token"]
        body = http_ece.encrypt(
            msgspec.json.encode(push.data),
            private_key=ec.generate_private_key(ec.SECP256R1()),
            dh=key_bytes(push.device["p256dh"]),
            auth_secret=key_bytes(push.device["auth"]),
        )
        origin = str(URL(endpoint).origin())
        headers = {
            "Authorization": self._authorization(origin, int(time.time()) // HOUR),
            "Content-Encoding": "aes128gcm",
            "Content-Type": "application/octet-stream",
            "TTL": str(push.lifetime_s),
            "Topic": urlsafe_b64encode(sha256(push.tag.encode()).digest()[:24]).decode(),
            "Urgency": "normal" if push.quiet else "high",
        }
        status, answer = await self._client.post(endpoint, body, headers)
        return GONE if status in (404, 410) else by_status(status, answer)
