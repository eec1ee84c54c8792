"""Recurring payments: proposals, the notice before each charge, and changes."""

from gateway.notify.mail import Mail
from gateway.notify.reach import way_to_answer, web_address
from gateway.notify.topics.base import Subjects
from menus.wording import schedule_notices
from payments.money import format_amount
from payments.outbox import Notice, Party
from payments.schedules.records import SELECT, Schedule
from payments.schedules.views import view


class Told(Schedule, frozen=True, kw_only=True):
    payer: Party
    payee: Party


schedules = Subjects(
    Told,
    f"SELECT s.*, party(s.payer_id) AS payer, party(s.payee_id) AS payee FROM ({SELECT}) AS s"
    " WHERE s.id = ANY ($1)",
)


# After an outage many are missed at once, and the rest are the payer's own answers or silence.
@schedules.on(
    "schedule.missed", "schedule.declined", "schedule.expired", "schedule.amount_declined"
)
def tell_payee(mail: Mail, notice: Notice, schedule: Told) -> None:
    facts = dict(notice.detail)
    if "amount" in facts:
        facts["amount"] = format_amount(facts["amount"], schedule.currency)
    mail.event(notice, schedule.payee, notice.topic, {"schedule": view(schedule), **facts})


@schedules.on(*(f"schedule.{change}" for change in schedule_notices.CHANGES))
def tell_both(mail: Mail, notice: Notice, schedule: Told) -> None:
    tell_payee(mail, notice, schedule)
    change, payer = notice.topic.removeprefix("schedule."), schedule.payer
    if _is_overtaken(change, notice, schedule):
        return
    by_card = schedule.method == "card" and not payer.registered
    way = (web_address if by_card else way_to_answer)(mail.core.settings, payer)
    text = schedule_notices.describe(change, schedule, notice.detail, way, mail.language(payer))
    mail.tell(notice, payer, text, f"{schedule.payee_id}:schedules")


def _is_overtaken(change: str, notice: Notice, schedule: Told) -> bool:
    if change == "upcoming":
        return schedule.status != "active" or schedule.next_number > notice.detail["number"]
    if change == "amount_proposed":
        return bool(schedule.proposed_amount != notice.detail["amount"])
    return change == "proposed" and schedule.status != "proposed"
