"""Sends a confirmed upload at a steady pace, and withdraws a cancelled one.

Each batch is one transaction under the upload's row lock, so any process may take the next.
"""

from msgspec.structs import replace

from payments import requests
from payments.bulk import records
from payments.bulk.records import Row, Sending, Upload
from payments.core import Core
from payments.database import Transaction
from payments.errors import after_commit
from payments.request_batches import LARGEST_BATCH, checked_in_batch
from payments.transition import Move

_LIFETIME_S = 7 * 86_400
# A merchant's uploads go out one after another, so its pace holds however many it makes.
_NEXT = """
    SELECT * FROM bulk_uploads u WHERE due_at <= now() AND status <> 'checking'
        AND (status <> 'sending' OR (SELECT active FROM accounts WHERE id = u.merchant_id)
            AND NOT EXISTS (
                SELECT FROM bulk_uploads WHERE merchant_id = u.merchant_id AND status = 'sending'
                    AND confirmed_at < u.confirmed_at))
    ORDER BY due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
"""


async def confirm(core: Core, merchant_id: str, upload_id: str, sending: Sending) -> Upload:
    """Send every sound row that is not left out, once the names are checked."""
    upload = await records.get(core, merchant_id, upload_id)
    for row in await records.rows(core.db, upload, 1, state="waiting"):
        # What would refuse every row is refused now.
        requests.checked(core, _draft(core, upload, sending, replace(row, description=None)))
    await core.db.value("SELECT confirm_upload($1, $2)", upload.id, sending)
    with after_commit():
        return await records.get(core, merchant_id, upload_id)


async def cancel(core: Core, merchant_id: str, upload_id: str) -> Upload:
    """Send no more, and cancel those of its requests that are still unpaid."""
    await core.db.value(
        "UPDATE bulk_uploads SET status = 'cancelling', done_to = 0, due_at = now()"
        " WHERE id = $1 AND merchant_id = $2 AND status NOT IN ('cancelling', 'cancelled')",
        *(upload_id, merchant_id),
    )
    with after_commit():
        return await records.get(core, merchant_id, upload_id)


async def send_due(core: Core) -> bool:
    """One batch of one upload. True if more may be waiting."""
    async with core.db.transaction() as tx:
        upload = await tx.first(Upload, _NEXT)
        if upload is None:
            return False
        if upload.sending is None and upload.status == "ready":
            await tx.value("DELETE FROM bulk_uploads WHERE id = $1", upload.id)
        elif upload.sending is not None and upload.status == "sending":
            await _send(core, tx, upload, upload.sending)
        else:
            await _withdraw(core, tx, upload)
    return True


async def _send(core: Core, tx: Transaction, upload: Upload, sending: Sending) -> None:
    per_s = core.settings.limits.bulk_requests_per_s
    rows = await records.rows(tx, upload, min(LARGEST_BATCH, per_s), upload.done_to, "waiting")
    drafts = [
        checked_in_batch(core, _draft(core, upload, sending, row)) | {"line": row.line}
        for row in rows
    ]
    await tx.value("SELECT send_bulk_rows($1, $2, $3)", upload.id, drafts, core.transition.rules)
    await _advance(tx, upload, rows, "sent", pause_s=len(rows) / per_s)


async def _withdraw(core: Core, tx: Transaction, upload: Upload) -> None:
    rows = await records.rows(tx, upload, LARGEST_BATCH, upload.done_to, "sent")
    unpaid = [row.request_id for row in rows if row.request_status in ("pending", "processing")]
    await core.transition.run(tx, [Move(id, "cancel", upload.merchant_id) for id in unpaid if id])
    await _advance(tx, upload, rows, "cancelled", pause_s=0)


async def _advance(
    tx: Transaction, upload: Upload, rows: list[Row], final_status: str, pause_s: float
) -> None:
    if rows:
        await tx.value(
            # A worker that comes up to a second late makes the time up.
            "UPDATE bulk_uploads SET done_to = $2,"
            " due_at = greatest(due_at, now() - interval '1 second') + make_interval(secs => $3)"
            " WHERE id = $1",
            *(upload.id, rows[-1].line, pause_s),
        )
    else:
        await tx.value(
            "UPDATE bulk_uploads SET status = $2, due_at = NULL WHERE id = $1",
            *(upload.id, final_status),
        )


def _draft(core: Core, upload: Upload, sending: Sending, row: Row) -> requests.Draft:
    lifetime_s = min(_LIFETIME_S, core.settings.limits.longest_request_lifetime_s)
    return requests.Draft(
        payee_id=upload.merchant_id,
        msisdn=row.msisdn,
        amount=row.amount or 0,
        currency=upload.currency,
        description=row.description or sending.description,
        reference=row.reference,
        expires_in_s=lifetime_s if sending.expires_in_s is None else sending.expires_in_s,
        origin_id=upload.id,
    )
