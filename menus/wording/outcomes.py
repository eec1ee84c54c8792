"""What a payer is told about a request, on every channel."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from menus.language import N_, translate
from payments.money import show_amount
from payments.transition import Outcome

_WHERE = {
    "app": N_("in the app"),
    "ussd": N_("by USSD"),
    "web": N_("on the web"),
    "schedule": N_("by schedule"),
}
_VERDICTS = {
    "paid": N_("Paid {amount} to {payee}. Receipt {receipt}."),
    "already_paid": N_("{amount} to {payee}: already paid {where} at {time}, receipt {receipt}."),
    "claimed": N_("Paying {amount} to {payee}. Approve it if your phone asks. An SMS follows."),
    "processing": N_("{amount} to {payee} is being paid {where}. Do not pay again."),
    "pending": N_("{amount} to {payee} is not paid yet. Please try again."),
    "declined": N_("You declined to pay {amount} to {payee}."),
    "cancelled": N_("The request for {amount} from {payee} was cancelled."),
    "expired": N_("The request for {amount} from {payee} has expired."),
    "not_found": N_("That request was not found."),
    "wrong_pin": N_("Wrong PIN. Tries left: {tries_left}."),
    "pin_locked": N_("Your PIN is locked. Try later, or contact customer care."),
    "pin_not_set": N_("You have no PIN yet."),
    "insufficient_funds": N_("Your balance is too low to pay {amount}."),
    "daily_limit": N_("Paying {amount} would pass your daily limit."),
    "no_wallet": N_("You have no wallet that can pay {amount}."),
    "account_frozen": N_("Your account is frozen. Contact customer care."),
    "payee_unavailable": N_("{payee} cannot take payments now."),
}
_CHARGED_ONCE = N_("You were charged once.")


def show_time(at: datetime, time_zone: str) -> str:
    local = at.astimezone(ZoneInfo(time_zone))
    today = datetime.now(UTC).astimezone(local.tzinfo).date()
    return f"{local:%H:%M}" if local.date() == today else f"{local:%H:%M %d/%m/%y}"


def describe(outcome: Outcome, language: str) -> str:
    text = translate(
        _VERDICTS[outcome.verdict],
        language,
        amount=outcome.currency and show_amount(outcome.amount, outcome.currency),
        payee=outcome.payee_name,
        receipt=outcome.receipt,
        where=outcome.channel and translate(_WHERE[outcome.channel], language),
        time=outcome.settled_at and show_time(outcome.settled_at, outcome.time_zone),
        tries_left=outcome.tries_left,
    )
    return f"{text} {translate(_CHARGED_ONCE, language)}" if outcome.charged_once else text
