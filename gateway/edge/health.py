"""Health checks and metrics."""

import asyncio
import hmac
from collections.abc import Awaitable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from redis.asyncio import Redis
from redis.exceptions import RedisError

from payments.core import Core
from payments.errors import Refusal

_PROBE_TIMEOUT_S = 2


async def _answers(probe: Awaitable[object]) -> bool:
    try:
        async with asyncio.timeout(_PROBE_TIMEOUT_S):
            await probe
    except (Refusal, RedisError, OSError):
        return False
    return True


def mount(app: web.Application, core: Core, redis: Redis) -> None:
    settings = core.settings.http

    async def alive(request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def ready(request: web.Request) -> web.Response:
        database, dialogues = await asyncio.gather(
            _answers(core.db.value("SELECT 1")), _answers(redis.ping())
        )
        status = 200 if database and dialogues else 503
        return web.json_response({"postgresql": database, "redis": dialogues}, status=status)

    async def metrics(request: web.Request) -> web.Response:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        token = settings.metrics_token
        if not settings.public_metrics and not (
            token and hmac.compare_digest(given, f"Bearer {token.get_secret_value()}".encode())
        ):
            raise web.HTTPUnauthorized(text="Metrics need the bearer token in http.metrics_token.")
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app.router.add_get("/healthz", alive)
    app.router.add_get("/readyz", ready)
    app.router.add_get("/metrics", metrics)
