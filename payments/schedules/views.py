"""A schedule as the APIs and webhooks show it."""

from datetime import date, datetime

from msgspec import Struct

from payments.money import format_amount
from payments.schedules.records import Frequency, Method, Occurrence, Outcome, Schedule, Status
from payments.transition import Status as RequestStatus


class PaymentSchedule(Struct):
    id: str
    status: Status
    # Who or what paused or cancelled it.
    reason: str | None
    payee_id: str
    payee_name: str
    msisdn: str
    amount: str
    # Waits for the payer's consent; `amount` is charged until then.
    proposed_amount: str | None
    currency: str
    description: str | None
    reference: str | None
    frequency: Frequency
    time_zone: str
    starts_on: date | None
    ends_on: date | None
    count: int | None
    method: Method | None
    next_number: int | None
    next_at: datetime | None
    created_at: datetime


class ScheduledPayment(Struct):
    number: int
    due_at: datetime
    outcome: Outcome
    reason: str | None
    amount: str
    request_id: str | None
    request_status: RequestStatus | None
    receipt: str | None


def view(schedule: Schedule) -> PaymentSchedule:
    proposed = schedule.proposed_amount
    return PaymentSchedule(
        schedule.id,
        schedule.status,
        schedule.reason,
        schedule.payee_id,
        schedule.payee_name,
        schedule.msisdn,
        format_amount(schedule.amount, schedule.currency),
        format_amount(proposed, schedule.currency) if proposed else None,
        schedule.currency,
        schedule.description,
        schedule.reference,
        schedule.frequency,
        schedule.time_zone,
        schedule.starts_on,
        schedule.ends_on,
        schedule.count,
        schedule.method,
        schedule.next_number if schedule.next_at else None,
        schedule.next_at,
        schedule.created_at,
    )


def occurrence_view(occurrence: Occurrence, currency: str) -> ScheduledPayment:
    return ScheduledPayment(
        occurrence.number,
        occurrence.due_at,
        occurrence.outcome,
        occurrence.reason,
        format_amount(occurrence.amount, currency),
        occurrence.request_id,
        occurrence.request_status,
        occurrence.receipt,
    )
