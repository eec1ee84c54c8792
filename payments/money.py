"""Amounts: integer minor units inside, decimal strings in major units outside."""

import re
from decimal import Decimal
from functools import cache

from babel.numbers import get_currency_precision, get_territory_currencies

from payments.errors import Invalid

_PLAIN = re.compile(r"([0-9]+)(?:\.([0-9]+))?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:([, '\u00a0\u202f])[0-9]{3})(?:\1[0-9]{3})*(?:\.[0-9]+)?")
_EXPONENT = re.compile(r"[0-9.]+[eE][+-]?[0-9]+")
# Keeps every sum of amounts far inside a 64-bit integer.
_MOST_DIGITS = 12


@cache
def decimals(currency: str) -> int:
    return get_currency_precision(currency)


@cache
def currency_of(country: str) -> str:
    currencies = get_territory_currencies(country)
    if not currencies:
        raise Invalid("unknown_country", f"No currency is known for the country {country!r}.")
    return str(currencies[0])


def parse_amount(text: str, currency: str) -> int:
    """Read `150`, `150.00` or `1,000.50` as minor units. Nothing is ever rounded."""
    text = text.strip()
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    plain = _PLAIN.fullmatch(text)
    if plain is None:
        raise _not_an_amount(text)
    places = decimals(currency)
    whole, fraction = plain[1].lstrip("0"), plain[2] or ""
    # "5.000" is five thousand to many people, so three places are never taken for padding.
    if len(fraction) > max(places, 2) or fraction[places:].strip("0"):
        raise Invalid(
            "amount_too_precise",
            f"The amount has too many decimals: {currency} has {places}. It is never rounded.",
            decimals=places,
        )
    if len(whole) > _MOST_DIGITS:
        raise Invalid("amount_too_large", f"The amount has more than {_MOST_DIGITS} digits.")
    minor = int("0" + whole + fraction[:places].ljust(places, "0"))
    if minor == 0:
        raise Invalid("amount_not_positive", "The amount is zero; it must be more than that.")
    return minor


def _not_an_amount(text: str) -> Invalid:
    if text.startswith("-"):
        return Invalid("amount_not_positive", "The amount is negative; it must be above zero.")
    if _EXPONENT.fullmatch(text):
        return Invalid("amount_malformed", "The amount has an exponent; write it out in full.")
    if "," in text:
        return Invalid(
            "amount_malformed",
            "The comma in the amount is ambiguous; put a point before decimals, as in 1000.50.",
        )
    return Invalid("amount_malformed", "The amount is not a number such as 150 or 150.00.")


def to_minor(major: Decimal, currency: str) -> int:
    minor = major.scaleb(decimals(currency))
    if minor != minor.to_integral_value():
        raise Invalid("amount_too_precise", f"{major} has too many decimals for {currency}.")
    return int(minor)


def to_major(minor: int, currency: str) -> Decimal:
    return Decimal(minor).scaleb(-decimals(currency))


def format_amount(minor: int, currency: str) -> str:
    """For programs: `1500.00`."""
    return f"{to_major(minor, currency):f}"


def show_amount(minor: int, currency: str) -> str:
    """For people: `KES 1,500.00`."""
    return f"{currency} {to_major(minor, currency):,f}"
