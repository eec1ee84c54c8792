"""Checks the name on each row's number, for the preview."""

import asyncio
import re

from anyascii import anyascii

from payments import accounts, names
from payments.bulk.records import NameFound, Upload
from payments.core import Core
from payments.errors import Forbidden, LimitReached

_BATCH = 100
_AT_ONCE = 5
# No lock is held while providers are asked. A dead worker's batch is taken again after this.
_LEASE_S = 30


def _matches(written: str | None, found: str | None) -> bool | None:
    """`Amina W.` matches `WEKESA, Amina` and `Amina`, but not `Amina Hassan`."""
    if not written or not found:
        return None
    words = set(re.findall(r"[a-z]+", anyascii(written).lower()))
    given, *initial = [re.findall(r"[a-z]+", w) for w in anyascii(found).lower().split()] or [[]]
    others = words - set(given)
    initials = {word[0] for word in others}
    return words >= set(given) and (not others or all(initials >= set(i) for i in initial))


async def check_names(core: Core) -> bool:
    """One batch of one upload. True if more may be waiting."""
    upload = await core.db.first(
        Upload,
        "UPDATE bulk_uploads SET due_at = now() + make_interval(secs => $1) WHERE id = ("
        " SELECT id FROM bulk_uploads WHERE due_at <= now() AND status = 'checking'"
        " ORDER BY due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED) RETURNING *",
        _LEASE_S,
    )
    if upload is None:
        return False
    rows = await core.db.rows(
        "SELECT line, msisdn, name FROM bulk_page($1, $2, $3, 'waiting') ORDER BY line",
        *(upload.id, upload.done_to, _BATCH),
    )
    checks = await _look_up(core, upload, {row["msisdn"] for row in rows})
    found = [
        NameFound(check.name, _matches(name, check.name), check.reachable, check.why_no_name)
        if (check := checks.get(msisdn))
        else NameFound(None, None, None, "not_allowed")
        for _, msisdn, name in rows
    ]
    await _record(core, upload, [row["line"] for row in rows], found)
    return True


async def _look_up(core: Core, upload: Upload, numbers: set[str]) -> dict[str, names.NameCheck]:
    """Empty once the merchant's allowance is used up. The rows can still be sent."""
    try:
        await names.spend_checks(core, upload.merchant_id, len(numbers))
    except (LimitReached, Forbidden):
        return {}
    ours, turns = await accounts.find_many(core, numbers), asyncio.Semaphore(_AT_ONCE)

    async def look_up(msisdn: str) -> names.NameCheck:
        async with turns:
            return await names.look_up(core, msisdn, upload.currency, ours.get(msisdn))

    return {check.msisdn: check for check in await asyncio.gather(*map(look_up, numbers))}


async def _record(core: Core, upload: Upload, lines: list[int], found: list[NameFound]) -> None:
    async with core.db.transaction() as tx:
        # Fails if it was cancelled meanwhile, or another worker has outrun a lapsed lease.
        if not await tx.value(
            "UPDATE bulk_uploads SET done_to = $3, due_at = now()"
            " WHERE id = $1 AND status = 'checking' AND done_to = $2 RETURNING true",
            *(upload.id, upload.done_to, max(lines, default=0)),
        ):
            return
        await tx.value(
            "UPDATE bulk_rows SET name_check = $3::jsonb -> array_position($2, line) - 1"
            " WHERE upload_id = $1 AND line = ANY ($2)",
            *(upload.id, lines, found),
        )
        if len(lines) < _BATCH:
            await tx.value(
                "UPDATE bulk_uploads SET done_to = 0,"
                " status = CASE WHEN sending IS NULL THEN 'ready' ELSE 'sending' END,"
                " due_at = now() + interval '7 days' * (sending IS NULL)::integer WHERE id = $1",
                upload.id,
            )
