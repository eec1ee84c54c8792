"""Redis, and each provider."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta

from redis.asyncio import Redis
from redis.exceptions import RedisError

from gateway.cli.doctor.findings import Finding, fault, sound
from payments.core import Core
from payments.errors import Refusal
from payments.providers.base import Order, Provider, State
from sessions.store import Store, StoreDown


async def examine(core: Core, redis: Redis) -> AsyncIterator[Finding]:
    yield await _redis(redis)
    for finding in await asyncio.gather(*(_provider(core, each) for each in core.providers)):
        yield finding


async def _redis(redis: Redis) -> Finding:
    try:
        await redis.ping()
        await Store(redis, lifetime_s=1).write(f"doctor:{uuid.uuid4()}", b"1")
    except RedisError as error:
        fix = "Start it, or correct redis_url and redis_sentinels."
        return fault(f"Redis cannot be used: {error}", fix)
    except StoreDown as error:
        fix = "Use the master, with free memory and a user that may run scripts."
        return fault(f"Redis answers, but cannot keep a dialogue ({error}).", fix)
    return sound("Redis keeps dialogues.")


async def _provider(core: Core, provider: Provider) -> Finding:
    fix = f"Check base_url and the credentials in [providers.{provider.name}], and the firewall."
    now = datetime.now(UTC)
    if provider.capabilities.statement:
        try:
            async for _ in provider.statement(now - timedelta(seconds=1), now):
                pass
        except Refusal as refusal:
            return fault(refusal.detail, fix)
    else:
        report = await provider.look_up(_never_sent(core, provider, now))
        if report.state is State.ERROR:
            return fault(f"{provider.name}: {report.detail}", fix)
    return sound(f"{provider.name} answers, and accepts the credentials for payments in.")


def _never_sent(core: Core, provider: Provider, now: datetime) -> Order:
    key = str(uuid.uuid4())
    return Order(
        operation="collect",
        key=key,
        provider_ref=key,
        reference="DOCTOR",
        amount=0,
        currency=min(core.settings.providers.root[provider.name].currencies),
        msisdn="",
        description="",
        callback_url="",
        created_at=now,
    )
