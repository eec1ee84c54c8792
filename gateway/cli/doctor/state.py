"""What the database holds, against the settings."""

from collections.abc import AsyncIterator

from gateway.cli.doctor.findings import Finding, fault, sound
from payments import key_rotation
from payments.core import Core
from payments.errors import Conflict
from payments.settlement import halt

_RESUME = "Run `dialpay reconcile`, then `dialpay sends resume`; see docs/operations.md."


async def examine(core: Core) -> AsyncIterator[Finding]:
    yield await _keys(core)
    if halted := await halt.current(core.db):
        yield fault(f"Sends to providers are halted, by {halted.actor}: {halted.reason}", _RESUME)
    elif await core.db.value("SELECT identity <> database_identity() FROM known_identity"):
        yield fault(
            "The database is a restored or promoted copy. Sends halt when a worker starts.",
            f"Start one. {_RESUME}",
        )
    else:
        yield sound("Sends to providers are not halted.")
    for name, count in await core.db.rows(
        "SELECT provider, count(*) FROM attempts"
        " WHERE is_live(status) AND provider <> ALL ($1) GROUP BY 1",
        list(core.settings.providers.root),
    ):
        yield fault(
            f"Unfinished attempts at {name}, which is not configured: {count:,}.",
            f"Put [providers.{name}] back, with `enabled = false` until they settle.",
        )


async def _keys(core: Core) -> Finding:
    fix = "Copy [keys] from the settings that this database was used with."
    try:
        await key_rotation.check(core.db, core.settings)
    except Conflict as conflict:
        return fault(conflict.detail, fix)
    used = await key_rotation.usage(core)
    lost = [
        f"PINs under key {version}: {count:,}"
        for version, count in sorted(used.pins.items())
        if version not in core.settings.keys
    ]
    if sealed := used.secrets.get(None):
        lost.append(f"sealed secrets: {sealed:,}")
    if lost:
        return fault(f"A key is missing, which locks {'; '.join(lost)}.", fix)
    return sound("Every PIN and sealed secret has its key.")
