"""Bringing existing members in."""

from typing import Annotated, Self

from msgspec import Meta, Struct

from gateway.api.routing import Amount, Body, Call, Currency, Msisdn, Routes
from menus.language import LANGUAGES
from payments.credentials import OperatorKey
from payments.members import enrolling, entries
from payments.members.enrolling import Report
from payments.members.entries import Entry, Fault, Roll
from payments.money import format_amount

routes = Routes()

Text = Annotated[str, Meta(max_length=200)]


class NewMember(Body):
    msisdn: Msisdn
    name: Text
    member_number: Text
    language: Text | None = None
    opening_balance: Amount | None = None
    currency: Currency | None = None


class NewMembers(Body):
    members: Annotated[list[NewMember], Meta(min_length=1)]


class Mode(Struct, forbid_unknown_fields=True):
    apply: Annotated[bool, Meta(description="Without it, nothing is changed.")] = False


class MemberImport(Struct):
    """A fault's `line` is the file's line, or the member's position in the list, from 1."""

    preview: bool
    new: int
    linked: int
    updated: int
    unchanged: int
    credited: dict[str, str]
    faults: list[Fault]

    @classmethod
    def of(cls, report: Report) -> Self:
        counts = report.actions
        return cls(
            report.preview,
            counts["new"],
            counts["linked"],
            counts["updated"],
            counts["unchanged"],
            {currency: format_amount(sum, currency) for currency, sum in report.credited.items()},
            report.faults,
        )


async def _enrol(call: Call[OperatorKey], roll: Roll, mode: Mode) -> MemberImport:
    actor = f"key:{call.caller.holder}"
    return MemberImport.of(await enrolling.enrol(call.core, roll, actor, preview=not mode.apply))


@routes.post("/v1/operator/members")
async def import_members(call: Call[OperatorKey], body: NewMembers, query: Mode) -> MemberImport:
    """Preview or import a list of members. Safe to repeat."""
    roll = Roll(call.core, LANGUAGES)
    for line, member in enumerate(body.members, start=1):
        optional = member.language or "", member.opening_balance or "", member.currency or ""
        roll.add(Entry(line, member.msisdn, member.name, member.member_number, *optional))
    return await _enrol(call, roll, query)


@routes.post("/v1/operator/member-files")
async def import_member_file(call: Call[OperatorKey], body: bytes, query: Mode) -> MemberImport:
    """Preview or import a CSV or xlsx file of members. Safe to repeat."""
    return await _enrol(call, await entries.read_file(call.core, body, LANGUAGES), query)
