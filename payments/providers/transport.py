"""HTTP to a provider, knowing of each failure whether the request can have arrived."""

import asyncio
from collections.abc import Awaitable, Callable
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, TypeVar

import aiohttp
import msgspec

from config.providers import ProviderAccount
from payments.errors import Invalid
from payments.money import to_minor
from payments.providers.reports import CallFailed

Shape = TypeVar("Shape")
# An id or a receipt, as it may be stored.
Handle = Annotated[str, msgspec.Meta(pattern=r"^[!-~]{1,128}\Z")]

# Failures to resolve, connect or shake hands: not one byte of the request has left.
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_LARGEST_REPLY_BYTES = 8 * 1024 * 1024
_LONGEST_CONNECT_S = 5.0
# Shorter than servers' idle limits: a send on a connection that they have closed is ambiguous.
_IDLE_CONNECTION_S = 3.0
_LARGEST_SUM = Decimal(10**12)


class Reply(msgspec.Struct, frozen=True):
    status: int
    body: bytes

    def read(self, shape: type[Shape]) -> Shape:
        try:
            return msgspec.json.decode(self.body, type=shape, strict=False)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise CallFailed(f"HTTP {self.status} with an unreadable body ({error})") from None

    def read_or(self, fallback: Shape) -> Shape:
        """For error bodies, which proxies replace with pages of their own."""
        try:
            return self.read(type(fallback))
        except CallFailed:
            return fallback


class Transport:
    def __init__(self, account: ProviderAccount) -> None:
        self._base_url = account.base_url
        self.timeout = aiohttp.ClientTimeout(
            total=account.timeout_s, connect=min(_LONGEST_CONNECT_S, account.timeout_s / 2)
        )

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            # Callers bound their own calls, and a PIN check must not queue behind slow sends.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_CONNECTION_S),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=self.timeout,
        )

    async def call(self, method: str, path: str, **options: Any) -> Reply:
        """Sends once. Raises `CallFailed` unless a whole reply comes back."""
        url = self._base_url + path
        try:
            async with self.session.request(method, url, allow_redirects=False, **options) as reply:
                body = bytearray()
                async for chunk in reply.content.iter_any():
                    body += chunk
                    if len(body) > _LARGEST_REPLY_BYTES:
                        raise CallFailed(f"The reply is over {_LARGEST_REPLY_BYTES} bytes")
                return Reply(reply.status, bytes(body))
        except (aiohttp.ClientError, OSError) as error:
            raise network_failure(error) from None

    async def close(self) -> None:
        await self.session.close()


def network_failure(error: BaseException) -> CallFailed:
    if isinstance(error, NEVER_SENT):
        return CallFailed(f"Cannot connect: {error}", sent=False)
    # Only the type: aiohttp's own text can quote the request's headers.
    return CallFailed(f"No reply ({type(error).__name__})")


class BearerToken:
    """Keeps a token until the provider refuses it. `fetch` is told which one was refused."""

    def __init__(self, fetch: Callable[[str | None], Awaitable[str]]) -> None:
        self._fetch = fetch
        self._token: str | None = None
        self._renewal: asyncio.Future[str] | None = None

    async def authorise(
        self, call: Callable[[str], Awaitable[Reply]], is_refusal: Callable[[Reply], bool]
    ) -> Reply:
        """A call refused for its token did nothing, so it is made once more with a new one."""
        token = self._token or await self._replace(None)
        reply = await call(token)
        if is_refusal(reply):
            reply = await call(await self._replace(token))
            if is_refusal(reply):
                raise CallFailed("A fresh access token was refused", sent=False)
        return reply

    async def _replace(self, refused: str | None) -> str:
        if self._token is not None and self._token != refused:
            return self._token
        # Callers share one renewal and its failure, so a dead provider costs each one timeout.
        if self._renewal is None or self._renewal.done():
            self._renewal = asyncio.ensure_future(self._fetch(refused))
        try:
            self._token = await asyncio.shield(self._renewal)
        except CallFailed as failure:
            failure.sent = False  # The call that needed the token has not been made.
            raise
        return self._token


def minor_units(major: object, currency: str) -> int:
    """A sum that a provider gave in major units, as a number or as text."""
    try:
        exact = Decimal(str(major))
        if 0 <= exact < _LARGEST_SUM:
            return to_minor(exact, currency)
    except (ArithmeticError, Invalid):
        pass
    raise CallFailed(f"The provider's amount is no sum in {currency}")


def stored_handle(value: object) -> str | None:
    """An optional id that a provider gave as a number or as text."""
    try:
        return None if value is None else str(msgspec.convert(str(value), Handle))
    except msgspec.ValidationError:
        return None
