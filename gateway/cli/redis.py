"""The Redis client, direct or through Sentinel."""

from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import Redis, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from config.settings import Settings


def connect_redis(settings: Settings) -> Redis:
    url = settings.redis_url.get_secret_value()
    # A hop has seconds, so one retry, on a fresh connection, is all there is time for.
    options: dict[str, Any] = {
        "socket_connect_timeout": 1,
        "socket_timeout": 2,
        "retry": Retry(NoBackoff(), 1),
    }
    if not settings.redis_sentinels:
        client: Redis = Redis.from_url(url, **options)
        return client
    parsed = parse_url(url).items()
    login: dict[str, Any] = {k: v for k, v in parsed if k in ("username", "password", "db")}
    addresses = [urlsplit(f"//{address}") for address in settings.redis_sentinels]
    sentinel = Sentinel([(a.hostname or "", a.port or 26379) for a in addresses], **options)
    master: Redis = sentinel.master_for(urlsplit(url).hostname or "", **login)
    return master
