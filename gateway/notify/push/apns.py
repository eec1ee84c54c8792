"""Apple's push service, which speaks only HTTP/2, under a signed provider token."""

import time
from contextlib import suppress

import httpx
import jwt
import msgspec

from config.notify import Apns
from gateway.notify.lanes import MINUTE, Verdict, by_status
from gateway.notify.push import GONE, Push

# Apple refuses a token older than an hour, and a new one more often than every 20 minutes.
_TOKEN_LIFETIME_S = 40 * MINUTE
_PAUSE_AFTER_SERVER_ERROR_S = 15 * MINUTE


class ApnsSender:
    def __init__(self, settings: Apns) -> None:
        self._settings = settings
        self._client = httpx.AsyncClient(
            base_url=str(settings.url),
            http1=False,
            http2=True,
            verify=settings.url.scheme == "https",  # Plain HTTP has no use for the CA bundle.
            timeout=None,  # The courier sets it.
            trust_env=False,
            # Apple treats frequent reconnection as an attack.
            limits=httpx.Limits(keepalive_expiry=30 * MINUTE),
        )
        self._token = ""
        self._renew_at = 0.0

    async def close(self) -> None:
        await self._client.aclose()

    def _provider_token(self) -> str:
        if time.monotonic() >= self._renew_at:
            settings = self._settings
            claims = {"iss": settings.team_id, "iat": int(time.time())}
            key = settings.private_key.get_secret_value()
            self._token = jwt.encode(claims, key, "ES256", {"kid": settings.key_id})
            self._renew_at = time.monotonic() + _TOKEN_LIFETIME_S
        return self._token

    async def send(self, push: Push) -> Verdict:
        token = self._provider_token()
        headers = {
            "authorization": f"bearer {token}",
            "apns-topic": self._settings.bundle_id,
            "apns-push-type": "alert",
            "apns-priority": "10",
            "apns-expiration": str(int(time.time()) + push.lifetime_s),
            "apns-collapse-id": push.tag,
        }
        alert = {"alert": {"title": push.data["title"], "body": push.data["body"]}}
        manner = {"interruption-level": "passive"} if push.quiet else {"sound": "default"}
        body = msgspec.json.encode({"aps": {**alert, **manner}, **push.data})
        try:
            path = f"/3/device/{push.device['token']}"
            reply = await self._client.post(path, content=body, headers=headers)
        except httpx.TransportError:
            return Verdict("retry", "connection failed")
        reason = ""
        with suppress(ValueError):
            reason = reply.json().get("reason", "")
        # BadDeviceToken is not GONE: it is also the answer of the wrong environment.
        if reply.status_code == 410:
            return GONE
        if reason == "ExpiredProviderToken" and token == self._token:
            self._renew_at = 0
        verdict = by_status(reply.status_code, reply.headers, reason)
        if reason.endswith("ProviderToken"):
            return Verdict("retry", verdict.detail)
        if reply.is_server_error:
            return Verdict("retry", verdict.detail, _PAUSE_AFTER_SERVER_ERROR_S)
        return verdict
