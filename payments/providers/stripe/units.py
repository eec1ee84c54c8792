"""Stripe's amount units, which differ from ISO 4217's for a few currencies."""

from payments.money import decimals
from payments.providers.reports import CallFailed

# UGX and ISK have no decimals either, yet Stripe counts them in hundredths.
_WITHOUT_DECIMALS = frozenset(
    {"BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV"}
    | {"XAF", "XOF", "XPF"}
)
_LARGEST_AMOUNT = 99_999_999


def to_stripe(amount: int, currency: str) -> int:
    return amount * _scale(currency)


def from_stripe(amount: int, currency: str) -> int:
    minor, remainder = divmod(amount, _scale(currency))
    if remainder:
        raise CallFailed(f"Stripe's amount {amount} is no sum in {currency}")
    return minor


def largest_amount(currency: str) -> int:
    return _LARGEST_AMOUNT // _scale(currency)


def _scale(currency: str) -> int:
    places = 0 if currency in _WITHOUT_DECIMALS else max(2, decimals(currency))
    return int(10 ** (places - decimals(currency)))
