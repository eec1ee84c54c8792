"""Deletes what has served its purpose. Money and its history are never deleted."""

from payments.core import Core

IDEMPOTENCY_KEY_DAYS = 30
EVENT_DAYS = 30
_BATCH = 5_000
_SPENT = {
    "idempotency_keys": f"created_at < now() - interval '{IDEMPOTENCY_KEY_DAYS} days'",
    "credentials": "expires_at < now()",
    "sign_in_codes": "expires_at < now()",
    "allowances": "resets_at < now()",
    # Those of a service that is no longer configured, which no worker takes.
    "deliveries": "expires_at < now() - interval '1 hour'",
    "events": f"id < id_at('evt', now() - interval '{EVENT_DAYS} days')",
    "webhook_log": f"id < id_at('try', now() - interval '{EVENT_DAYS} days')",
}


async def prune(core: Core) -> bool:
    """One pass. True if more may be waiting."""
    more = False
    for table, condition in _SPENT.items():
        deleted = await core.db.rows(
            f"DELETE FROM {table} WHERE ctid = ANY (ARRAY(SELECT ctid FROM {table}"
            f" WHERE {condition} LIMIT {_BATCH} FOR UPDATE SKIP LOCKED)) RETURNING true"
        )
        more |= len(deleted) == _BATCH
    return more
