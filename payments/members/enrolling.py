"""Decides what each entry would change and, unless it is a preview, changes it.

Nothing is remembered between runs: each is judged against the accounts and the ledger as they
stand, so an interrupted or repeated import is finished by running it again.
"""

import re
from collections import Counter
from typing import Literal, get_args

from anyascii import anyascii
from msgspec import Struct

from payments import pins
from payments.accounts import place_of, short_name
from payments.core import Core
from payments.database import Queries
from payments.errors import Conflict, Forbidden, Refusal
from payments.members.entries import Fault, Member, Roll
from payments.money import show_amount

Action = Literal["new", "linked", "updated", "unchanged"]
ACTIONS: tuple[Action, ...] = get_args(Action)

# The ledger takes one credit per wallet under a reference, which is what stops a second one.
_OPENING_REFERENCE = "opening balance"
_BATCH = 100
_STANDING = """
    SELECT a.id, a.active, a.registered_at IS NOT NULL AS registered, a.name, a.member_number,
        (SELECT id FROM accounts WHERE member_number IS NOT NULL
            AND member_key(member_number) = member_key(m.member_number)) AS member_id,
        (SELECT (SELECT amount FROM entries WHERE account_id = a.id AND posting_id = p.id)
            FROM postings p WHERE subject_id = a.id || ':' || $3 AND kind = 'credit') AS opening
    FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS m (msisdn, member_number, n)
    LEFT JOIN LATERAL (SELECT * FROM accounts WHERE msisdn = m.msisdn LIMIT 1) a ON true
    ORDER BY n
"""


class Report(Struct):
    """What was done or, in a preview, would be."""

    preview: bool
    actions: Counter[Action]
    # Opening balances credited, by currency.
    credited: Counter[str]
    faults: list[Fault]


class _Standing(Struct, frozen=True):
    """The account behind an entry's phone number, if any."""

    id: str | None
    active: bool | None
    registered: bool
    name: str | None
    member_number: str | None
    opening: int | None
    # The account that holds the entry's member number.
    member_id: str | None


async def enrol(core: Core, roll: Roll, actor: str, *, preview: bool) -> Report:
    """Entries with a fault are reported, and the rest go ahead."""
    if not core.settings.wallets:
        raise Forbidden("wallets_off", "Members are kept in the operator's own wallet system.")
    report = Report(
        preview, Counter(), Counter(), [e for e in roll.entries if isinstance(e, Fault)]
    )
    members = [entry for entry in roll.entries if isinstance(entry, Member)]
    for start in range(0, len(members), _BATCH):
        batch = members[start : start + _BATCH]
        if preview:
            await _judge_batch(core.db, batch, report)
        else:
            await _enrol_batch(core, batch, report, actor)
    report.faults.sort(key=lambda fault: fault.line)
    if not preview:
        summary = {"rows": report.actions, "faults": len(report.faults), "sums": report.credited}
        await core.db.value("SELECT audit($1, 'members.import', 'members', $2)", actor, summary)
    return report


async def _enrol_batch(core: Core, batch: list[Member], report: Report, actor: str) -> None:
    people = [{"msisdn": member.msisdn, "place": place_of(member.msisdn)} for member in batch]
    async with core.db.transaction() as tx:
        # Imports take turns, so that two cannot both find a member number free.
        await tx.value("SELECT pg_advisory_xact_lock(hashtext('members'))")
        await tx.value("SELECT lock_people($1)", people)
        await tx.value(
            "SELECT count(person(p ->> 'msisdn', p -> 'place')) FROM jsonb_array_elements($1) p",
            people,
        )
        changes = [
            {
                "id": account_id,
                "action": action,
                "name": member.name,
                "display_name": short_name(member.name),
                "language": member.language,
                "member_number": member.member_number,
                "proof": pins.setup_proof(core, account_id, member.member_number),
                "opening": opening,
            }
            for member, account_id, action, opening in await _judge_batch(tx, batch, report)
        ]
        await tx.value("SELECT enrol_members($1, $2, $3)", changes, _OPENING_REFERENCE, actor)


async def _judge_batch(
    db: Queries, batch: list[Member], report: Report
) -> list[tuple[Member, str, Action, int]]:
    """Adds to the report. Returns each change, with its account and the balance to credit."""
    numbers = [m.msisdn for m in batch], [m.member_number for m in batch]
    standings = await db.all(_Standing, _STANDING, *numbers, _OPENING_REFERENCE)
    changes: list[tuple[Member, str, Action, int]] = []
    for member, standing in zip(batch, standings, strict=True):
        try:
            action, opening = _judge(member, standing)
        except Refusal as refusal:
            report.faults.append(Fault(member.line, refusal.code, refusal.detail))
            continue
        report.actions[action] += 1
        if opening:
            report.credited[member.currency] += opening
        if action != "unchanged":
            changes.append((member, standing.id or "", action, opening))
    return changes


def _judge(member: Member, standing: _Standing) -> tuple[Action, int]:
    if standing.member_id not in (None, standing.id):
        raise Conflict("member_number_taken", "The member number belongs to another phone number.")
    if standing.active is False:
        raise Forbidden("account_frozen", "The phone number's account is frozen.")
    if not standing.registered:
        return "new", member.opening
    if standing.member_id is None and standing.member_number is not None:
        raise Conflict("number_taken", f"The phone belongs to member {standing.member_number}.")
    if standing.member_id is None and not _same_person(member.name, standing.name or ""):
        # Numbers are recycled, and a stranger must not get a member's savings.
        raise Conflict("number_taken", f"The phone is registered to {standing.name}.")
    if standing.opening is not None and member.opening not in (0, standing.opening):
        credited = show_amount(standing.opening, member.currency)
        raise Conflict("opening_differs", f"An opening balance of {credited} is already credited.")
    opening = member.opening if standing.opening is None else 0
    if standing.member_id is None:
        return "linked", opening
    return "updated" if opening or member.name != standing.name else "unchanged", opening


def _same_person(one: str, other: str) -> bool:
    """The same names in any order; a middle name may be missing from either."""
    first, second = (set(re.findall(r"[a-z]+", anyascii(name).lower())) for name in (one, other))
    return first == second or (len(first & second) > 1 and (first < second or second < first))
