"""Bringing existing members in from a file, after a preview."""

from aiohttp import web

from gateway.web.console import access, forms
from gateway.web.console.forms import actor, returns_to, text
from gateway.web.console.screens import show
from gateway.web.visit import Visit
from menus.language import LANGUAGES
from payments.console_users import held_files
from payments.console_users.sessions import Operator
from payments.errors import after_commit
from payments.members import enrolling, entries

pages = access.for_operators()


@pages.get("/operator/members")
async def upload_form(visit: Visit[Operator]) -> web.Response:
    return show(visit, "operator/members.html", report=None)


async def _enrol(visit: Visit[Operator], data: bytes, *, preview: bool) -> enrolling.Report:
    roll = await entries.read_file(visit.core, data, LANGUAGES)
    return await enrolling.enrol(visit.core, roll, actor(visit), preview=preview)


@pages.post("/operator/members", upload=True)
@returns_to(upload_form)
async def preview(visit: Visit[Operator]) -> web.Response:
    name, data = forms.uploaded(visit)
    report = await _enrol(visit, data, preview=True)
    file_id = await held_files.hold(visit.core, visit.caller.user, data)
    return show(visit, "operator/members.html", report=report, name=name, file_id=file_id)


@pages.post("/operator/members/import")
@returns_to(upload_form)
async def import_members(visit: Visit[Operator]) -> web.Response:
    data = await held_files.take(visit.core, visit.caller.user, text(visit, "file_id"))
    with after_commit():  # An outage may leave the first batches imported.
        report = await _enrol(visit, data, preview=False)
    return show(visit, "operator/members.html", report=report)
