"""Ends or escalates overdue attempts. It calls no provider, so a dead one cannot delay it."""

from payments.core import Core
from payments.settlement.turns import NOT_SENT

_BATCH = 200


async def enforce(core: Core) -> bool:
    """One pass. True if more may be waiting."""
    settings = core.settings.settlement
    unsent = await core.db.rows(
        "SELECT id, fence FROM attempts WHERE status = 'queued' AND operation = 'collect'"
        " AND created_at < now() - make_interval(secs => $1) AND provider_ref IS NULL"
        " AND NOT leased ORDER BY created_at LIMIT $2",
        settings.cancel_after_s,
        _BATCH,
    )
    for attempt_id, fence in unsent:
        # A worker that has taken it since has raised the fence.
        await core.db.value(
            "SELECT attempt_failed($1, $2, $3, $4)",
            *(attempt_id, fence, NOT_SENT, core.transition.rules),
        )
    overdue = await core.db.rows(
        "SELECT id FROM attempts WHERE is_live(status) AND NOT escalated"
        " AND created_at < now() - make_interval(secs => least($1::float8, $2::float8))"
        " AND (status = 'unknown' OR created_at < now() - make_interval(secs => $2))"
        " ORDER BY created_at LIMIT $3",
        *(settings.escalate_unknown_after_s, settings.escalate_after_s, _BATCH),
    )
    for (attempt_id,) in overdue:
        await core.db.value("SELECT escalate_attempt($1)", attempt_id)
    return _BATCH in (len(unsent), len(overdue))
