"""What is sent to a phone unasked: prompts, receipts and warnings."""

import re
import unicodedata

from menus.language import N_, translate
from menus.text import fold, one_line, septets, shorten
from menus.wording.outcomes import show_time
from payments.money import show_amount
from payments.requests import Request
from payments.settlement.disbursements import Disbursement

SMS_SEPTETS = 160
# Less of a note than this says nothing.
_SHORTEST_NOTE = 8
_QUOTES = re.compile('["“”„‟«»″＂]')
_DIAL_MARKS = re.compile(r"[*#＊＃](?=\s*\d)|(?<=\d)[#＃]")

_QUESTION = N_("Pay {amount} to {payee}?")
_NOTE = N_('Their note: "{note}"')
_DIAL = N_("Dial {way} to pay or decline.")
_OPEN = N_("Open {way} to pay or decline.")
_CLOSED = {
    "declined": N_("Declined: {amount} to {payee}. There is nothing to pay."),
    "cancelled": N_("Cancelled: {amount} to {payee}. There is nothing to pay."),
    "expired": N_("Expired: {amount} to {payee}. There is nothing to pay."),
}
_REASONS = {
    "insufficient_funds": N_("not enough money"),
    **dict.fromkeys(["limit_reached", "daily_limit"], N_("over your limit")),
    "wrong_pin": N_("wrong PIN"),
    "account_locked": N_("account locked"),
    **dict.fromkeys(["declined", "cancelled", "authentication_required"], N_("not approved")),
    **dict.fromkeys(["timed_out", "phone_busy", "phone_unreachable"], N_("no PIN was entered")),
    **dict.fromkeys(["card_declined", "card_details_wrong"], N_("card refused")),
    "card_expired": N_("card expired"),
    "no_account": N_("no such account"),
}
_OTHER_REASON = N_("service unavailable")
_MONEY_OUT = {
    "refund.succeeded": N_("{payee} has refunded you {amount}."),
    "refund.failed": N_(
        "Your refund of {amount} was not sent ({reason}). It is back in your balance."
    ),
    "payout.succeeded": N_("{amount} from your balance has been sent to you."),
    "payout.failed": N_(
        "Your withdrawal of {amount} was not sent ({reason}). It is back in your balance."
    ),
    "return.succeeded": N_(
        "Your payment of {amount} could not be used, and has been sent back to you."
    ),
    "reversal.succeeded": N_(
        "A payment of {amount} to you was reversed by its provider and taken from your balance."
    ),
}
_PIN_WARNINGS = {
    "locked": N_(
        "Your {operator} PIN is locked after too many wrong tries."
        " If they were not yours, contact customer care."
    ),
    "changed": N_(
        "Your {operator} PIN was changed. If you did not do this, contact customer care now."
    ),
    "reset": N_(
        "Your {operator} PIN is being reset. If you did not ask for this,"
        " contact customer care now."
    ),
}


def _say(msgid: str, request: Request, language: str, **fields: object) -> str:
    amount = show_amount(request.amount, request.currency)
    return translate(msgid, language, amount=amount, payee=request.payee_name, **fields)


def _defused(text: str) -> str:
    """A merchant's text, unable to close its quotes, start a line or offer a code to dial."""
    visible = "".join(c for c in text if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf"))
    return " ".join(_DIAL_MARKS.sub(" ", _QUOTES.sub("'", visible)).split())


def reason(code: str | None, language: str) -> str:
    return translate(_REASONS.get(code or "", _OTHER_REASON), language)


def question(request: Request, language: str) -> str:
    return _say(_QUESTION, request, language)


def note(request: Request, language: str) -> str:
    text = _defused(request.description or "")
    return text and translate(_NOTE, language, note=text)


def _how(way: str, language: str) -> str:
    return translate(_DIAL if way.startswith("*") else _OPEN, language, way=way)


def prompt(request: Request, way: str, language: str) -> str:
    """`way` is a code to dial or an address to open. The note gets what is left of one SMS."""
    text = fold(f"{question(request, language)} {_how(way, language)}")
    room = SMS_SEPTETS - septets(fold(f"{text} {translate(_NOTE, language, note='')}"))
    said = shorten(_defused(one_line(request.description or "")), room)
    if not said or room < _SHORTEST_NOTE:
        return text
    return f"{text} {fold(translate(_NOTE, language, note=said))}"


def prompt_again(request: Request, way: str, code: str | None, language: str) -> str:
    why = translate(
        N_("The last try took no money ({reason})."), language, reason=reason(code, language)
    )
    return f"{question(request, language)} {why} {_how(way, language)}"


def receipt(request: Request, time_zone: str, language: str) -> str:
    msgid = (
        N_("Added {amount} to your wallet at {time}. Receipt {receipt}.")
        if request.kind == "topup"
        else N_("Paid {amount} to {payee} at {time}. Receipt {receipt}.")
    )
    time = request.settled_at and show_time(request.settled_at, time_zone)
    return _say(msgid, request, language, time=time, receipt=request.receipt)


def received(request: Request, payer: str | None, time_zone: str, language: str) -> str:
    msgid = (
        N_("Received {amount} from {payer} at {time}. Receipt {receipt}.")
        if payer
        else N_("Received {amount} at {time}. Receipt {receipt}.")
    )
    time = request.settled_at and show_time(request.settled_at, time_zone)
    text = _say(msgid, request, language, payer=payer, time=time, receipt=request.receipt)
    if not request.fee:
        return text
    fee = show_amount(request.fee, request.currency)
    return f"{text} {translate(N_('Less a fee of {fee}.'), language, fee=fee)}"


def closed(request: Request, language: str) -> str:
    return _say(_CLOSED[request.status], request, language)


def failed(request: Request, code: str | None, language: str) -> str:
    msgid = (
        N_("Your top-up of {amount} did not go through ({reason}). No money was taken.")
        if request.kind == "topup"
        else N_("{amount} was not paid to {payee} ({reason}). No money was taken.")
    )
    return _say(msgid, request, language, reason=reason(code, language))


def unconfirmed(request: Request, language: str) -> str:
    msgid = N_(
        "Your payment of {amount} to {payee} is unconfirmed."
        " If you were charged, do not pay again: contact customer care."
    )
    return _say(msgid, request, language)


def sign_in_code(code: str, operator: str, language: str) -> str:
    msgid = N_("{code} is your {operator} code. Never share it: we will not ask you for it.")
    return fold(translate(msgid, language, code=code, operator=operator))


def money_out(sent: Disbursement, outcome: str, payee: str, language: str) -> str:
    """`outcome` is the kind and the status, such as `payout.failed`."""
    amount, why = show_amount(sent.amount, sent.currency), reason(sent.code, language)
    return translate(_MONEY_OUT[outcome], language, amount=amount, payee=payee, reason=why)


def pin_warning(change: str, operator: str, language: str) -> str:
    return translate(_PIN_WARNINGS[change], language, operator=operator)
