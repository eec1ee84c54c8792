"""Limits on amounts and counts, shared by every channel."""

from config.limits import AmountLimits, Limits
from payments.database import Queries
from payments.errors import Invalid
from payments.money import show_amount, to_minor


def amount_limits(limits: Limits, currency: str) -> AmountLimits:
    found = limits.for_currency(currency)
    if found is None:
        raise Invalid("unsupported_currency", f"The currency {currency[:8]!r} is not in use here.")
    return found


def check_amount(limits: Limits, amount: int, currency: str) -> None:
    most = to_minor(amount_limits(limits, currency).per_payment, currency)
    if amount > most:
        shown = show_amount(most, currency)
        raise Invalid(
            "amount_too_large", f"The amount is above the limit of {shown} a payment.", limit=shown
        )


async def use_allowance(
    db: Queries, name: str, most: int, window_s: int, *, code: str, what: str, uses: int = 1
) -> None:
    """Count the uses, or raise `LimitReached`. `what` finishes "The limit of N ..."."""
    await db.value(
        "SELECT use_allowance($1, $2, $3, $4, $5, $6)", name, most, window_s, code, what, uses
    )
