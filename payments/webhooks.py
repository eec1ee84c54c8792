"""Merchants' webhook endpoints, their secrets and their delivery log."""

import secrets
from base64 import b64encode
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from payments.core import Core
from payments.database import Key, Queries
from payments.destinations import check_url
from payments.errors import NotFound
from payments.paging import newest_of

MOST_ENDPOINTS = 5
MOST_REPLAYED = 1_000
SECRET_OVERLAP_S = 86_400
_COLUMNS = """id, url, enabled, created_at, CASE WHEN previous_secret_expires_at > now()
    THEN previous_secret_expires_at END AS previous_secret_expires_at"""


class Endpoint(Struct, frozen=True):
    id: str
    url: str
    enabled: bool
    created_at: datetime
    # Until then, deliveries are signed with the previous secret too.
    previous_secret_expires_at: datetime | None


class EndpointWithSecret(Endpoint, frozen=True):
    secret: str


class Try(Struct, frozen=True):
    id: str
    event_id: str
    event_type: str | None
    # Counts from 1, and again after a replay.
    number: int
    outcome: Literal["delivered", "retrying", "failed"]
    detail: str
    duration_ms: int
    created_at: datetime
    next_try_at: datetime | None


class Replay(Struct, frozen=True):
    queued: int
    # The first event that was not queued.
    next_event_id: str | None


def _not_found() -> NotFound:
    return NotFound("webhook_endpoint_not_found", "There is no such endpoint.")


def _seal(core: Core, secret: str) -> str:
    return core.keys.seal(secret).decode()


def unseal(core: Core, sealed: str) -> str:
    return core.keys.unseal(sealed.encode())


def _new_secret(core: Core) -> str:
    return _seal(core, f"whsec_{b64encode(secrets.token_bytes(32)).decode()}")


async def _with_secret(core: Core, endpoint_id: str) -> EndpointWithSecret:
    """Read apart from the keyed call, whose kept answer must not hold the secret."""
    found = await core.db.first(
        EndpointWithSecret,
        f"SELECT {_COLUMNS}, secret FROM webhook_endpoints WHERE id = $1",
        endpoint_id,
    )
    if found is None:
        raise _not_found()
    return msgspec.structs.replace(found, secret=unseal(core, found.secret))


async def add(
    core: Core, merchant_id: str, url: str, actor: str, key: Key | None = None
) -> EndpointWithSecret:
    url = check_url(url, core.settings.notify.allowed_networks)
    endpoint_id = await core.db.once(
        str,
        key,
        "add_webhook_endpoint($1, $2, $3, $4, $5)",
        *(merchant_id, url, _new_secret(core), MOST_ENDPOINTS, actor),
    )
    return await _with_secret(core, endpoint_id)


async def rotate_secret(
    core: Core,
    merchant_id: str,
    endpoint_id: str,
    actor: str,
    overlap_s: int = SECRET_OVERLAP_S,
    key: Key | None = None,
) -> EndpointWithSecret:
    await core.db.once(
        str,
        key,
        "rotate_webhook_secret($1, $2, $3, $4, $5)",
        *(merchant_id, endpoint_id, _new_secret(core), overlap_s, actor),
    )
    return await _with_secret(core, endpoint_id)


async def of_merchant(core: Core, merchant_id: str) -> list[Endpoint]:
    return await core.db.all(
        Endpoint,
        f"SELECT {_COLUMNS} FROM webhook_endpoints WHERE merchant_id = $1 ORDER BY id",
        merchant_id,
    )


async def get(core: Core, merchant_id: str, endpoint_id: str) -> Endpoint:
    for endpoint in await of_merchant(core, merchant_id):
        if endpoint.id == endpoint_id:
            return endpoint
    raise _not_found()


async def _change(core: Core, statement: str, action: str, *args: str) -> None:
    if not await core.db.rows(
        f"WITH changed AS ({statement} WHERE merchant_id = $1 AND id = $2 RETURNING id)"
        " SELECT audit($3, $4, $1, jsonb_build_object('id', id)) FROM changed",
        *args,
        f"webhook_endpoint.{action}",
    ):
        raise _not_found()


async def set_enabled(
    core: Core, merchant_id: str, endpoint_id: str, enabled: bool, actor: str
) -> None:
    """Events are not queued for a disabled endpoint. They can be replayed afterwards."""
    statement = f"UPDATE webhook_endpoints SET enabled = {enabled}"
    await _change(
        core, statement, "enable" if enabled else "disable", merchant_id, endpoint_id, actor
    )


async def delete(core: Core, merchant_id: str, endpoint_id: str, actor: str) -> None:
    await _change(core, "DELETE FROM webhook_endpoints", "delete", merchant_id, endpoint_id, actor)


async def log(
    core: Core,
    merchant_id: str,
    endpoint_id: str,
    limit: int,
    before: str | None = None,
    event_id: str | None = None,
) -> list[Try]:
    """Newest first."""
    await get(core, merchant_id, endpoint_id)
    of_event = "$4::text IS NULL" if event_id is None else "event_id = $4"
    return await core.db.all(
        Try,
        "SELECT l.*, try AS number, (SELECT type FROM events WHERE id = event_id) AS event_type"
        f" FROM webhook_log l WHERE id < $2 AND {of_event}"
        f" AND {newest_of('endpoint_id', '$1', 'id')} LIMIT $3",
        *(endpoint_id, before or "~", limit, event_id),
    )


async def replay(
    core: Core,
    merchant_id: str,
    endpoint_id: str,
    event_id: str,
    *,
    and_later: bool = False,
    key: Key | None = None,
) -> Replay:
    most = MOST_REPLAYED if and_later else 1
    return await core.db.once(
        Replay, key, "replay_events($1, $2, $3, $4)", merchant_id, endpoint_id, event_id, most
    )


async def reseal(core: Core) -> int:
    """Seal every secret under the active key, so that older keys can be retired."""
    endpoints = await core.db.rows("SELECT id FROM webhook_endpoints")
    for (endpoint_id,) in endpoints:
        async with core.db.transaction() as tx:
            await _reseal_one(core, tx, endpoint_id)
    return len(endpoints)


async def _reseal_one(core: Core, tx: Queries, endpoint_id: str) -> None:
    for row in await tx.rows(
        "SELECT secret, previous_secret FROM webhook_endpoints WHERE id = $1 FOR UPDATE",
        endpoint_id,
    ):
        await tx.value(
            "UPDATE webhook_endpoints SET secret = $2, previous_secret = $3 WHERE id = $1",
            endpoint_id,
            *(sealed and _seal(core, unseal(core, sealed)) for sealed in row),
        )
