"""How each provider is doing, for the operator's screen and for alerts."""

from datetime import datetime

from msgspec import Struct
from prometheus_client import Gauge

from payments.core import Core
from payments.settlement import halt

_GAUGES = {
    field: Gauge(f"dialpay_{name}", meaning, ["provider"])
    for field, name, meaning in (
        ("queued", "attempts_queued", "Attempts waiting to be sent"),
        ("unknown", "attempts_unknown", "Attempts whose outcome is not known"),
        ("oldest_live_s", "oldest_live_attempt_seconds", "Age of the oldest unfinished attempt"),
        ("open_cases", "open_cases", "Cases waiting in the operator's queue"),
    )
}
_RECONCILED = Gauge(
    "dialpay_last_reconciled_timestamp_seconds", "When reconciliation last finished", ["provider"]
)
_HALTED = Gauge("dialpay_sends_halted", "1 while sends to providers are halted")


class Health(Struct, frozen=True):
    provider: str
    queued: int
    in_flight: int
    unknown: int
    oldest_live_s: float
    # Of those that ended in the last 15 minutes. `failed` leaves out what the payer caused.
    succeeded: int
    declined: int
    failed: int
    median_s: float | None
    open_cases: int
    reconciled_at: datetime | None


_FIGURES = """
    SELECT name AS provider, live.*, lately.*,
        (SELECT count(*) FROM cases WHERE provider = name AND resolved_at IS NULL) AS open_cases,
        (SELECT finished_at FROM reconciliations WHERE provider = name AND finished_at IS NOT NULL
            ORDER BY id DESC LIMIT 1) AS reconciled_at
    FROM (
        SELECT unnest($1::text[]) UNION SELECT provider FROM cases WHERE resolved_at IS NULL
    ) AS providers (name), LATERAL (
        SELECT count(*) FILTER (WHERE status = 'queued') AS queued,
            count(*) FILTER (WHERE status IN ('sent', 'pending')) AS in_flight,
            count(*) FILTER (WHERE status = 'unknown') AS unknown,
            coalesce(extract(epoch FROM now() - min(created_at)), 0)::float8 AS oldest_live_s
        FROM attempts WHERE provider = name AND is_live(status)
    ) AS live, LATERAL (
        SELECT count(*) FILTER (WHERE status = 'succeeded') AS succeeded,
            count(*) FILTER (WHERE status = 'failed' AND category = 'action_required') AS declined,
            count(*) FILTER (WHERE status <> 'succeeded' AND category <> 'action_required')
                AS failed,
            percentile_cont(0.5) WITHIN GROUP (
                ORDER BY extract(epoch FROM finished_at - created_at)) AS median_s
        FROM attempts WHERE provider = name AND finished_at > now() - interval '15 minutes'
    ) AS lately ORDER BY name
"""


async def of_providers(core: Core) -> list[Health]:
    """Those that are configured, and any that is gone but still has cases."""
    return await core.db.all(Health, _FIGURES, [provider.name for provider in core.providers])


async def publish(core: Core) -> bool:
    figures = await of_providers(core)
    for field, gauge in _GAUGES.items():
        gauge.clear()
        for health in figures:
            gauge.labels(health.provider).set(getattr(health, field))
    for health in figures:
        if health.reconciled_at:
            _RECONCILED.labels(health.provider).set(health.reconciled_at.timestamp())
    _HALTED.set(await halt.current(core.db) is not None)
    return False
