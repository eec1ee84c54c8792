"""What a payer is told about a request, on every channel."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from menus.language import N_, translate
from payments.money import show_amount
from payments.requests import Request
from payments.transition import Outcome

_WHERE = {
    "app": N_("in the app"),
    "ussd": N_("by USSD"),
    "web": N_("on the web"),
    "schedule": N_("by schedule"),
}
VERDICTS = {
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
    return _word(outcome.verdict, outcome, language, outcome.tries_left)


def describe_request(request: Request, language: str) -> str:
    """For a payer who comes to a request that no longer waits for them."""
    return _word("already_paid" if request.status == "paid" else request.status, request, language)


def _word(
    verdict: str, about: Outcome | Request, language: str, tries_left: int | None = None
) -> str:
    text = translate(
        VERDICTS[verdict],
        language,
        amount=about.currency and show_amount(about.amount, about.currency),
        payee=about.payee_name,
        receipt=about.receipt,
        where=about.channel and translate(_WHERE[about.channel], language),
        time=about.settled_at and show_time(about.settled_at, about.time_zone),
        tries_left=tries_left,
    )
    return f"{text} {translate(_CHARGED_ONCE, language)}" if about.charged_once else text
