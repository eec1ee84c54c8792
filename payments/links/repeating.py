"""Turning a link payment into a schedule: the same payee, amount and source, one period on."""

from datetime import date
from typing import get_args

from msgspec import Struct

from payments import accounts, cards, progress, requests
from payments.cards import Card, Holder
from payments.core import Core
from payments.errors import Invalid
from payments.progress import Progress
from payments.schedules import changes
from payments.schedules.consent import Consent
from payments.schedules.records import Frequency, Schedule, Terms


class Offer(Struct, frozen=True):
    # None for mobile money.
    card: Card | None
    today: date
    first_dates: dict[Frequency, date]


async def offer(core: Core, holder: Holder, payment: Progress) -> Offer | None:
    """None unless they paid it, by mobile money or a card that they saved, and may repeat it."""
    request = payment.request
    if (request.kind, request.status, request.payer_id) != ("link", "paid", holder.account_id):
        return None
    if payment.attempt_id is None or payment.provider is None:
        return None
    card = await cards.charged_by(core, holder, payment.attempt_id)
    if card is None and core.providers.get(payment.provider).capabilities.method != "mobile_money":
        return None
    # Empty if they already have this schedule, which paying the link again must not double.
    dates = await core.db.rows(
        "SELECT frequency, occurrence_date(today, frequency, 2), today"
        " FROM unnest($2::text[]) AS frequency, date(now() AT TIME ZONE $1) AS today"
        " WHERE NOT EXISTS (SELECT FROM schedules"
        "  WHERE payer_id = $3 AND payee_id = $4 AND amount = $5"
        "  AND wake_at IS NOT NULL AND status <> 'proposed')",
        *(request.time_zone, get_args(Frequency)),
        *(holder.account_id, request.payee_id, request.amount),
    )
    return Offer(card, dates[0][2], {row[0]: row[1] for row in dates}) if dates else None


async def start(
    core: Core,
    holder: Holder,
    request_id: str,
    frequency: Frequency,
    count: int | None,
    ends_on: date | None,
) -> Schedule:
    """One payment starts at most one schedule, however often this is sent."""
    request = await requests.get_as_payer(core, holder.account_id, request_id)
    payment = await progress.of_link_payment(core, request.id)
    offered = await offer(core, holder, payment)
    if offered is None:
        raise Invalid("not_repeatable", "This payment is already repeated, or cannot be.")
    terms = Terms(
        payee_id=request.payee_id,
        amount=request.amount,
        currency=request.currency,
        description=request.description,
        reference=request.reference,
        frequency=frequency,
        starts_on=offered.first_dates[frequency],
        follows=offered.today,
        ends_on=ends_on,
        count=count,
    )
    consent = Consent(
        channel="web",
        operation_id=request.id,
        source=None if offered.card else payment.provider,
        card_id=offered.card.id if offered.card else None,
        browser=holder.browser,
    )
    payer = await accounts.get(core, holder.account_id)
    return await changes.start(core, payer, terms, consent, guest=True)
