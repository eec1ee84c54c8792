"""Health checks and metrics."""

import asyncio
import hmac
from collections.abc import Awaitable
from math import nan

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, Gauge, generate_latest
from redis.asyncio import Redis
from redis.exceptions import RedisError

from payments.core import Core
from payments.errors import Refusal

_PROBE_TIMEOUT_S = 2
_UP = Gauge("dialpay_dependency_up", "1 if it answered this process", ["dependency"])
# Read at each scrape and not by a job, so that it also shows that no worker is running.
_OUTBOX_LAG = Gauge("dialpay_outbox_lag_seconds", "How long the oldest notice has been due")


async def _answers(probe: Awaitable[object]) -> bool:
    try:
        async with asyncio.timeout(_PROBE_TIMEOUT_S):
            await probe
    except (Refusal, RedisError, OSError):
        return False
    return True


class Health:
    def __init__(self, core: Core, redis: Redis) -> None:
        self._core = core
        self._redis = redis

    def mount(self, app: web.Application, *, with_metrics: bool) -> None:
        app.router.add_get("/healthz", self._alive)
        app.router.add_get("/readyz", self._ready)
        app.router.add_get("/metrics", self._metrics if with_metrics else self._elsewhere)

    async def _read_outbox_lag(self) -> None:
        _OUTBOX_LAG.set(
            await self._core.db.value(
                "SELECT greatest(extract(epoch FROM now() - min(due_at)), 0)::float8 FROM outbox"
            )
        )

    async def _dependencies(self) -> dict[str, bool]:
        database, dialogues = await asyncio.gather(
            _answers(self._read_outbox_lag()), _answers(self._redis.ping())
        )
        if not database:
            _OUTBOX_LAG.set(nan)
        return {"postgresql": database, "redis": dialogues}

    async def _alive(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def _ready(self, request: web.Request) -> web.Response:
        answering = await self._dependencies()
        return web.json_response(answering, status=200 if all(answering.values()) else 503)

    async def _metrics(self, request: web.Request) -> web.Response:
        settings = self._core.settings.http
        given = request.headers.get("Authorization", "").encode(errors="replace")
        token = settings.metrics_token
        if not settings.public_metrics and not (
            token and hmac.compare_digest(given, f"Bearer {token.get_secret_value()}".encode())
        ):
            raise web.HTTPUnauthorized(text="Metrics need the bearer token in http.metrics_token.")
        for dependency, answers in (await self._dependencies()).items():
            _UP.labels(dependency).set(answers)
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _elsewhere(self, request: web.Request) -> web.Response:
        raise web.HTTPNotFound(text="Each process has its own metrics, on its --metrics-port.")
