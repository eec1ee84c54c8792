"""What a payer is sent about a recurring payment."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from babel.dates import format_date

from menus.language import N_, translate
from menus.wording.notices import reason
from payments.money import show_amount
from payments.schedules.records import Schedule

CHANGES = {
    "proposed": N_("Pay {amount} to {payee} {often}? {go} to agree or decline."),
    "amount_proposed": N_(
        "{payee} asks to change your payment from {current} to {amount} {often}."
        " It stays unless you agree. {go} to answer."
    ),
    "agreed": N_("You agreed to pay {amount} to {payee} {often}, next on {date}. {go} to stop."),
    "upcoming": N_("{amount} will be paid to {payee} on {date}. {go} to skip or cancel."),
    "charge_failed": N_("{amount} to {payee} could not be taken ({reason}). {go} to pay."),
    "paused": N_("Your payments of {amount} to {payee} are paused. {go} to resume or cancel."),
    "skipped": N_("Your payment of {amount} to {payee} on {date} is skipped."),
    "cancelled": N_("Your payments of {amount} to {payee} {often} are cancelled."),
    "finished": N_("Your payments of {amount} to {payee} {often} have reached their end."),
}
_UPCOMING_PROMPT = N_(
    "On {date} your phone will ask you to approve {amount} to {payee}. {go} to skip or cancel."
)
_OFTEN = {"daily": N_("every day"), "weekly": N_("every week"), "monthly": N_("every month")}


def describe(
    change: str, schedule: Schedule, facts: Mapping[str, Any], way: str, language: str
) -> str:
    """`facts` are as of the change, and win over the schedule as it now stands."""
    prompted = change == "upcoming" and schedule.method == "mobile_money"
    at = facts.get("at") and datetime.fromisoformat(facts["at"])
    go = N_("Dial {way}") if way.startswith("*") else N_("Open {way}")
    return translate(
        _UPCOMING_PROMPT if prompted else CHANGES[change],
        language,
        amount=show_amount(facts.get("amount", schedule.amount), schedule.currency),
        current=show_amount(schedule.amount, schedule.currency),
        payee=schedule.payee_name,
        often=translate(_OFTEN[schedule.frequency], language),
        # The month is named, since 03/04 is two different days in Nairobi and New York.
        date=at and format_date(at.astimezone(ZoneInfo(schedule.time_zone)), "d MMM", language),
        reason=reason(facts.get("code"), language),
        go=translate(go, language, way=way),
    )
