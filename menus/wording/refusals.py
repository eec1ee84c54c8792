"""What a payer reads when `payments` says no, by the refusal's code."""

from menus.language import N_, translate
from menus.wording.outcomes import VERDICTS
from payments.errors import Refusal, Unavailable, Unconfirmed

_TOO_MANY = N_("Too many are open already. Try later.")
_CHANGED = N_("This has changed since it was shown. Please dial again.")
_BY_CODE = {
    **{code: VERDICTS[code] for code in ("pin_locked", "pin_not_set", "account_frozen")},
    "wrong_pin": N_("Wrong PIN."),
    "weak_pin": N_("That PIN is too easy to guess."),
    "invalid_msisdn": N_("Not a valid phone number."),
    "invalid_name": N_("Type your name in letters."),
    "name_too_long": N_("That name is too long."),
    "already_registered": N_("This number is already registered."),
    "amount_malformed": N_("Type an amount such as 150 or 150.50."),
    "amount_not_positive": N_("The amount must be above zero."),
    "amount_too_precise": N_("The amount has too many decimals."),
    "amount_too_large": N_("The amount is too large."),
    **dict.fromkeys(["amount_too_small", "amount_below_fee"], N_("The amount is too small.")),
    **dict.fromkeys(["unsupported_currency", "currency_mismatch"], N_("Not in your currency.")),
    "insufficient_funds": N_("Your balance is too low."),
    **dict.fromkeys(["daily_limit", "limit_reached"], N_("This would pass your daily limit.")),
    "no_wallet": N_("You have no wallet."),
    "own_account": N_("That is your own number."),
    "source_unavailable": N_("You have no way to pay this amount."),
    "payout_unavailable": N_("Money cannot be sent to this number."),
    "merchant_not_found": N_("No such till."),
    "payee_unavailable": N_("They cannot take payments now."),
    "blocked_by_payer": N_("The payer has blocked this business."),
    **dict.fromkeys(["merchant_not_approved", "not_approved"], N_("This account is not active.")),
    "request_not_found": VERDICTS["not_found"],
    "too_many_name_checks": N_("Too many name checks today."),
    **dict.fromkeys(["too_many_pending", "too_many_schedules"], _TOO_MANY),
    **dict.fromkeys(["schedule_not_found", "schedule_ended"], N_("That schedule has ended.")),
    **dict.fromkeys(["terms_changed", "not_next", "schedule_not_agreed"], _CHANGED),
    "too_late_to_skip": N_("It is too late to skip that payment."),
}
# Used in place of the plain wording when the refusal carries the fact that they name.
_WITH_FACT = {
    "wrong_pin": ("tries_left", VERDICTS["wrong_pin"]),
    "amount_too_large": ("limit", N_("The most is {limit}.")),
}
_OTHER = N_("This was refused. Contact customer care.")


def message_for(refusal: Refusal) -> str:
    """A catalogue message, to be filled in from `refusal.facts`."""
    fact, message = _WITH_FACT.get(refusal.code, ("", ""))
    return message if fact in refusal.facts else _BY_CODE.get(refusal.code, _OTHER)


def is_definite(error: Exception) -> bool:
    """An outage is no answer: an earlier call of the same hop may have committed."""
    return isinstance(error, Refusal) and not isinstance(error, Unavailable | Unconfirmed)


def explain(error: Exception, language: str) -> str | None:
    if isinstance(error, Refusal) and is_definite(error):
        return translate(message_for(error), language, **error.facts)
    return None
