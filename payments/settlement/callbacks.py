"""Providers' callbacks. Each is recorded as a hint, which a worker confirms with the provider."""

from collections.abc import Mapping
from datetime import datetime
from uuid import UUID

from msgspec import Struct
from prometheus_client import Counter

from payments.core import Core
from payments.errors import Invalid, NotFound
from payments.providers.base import Report
from payments.settlement import attempts

# Past this many for one attempt, a callback is still answered but costs no row and no call.
_MOST_KEPT = 200
_RECEIVED = Counter("dialpay_provider_callbacks", "Callbacks received", ["provider", "result"])


class Received(Struct, frozen=True):
    attempt_id: str
    at: datetime
    claim: Report | None
    refusal: str | None


async def for_attempt(core: Core, token: str, headers: Mapping[str, str], body: bytes) -> None:
    """One that came to an attempt's own URL."""
    attempt = await attempts.find(core, token, by="callback_token")
    if attempt is None:
        raise NotFound("unknown_callback", "No attempt has this callback address.")
    provider = core.providers.get(attempt.provider)
    try:
        callback = await provider.read_callback(
            headers, body, attempt.order(core.settings.public_url)
        )
    except Invalid as refusal:
        _RECEIVED.labels(provider.name, "refused").inc()
        await _record(core, attempt.id, None, refusal.detail)
        raise
    _RECEIVED.labels(provider.name, "recorded").inc()
    await _record(core, attempt.id, callback.claim)


async def for_provider(core: Core, name: str, headers: Mapping[str, str], body: bytes) -> None:
    """A signed one that came to the provider's shared URL. It may be about none of ours."""
    provider = core.providers.get(name)
    try:
        callback = await provider.read_callback(headers, body, None)
    except Invalid:
        _RECEIVED.labels(name, "refused").inc()
        raise
    try:
        attempt = await attempts.find(core, UUID(callback.key or ""), by="key")
    except ValueError:
        attempt = None
    if attempt is None or attempt.provider != name:
        _RECEIVED.labels(name, "not_ours").inc()
        return
    _RECEIVED.labels(name, "recorded").inc()
    await _record(core, attempt.id, callback.claim)


async def _record(
    core: Core, attempt_id: str, claim: Report | None, refusal: str | None = None
) -> None:
    await core.db.value(
        "SELECT record_callback($1, $2, $3, $4)", attempt_id, claim, refusal, _MOST_KEPT
    )


async def of_attempts(core: Core, attempt_ids: list[str]) -> list[Received]:
    return await core.db.all(
        Received, "SELECT * FROM callbacks WHERE attempt_id = ANY ($1) ORDER BY at", attempt_ids
    )
