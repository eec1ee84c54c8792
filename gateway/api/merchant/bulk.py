"""Many requests from one file."""

from datetime import datetime
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct
from msgspec.structs import asdict

from gateway.api.routing import Body, Call, Page, Paging, Routes, page
from payments import requests
from payments.bulk import reading, records, results, sending
from payments.bulk.records import Again, Counts, NameFound, Sending, State, Status, Upload
from payments.credentials import MerchantKey
from payments.money import format_amount
from payments.transition import Status as RequestStatus

routes = Routes()

Line = Annotated[int, Meta(ge=1, le=10**9, description="A line of the file.")]


class NewUpload(Struct):
    filename: Annotated[str, Meta(max_length=reading.LONGEST_FILENAME)] | None = None


class BulkConfirmation(Body):
    description: Annotated[str, Meta(max_length=requests.LONGEST_DESCRIPTION)] | None = None
    expires_in: Annotated[int, Meta(ge=1, description="Seconds; by default a week.")] | None = None
    again: Annotated[Again, Meta(description="Which rows that were billed before to send.")] = (
        "never"
    )
    leave_out: tuple[Line, ...] = ()


class RowFilter(Paging):
    cursor: Annotated[str, Meta(pattern="^[0-9]{1,9}$")] | None = None
    state: State | None = None


class BulkUpload(Struct):
    id: str
    status: Status
    filename: str | None
    rows: int
    faulty: int
    # Of the rows with no fault.
    amount: str
    currency: str
    created_at: datetime
    confirmed_at: datetime | None


class BulkProgress(BulkUpload):
    counts: Counts
    amount_paid: str


class BulkRow(Struct):
    line: int
    state: State
    msisdn: str
    amount: str | None
    name: str | None
    description: str | None
    reference: str | None
    code: str | None
    detail: str | None
    name_check: NameFound | None
    request_id: str | None
    request_status: RequestStatus | None
    receipt: str | None


def _summary(upload: Upload) -> BulkUpload:
    return BulkUpload(
        upload.id,
        upload.status,
        upload.filename,
        upload.rows,
        upload.faulty,
        format_amount(upload.amount, upload.currency),
        upload.currency,
        upload.created_at,
        upload.confirmed_at,
    )


def _row(row: records.Row, currency: str) -> BulkRow:
    fields = asdict(row)
    fields["amount"] = row.amount and format_amount(row.amount, currency)
    return BulkRow(**fields)


async def _progress(call: Call[MerchantKey], upload: Upload) -> BulkProgress:
    counts, paid = await records.progress(call.core, upload)
    return BulkProgress(
        **asdict(_summary(upload)), counts=counts, amount_paid=format_amount(paid, upload.currency)
    )


@routes.post("/v1/bulk-uploads", status=201, keyed=True)
async def upload_requests(call: Call[MerchantKey], body: bytes, query: NewUpload) -> BulkProgress:
    """Upload a CSV or xlsx file of requests for a preview. Nothing is sent yet."""
    merchant_id = call.caller.merchant_id
    key = call.key(merchant_id)
    return await _progress(
        call, await reading.upload(call.core, merchant_id, body, query.filename, key)
    )


@routes.get("/v1/bulk-uploads")
async def list_uploads(call: Call[MerchantKey], query: Paging) -> Page[BulkUpload]:
    """List uploads, newest first."""
    found = await records.of(call.core, call.caller.merchant_id, query.limit + 1, query.cursor)
    return page([_summary(upload) for upload in found], query, lambda upload: upload.id)


@routes.get("/v1/bulk-uploads/{id}")
async def get_upload(call: Call[MerchantKey], id: str) -> BulkProgress:
    """Read an upload's progress."""
    return await _progress(call, await records.get(call.core, call.caller.merchant_id, id))


@routes.get("/v1/bulk-uploads/{id}/rows")
async def list_upload_rows(call: Call[MerchantKey], id: str, query: RowFilter) -> Page[BulkRow]:
    """List an upload's rows, each with its name check or fault and its request."""
    upload = await records.get(call.core, call.caller.merchant_id, id)
    after_line = int(query.cursor or 0)
    found = await records.rows(call.core.db, upload, query.limit + 1, after_line, query.state)
    shown = [_row(row, upload.currency) for row in found]
    return page(shown, query, lambda row: str(row.line))


@routes.post("/v1/bulk-uploads/{id}/send", status=202)
async def send_upload(call: Call[MerchantKey], id: str, body: BulkConfirmation) -> BulkProgress:
    """Send an upload's sound rows. Safe to repeat."""
    choices = Sending(
        description=body.description,
        expires_in_s=body.expires_in,
        again=body.again,
        leave_out=body.leave_out,
    )
    return await _progress(
        call, await sending.confirm(call.core, call.caller.merchant_id, id, choices)
    )


@routes.post("/v1/bulk-uploads/{id}/cancel", status=202)
async def cancel_upload(call: Call[MerchantKey], id: str) -> BulkProgress:
    """Stop sending, and cancel the upload's unpaid requests."""
    return await _progress(call, await sending.cancel(call.core, call.caller.merchant_id, id))


@routes.get("/v1/bulk-uploads/{id}/results.csv")
async def export_upload(call: Call[MerchantKey], id: str) -> web.StreamResponse:
    """Download the rows and what became of each."""
    upload = await records.get(call.core, call.caller.merchant_id, id)
    return web.Response(
        body=results.as_csv(call.core, upload),
        content_type="text/csv",
        charset="utf-8",
        headers={
            "Content-Disposition": f'attachment; filename="{upload.id}.csv"',
            "Cache-Control": "no-store",
        },
    )
