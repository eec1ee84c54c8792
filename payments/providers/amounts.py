"""Refusing a sum that a provider cannot move, before anything is claimed."""

from payments.errors import Invalid
from payments.money import decimals, show_amount


def check_whole(provider: str, amount: int, currency: str) -> None:
    if amount % 10 ** decimals(currency):
        raise Invalid(
            "amount_too_precise",
            f"{provider} moves only whole {currency}, and {show_amount(amount, currency)} is "
            "never rounded.",
            decimals=0,
        )


def check_range(provider: str, amount: int, currency: str, least: int, most: int) -> None:
    if amount < least:
        limit = show_amount(least, currency)
        raise Invalid("amount_too_small", f"{provider} moves no less than {limit}.", limit=limit)
    if amount > most:
        limit = show_amount(most, currency)
        raise Invalid("amount_too_large", f"{provider} moves no more than {limit}.", limit=limit)
