"""Schedules and their occurrences, and who may read them."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from payments.core import Core
from payments.errors import NotFound
from payments.paging import newest_of
from payments.requests import Draft
from payments.transition import Status as RequestStatus

Frequency = Literal["daily", "weekly", "monthly"]
Status = Literal["proposed", "active", "paused", "declined", "expired", "cancelled", "finished"]
Method = Literal["wallet", "operator_wallet", "card", "mobile_money"]
Outcome = Literal["requested", "skipped", "missed"]


class Party(Struct, frozen=True):
    """Who is acting. A guest is a payer who has shown an SMS code and no PIN."""

    role: Literal["payee", "payer", "guest"]
    account_id: str


class Terms(Struct, frozen=True, kw_only=True):
    payee_id: str
    amount: int
    currency: str
    frequency: Frequency
    # By default the day on which it is agreed, and then the first charge is made at once.
    starts_on: date | None = None
    # The day of a payment that it repeats. Dates count from there, so the 31st is kept.
    follows: date | None = None
    # It ends at whichever comes first. Skipped and missed dates count.
    ends_on: date | None = None
    count: int | None = None
    description: str | None = None
    reference: str | None = None


class Schedule(Terms, frozen=True, kw_only=True):
    id: str
    status: Status
    reason: str | None
    payee_name: str
    payer_id: str
    msisdn: str
    proposed_amount: int | None
    time_zone: str
    next_number: int
    next_at: datetime | None
    created_at: datetime
    # From the latest consent.
    method: Method | None
    source: str | None
    card_id: str | None

    @property
    def awaits_payer(self) -> bool:
        return self.status == "proposed" or self.proposed_amount is not None


class Occurrence(Struct, frozen=True):
    number: int
    due_at: datetime
    outcome: Outcome
    reason: str | None
    amount: int
    request_id: str | None
    request_status: RequestStatus | None
    receipt: str | None


SELECT = """
    SELECT s.*, c.method, c.source, c.card_id,
        (SELECT display_name FROM accounts WHERE id = s.payee_id) AS payee_name
    FROM schedules s LEFT JOIN consents c ON c.id = s.consent_id
"""
_AFTER_EVERY_ID = "~"
_AFTER_EVERY_NUMBER = 2**31 - 1


def draft_of(terms: Terms, msisdn: str) -> Draft:
    """The request that each occurrence makes."""
    return Draft(
        kind="schedule",
        payee_id=terms.payee_id,
        msisdn=msisdn,
        amount=terms.amount,
        currency=terms.currency,
        description=terms.description,
        reference=terms.reference,
        prompts=False,
    )


async def get(core: Core, party: Party | None, schedule_id: str) -> Schedule:
    """With no party, for the system's own use."""
    found = await core.db.first(
        Schedule,
        f"{SELECT} WHERE s.id = $1 AND ($2::text IS NULL OR party_to(s, $2, $3))",
        *(schedule_id, party and party.role, party and party.account_id),
    )
    if found is None:
        raise NotFound("schedule_not_found", "There is no such schedule.")
    return found


async def of(
    core: Core, party: Party, limit: int, before: str | None = None, *, live: bool = False
) -> list[Schedule]:
    """Newest first. The live ones are those proposed, active or paused."""
    side = "s.payee_id" if party.role == "payee" else "s.payer_id"
    return await core.db.all(
        Schedule,
        f"{SELECT} WHERE party_to(s, $2, $1) AND s.id < $3"
        f" {'AND s.wake_at IS NOT NULL' if live else ''} AND {newest_of(side, '$1', 's.id')}"
        " LIMIT $4",
        *(party.account_id, party.role, before or _AFTER_EVERY_ID, limit),
    )


async def occurrences(
    core: Core, schedule: Schedule, limit: int, before: int | None = None
) -> list[Occurrence]:
    """Newest first."""
    return await core.db.all(
        Occurrence,
        "SELECT o.*, c.amount, r.status AS request_status, r.receipt FROM occurrences o"
        " JOIN consents c ON c.id = o.consent_id LEFT JOIN requests r ON r.id = o.request_id"
        " WHERE o.schedule_id = $1 AND o.number < $2 ORDER BY o.number DESC LIMIT $3",
        *(schedule.id, before or _AFTER_EVERY_NUMBER, limit),
    )
