"""The Redis client, direct or through Sentinel."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import Redis, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from config.settings import Settings

# A hop has seconds, so one retry, on a fresh connection, is all there is time for.
_SERVER: dict[str, Any] = {
    "socket_connect_timeout": 1,
    "socket_timeout": 2,
    "retry": Retry(NoBackoff(), 1),
}
# The next sentinel is the retry.
_SENTINEL: dict[str, Any] = {
    "socket_connect_timeout": 0.5,
    "socket_timeout": 0.5,
    "retry": Retry(NoBackoff(), 0),
}


@asynccontextmanager
async def connect_redis(settings: Settings) -> AsyncIterator[Redis]:
    url = settings.redis_url.get_secret_value()
    async with AsyncExitStack() as cleanup:
        if not settings.redis_sentinels:
            yield await cleanup.enter_async_context(Redis.from_url(url, **_SERVER))
            return
        sentinel = Sentinel([], **_SERVER)
        # From URLs, so that each may have a password and TLS of its own.
        sentinel.sentinels = [
            await cleanup.enter_async_context(Redis.from_url(one.get_secret_value(), **_SENTINEL))
            for one in settings.redis_sentinels
        ]
        parts = urlsplit(url)
        # Not `hostname`, which is in lower case.
        master = parts.netloc.rpartition("@")[2].partition(":")[0]
        options: dict[str, Any] = {
            name: value
            for name, value in parse_url(url).items()
            if name not in ("host", "port", "connection_class")
        }
        yield await cleanup.enter_async_context(
            sentinel.master_for(master, ssl=parts.scheme == "rediss", **options)
        )
