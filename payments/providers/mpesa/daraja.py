"""Calls to Daraja: the token that all processes share, and what its refusals mean."""

import hashlib
from collections.abc import Mapping
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec
from aiohttp import encode_basic_auth
from redis.asyncio import Redis
from redis.exceptions import RedisError

from config.providers import DarajaApp, ProviderAccount
from payments.errors import Invalid
from payments.phones import parse_msisdn
from payments.providers.reports import CallFailed, CallRefused, UnlistedAnswer
from payments.providers.transport import BearerToken, Handle, Reply, Transport

NAIROBI = ZoneInfo("Africa/Nairobi")
CURRENCY = "KES"
CENTS = 100

_BAD_TOKEN = frozenset({"404.001.03", "400.003.01", "401.001"})
_THROTTLED = frozenset({"500.003.02", "500.003.03"})
_MALFORMED = frozenset(
    {"400.002.02", "400.002.05", "400.003.02", "404.001.01", "404.001.04", "404.003.01", "405.001"}
)
_LOCK_MARGIN_S = 5


class Fault(msgspec.Struct, frozen=True):
    code: str = msgspec.field(default="", name="errorCode")
    message: str = msgspec.field(default="", name="errorMessage")

    def says(self, code: str, *phrases: str) -> bool:
        """Some codes have many meanings, told apart only by their text."""
        return self.code == code and any(phrase in self.message.lower() for phrase in phrases)


class _Grant(msgspec.Struct):
    access_token: Handle
    expires_in: Annotated[int, msgspec.Meta(gt=0)]


class Daraja:
    def __init__(self, account: ProviderAccount, app: DarajaApp, redis: Redis) -> None:
        self.shortcode = app.shortcode
        self._app = app
        self._timeout_s = account.timeout_s
        self._redis = redis
        self._transport = Transport(account)
        self._token = BearerToken(self._shared_token)
        identity = f"{account.base_url} {app.consumer_key.get_secret_value()}"
        self._token_key = f"mpesa:token:{hashlib.sha256(identity.encode()).hexdigest()[:32]}"

    async def post(self, path: str, body: Mapping[str, object]) -> Reply:
        return await self._token.authorise(
            lambda token: self._transport.call(
                "POST", path, json=body, headers={"Authorization": f"Bearer {token}"}
            ),
            lambda reply: reply.status != 200 and reply.read_or(Fault()).code in _BAD_TOKEN,
        )

    async def close(self) -> None:
        await self._transport.close()

    async def _shared_token(self, refused: str | None) -> str:
        # Fetching a token cancels the one before it, so only one process may do so at a time.
        hold_s = self._timeout_s + _LOCK_MARGIN_S
        lock = self._redis.lock(f"{self._token_key}:lock", timeout=hold_s, blocking_timeout=hold_s)
        try:
            async with lock:
                stored = await self._redis.get(self._token_key)
                if stored and (token := msgspec.json.decode(stored, type=str)) != refused:
                    return token
                grant = await self._fetch_token()
                encoded = msgspec.json.encode(grant.access_token)
                await self._redis.set(self._token_key, encoded, ex=grant.expires_in)
                return grant.access_token
        except RedisError as error:
            raise CallFailed(f"Cannot share the token through Redis: {error}") from None

    async def _fetch_token(self) -> _Grant:
        credentials = encode_basic_auth(
            self._app.consumer_key.get_secret_value(),
            self._app.consumer_secret.get_secret_value(),
        )
        reply = await self._transport.call(
            "GET",
            "/oauth/v1/generate?grant_type=client_credentials",
            headers={"Authorization": credentials},
        )
        if reply.status != 200:
            raise CallFailed(
                f"No token (HTTP {reply.status}); check consumer_key and consumer_secret"
            )
        return reply.read(_Grant)


def failure_of(reply: Reply) -> CallFailed:
    """The meaning of any answer but an acceptance."""
    fault = reply.read_or(Fault())
    detail = f"HTTP {reply.status} {fault.code} {fault.message}".strip()
    if fault.code in _THROTTLED:
        return CallFailed(detail, sent=False)
    if fault.code in _MALFORMED or fault.says("500.001.1001", "wrong credentials", "merchant does"):
        return CallRefused(detail)
    if fault.says("500.001.1001", "lock subscriber"):
        return CallRefused(detail, "phone_busy")
    if reply.status in (502, 503, 504) or fault.code == "500.003.1001":
        return CallFailed(detail)
    return UnlistedAnswer(detail)


def payer_number(value: object) -> str | None:
    """None for a number that Safaricom has masked or hashed."""
    try:
        return parse_msisdn(str(value), "KE")
    except Invalid:
        return None
