"""Firebase Cloud Messaging's HTTP v1 API, under a service account's OAuth token."""

import asyncio
import time
from contextlib import suppress

import aiohttp
import jwt
import msgspec
from msgspec import Struct

from config.notify import Fcm
from gateway.notify.lanes import MINUTE, Verdict, by_status
from gateway.notify.push import GONE, Push

_SCOPE = "https://www.googleapis.com/auth/firebase.messaging"
_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"


class _Detail(Struct, rename="camel"):
    error_code: str = ""


class _Error(Struct):
    details: list[_Detail] = []


def _error_code(body: bytes) -> str:
    with suppress(msgspec.DecodeError, KeyError):
        error = msgspec.json.decode(body, type=dict[str, _Error])["error"]
        return "".join(detail.error_code for detail in error.details)
    return ""


class FcmSender:
    def __init__(self, settings: Fcm, http: aiohttp.ClientSession) -> None:
        self._settings = settings
        self._http = http
        base = str(settings.url).rstrip("/")
        self._url = f"{base}/v1/projects/{settings.project_id}/messages:send"
        self._token = ""
        self._renew_at = 0.0
        self._renewing = asyncio.Lock()

    async def send(self, push: Push) -> Verdict:
        async with self._renewing:
            if time.monotonic() >= self._renew_at and (refusal := await self._renew()):
                return refusal
        message = {
            "token": push.device["token"],
            "notification": {"title": push.data["title"], "body": push.data["body"]},
            "data": push.data,
            "android": {
                "ttl": f"{push.lifetime_s}s",
                "priority": "normal" if push.quiet else "high",
                "notification": {"tag": push.tag, "default_sound": not push.quiet},
            },
            "apns": {
                "headers": {
                    "apns-collapse-id": push.tag,
                    "apns-expiration": str(int(time.time()) + push.lifetime_s),
                }
            },
        }
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        body = msgspec.json.encode({"message": message})
        async with self._http.post(self._url, data=body, headers=headers) as reply:
            answer = await reply.read()
        code = "" if reply.ok else _error_code(answer)
        # A bare 404 may be a wrong project id, which must not cost everyone their device.
        if code == "UNREGISTERED":
            return GONE
        if reply.status == 401 and not code:
            self._renew_at = 0
        verdict = by_status(reply.status, reply.headers, code)
        if reply.status == 429:
            return Verdict("retry", verdict.detail, verdict.wait_s or MINUTE)
        return verdict

    async def _renew(self) -> Verdict | None:
        settings, now = self._settings, int(time.time())
        url = str(settings.token_uri)
        claims = {"iss": settings.client_email, "scope": _SCOPE, "aud": url, "iat": now}
        key = settings.private_key.get_secret_value()
        # Loading an RSA key takes tens of milliseconds, too long to stop the loop for.
        assertion = await asyncio.to_thread(jwt.encode, claims | {"exp": now + 3_600}, key, "RS256")
        async with self._http.post(
            url, data={"grant_type": _GRANT, "assertion": assertion}
        ) as reply:
            if not reply.ok:
                return Verdict("retry", f"no OAuth token: HTTP {reply.status}")
            granted = await reply.json()
        self._token = granted["access_token"]
        self._renew_at = time.monotonic() + granted["expires_in"] - 5 * MINUTE
        return None
