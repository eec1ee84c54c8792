"""What the merchant's, payer's and guest's schedule routes share."""

from datetime import date
from typing import Annotated, Any

from msgspec import Meta

from gateway.api.means import browser_of
from gateway.api.routing import Amount, Body, Call, Page, Paging, page
from payments import requests
from payments.core import Core
from payments.credentials import PayerSession
from payments.money import parse_amount
from payments.schedules import changes, records
from payments.schedules.changes import LARGEST_COUNT
from payments.schedules.consent import Consent
from payments.schedules.records import Frequency, Party, Terms
from payments.schedules.views import PaymentSchedule, ScheduledPayment, occurrence_view, view

Name = Annotated[str, Meta(max_length=64)]


class NewTerms(Body, kw_only=True):
    amount: Amount
    frequency: Frequency
    starts_on: Annotated[date, Meta(description="By default, the day it is agreed.")] | None = None
    ends_on: date | None = None
    count: Annotated[int, Meta(ge=1, le=LARGEST_COUNT)] | None = None
    description: Annotated[str, Meta(max_length=requests.LONGEST_DESCRIPTION)] | None = None
    reference: Annotated[str, Meta(max_length=requests.LONGEST_REFERENCE)] | None = None

    def terms(self, payee_id: str, currency: str) -> Terms:
        return Terms(
            payee_id=payee_id,
            amount=parse_amount(self.amount, currency),
            currency=currency,
            frequency=self.frequency,
            starts_on=self.starts_on,
            ends_on=self.ends_on,
            count=self.count,
            description=self.description,
            reference=self.reference,
        )


class NewOrder(NewTerms, kw_only=True):
    source: Name | None = None
    card_id: Name | None = None


class Agreement(Body):
    amount: Annotated[Amount, Meta(description="The amount that the payer was shown.")]
    source: Annotated[Name, Meta(description="By default, the one in use.")] | None = None
    card_id: Name | None = None


class Skip(Body):
    number: Annotated[int, Meta(ge=1, le=10**9, description="The schedule's `next_number`.")]


class ScheduleFilter(Paging):
    live: Annotated[bool, Meta(description="Only those proposed, active or paused.")] = False


class OccurrencePaging(Paging):
    cursor: Annotated[str, Meta(pattern="^[0-9]{1,9}$")] | None = None


def consent_of(
    call: Call[Any], body: NewOrder | Agreement, operation_id: str, pin: str | None = None
) -> Consent:
    return Consent(
        channel="app" if isinstance(call.caller, PayerSession) else "web",
        operation_id=operation_id,
        source=body.source,
        card_id=body.card_id,
        pin=pin,
        browser=browser_of(call),
    )


async def agree(
    call: Call[Any], party: Party, schedule_id: str, body: Agreement, pin: str | None = None
) -> PaymentSchedule:
    schedule = await records.get(call.core, party, schedule_id)
    amount = parse_amount(body.amount, schedule.currency)
    consent = consent_of(call, body, schedule_id, pin)
    return view(await changes.agree(call.core, party, schedule_id, amount, consent))


async def schedules_page(core: Core, party: Party, query: ScheduleFilter) -> Page[PaymentSchedule]:
    found = await records.of(core, party, query.limit + 1, query.cursor, live=query.live)
    return page([view(schedule) for schedule in found], query, lambda shown: shown.id)


async def occurrences_page(
    core: Core, party: Party, schedule_id: str, query: OccurrencePaging
) -> Page[ScheduledPayment]:
    schedule = await records.get(core, party, schedule_id)
    found = await records.occurrences(core, schedule, query.limit + 1, int(query.cursor or 0))
    shown = [occurrence_view(occurrence, schedule.currency) for occurrence in found]
    return page(shown, query, lambda occurrence: str(occurrence.number))
