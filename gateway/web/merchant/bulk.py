"""Many requests from one file: upload, preview, send and follow."""

from hashlib import sha256
from typing import get_args

from aiohttp import web

from gateway.web.console import access, forms
from gateway.web.console.forms import once_from, returns_to, text
from gateway.web.console.screens import (
    PAGE,
    asked,
    cursor,
    done,
    download,
    listing,
    number_cursor,
    show,
)
from gateway.web.visit import Visit, redirect
from payments.bulk import reading, records, results, sending
from payments.bulk.records import Again, Sending, State
from payments.console_users.sessions import Staff

owners = access.for_owners()


@owners.get("/merchant/bulk")
async def all_uploads(visit: Visit[Staff]) -> web.Response:
    found = await records.of(visit.core, visit.caller.merchant.id, PAGE + 1, cursor(visit))
    return show(visit, "merchant/uploads.html", found=listing(visit, found, lambda u: u.id))


@owners.post("/merchant/bulk", upload=True)
@returns_to(all_uploads)
async def upload(visit: Visit[Staff]) -> web.Response:
    name, data = forms.uploaded(visit)
    key = forms.key(visit, sha256(data).digest())
    stored = await reading.upload(visit.core, visit.caller.merchant.id, data, name, key)
    return redirect(f"/merchant/bulk/{stored.id}")


@owners.get("/merchant/bulk/{id}")
async def one_upload(visit: Visit[Staff], id: str) -> web.Response:
    stored = await records.get(visit.core, visit.caller.merchant.id, id)
    counts, paid = await records.progress(visit.core, stored)
    state = next((state for state in get_args(State) if state == asked(visit, "state")), None)
    rows = await records.rows(visit.core.db, stored, PAGE + 1, number_cursor(visit) or 0, state)
    return show(
        visit,
        "merchant/upload.html",
        upload=stored,
        counts=counts,
        paid=paid,
        state=state,
        found=listing(visit, rows, lambda row: row.line),
    )


@owners.post("/merchant/bulk/{id}/send")
@once_from(one_upload)
async def send(visit: Visit[Staff], id: str) -> web.Response:
    lines = text(visit, "leave_out").replace(",", " ").split()
    choices = Sending(
        description=forms.wording(visit, "description"),
        expires_in_s=forms.whole_number(text(visit, "days"), "The number of days") * 86_400,
        again=forms.choice(visit, "again", get_args(Again)),
        leave_out=tuple(forms.whole_number(line, "Each line to leave out") for line in lines),
    )
    await sending.confirm(visit.core, visit.caller.merchant.id, id, choices)
    await forms.note(visit, "bulk.send", id)
    return done(visit, f"/merchant/bulk/{id}", "Sending has started. You can leave this page.")


@owners.post("/merchant/bulk/{id}/cancel")
@once_from(one_upload)
async def cancel(visit: Visit[Staff], id: str) -> web.Response:
    await sending.cancel(visit.core, visit.caller.merchant.id, id)
    await forms.note(visit, "bulk.cancel", id)
    return done(
        visit, f"/merchant/bulk/{id}", "No more is sent, and unpaid requests are cancelled."
    )


@owners.get("/merchant/bulk/{id}/results.csv")
async def export(visit: Visit[Staff], id: str) -> web.Response:
    stored = await records.get(visit.core, visit.caller.merchant.id, id)
    return download(stored.id, results.as_csv(visit.core, stored))
