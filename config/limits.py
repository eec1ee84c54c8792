"""Limits shared by every channel. docs/limits.md explains each."""

from decimal import Decimal
from typing import Annotated

from pydantic import Field, PositiveInt

from config.providers import Country, Currency
from config.section import Section

Amount = Annotated[Decimal, Field(gt=0, le=10**12, decimal_places=0)]


class AmountLimits(Section):
    """In whole major units of one currency."""

    per_payment: Amount
    per_day: Amount


def _amounts(per_payment: int) -> AmountLimits:
    return AmountLimits(per_payment=Decimal(per_payment), per_day=Decimal(2 * per_payment))


DEFAULT_AMOUNTS = {
    "KES": _amounts(250_000),
    "UGX": _amounts(7_000_000),
    "TZS": _amounts(5_000_000),
    "RWF": _amounts(3_000_000),
    "GHS": _amounts(25_000),
    "NGN": _amounts(3_000_000),
    "ZAR": _amounts(40_000),
    "ZMW": _amounts(50_000),
    "MWK": _amounts(3_000_000),
    "XOF": _amounts(2_000_000),
    "XAF": _amounts(2_000_000),
    "USD": _amounts(10_000),
    "EUR": _amounts(10_000),
}


class Limits(Section):
    # Adds to, or overrides, DEFAULT_AMOUNTS. A currency in neither cannot be used.
    amounts: dict[Currency, AmountLimits] = {}  # noqa: RUF012
    pin_tries: PositiveInt = 3
    pending_per_payer_and_merchant: PositiveInt = 100
    request_lifetime_s: PositiveInt = 15 * 60
    longest_request_lifetime_s: PositiveInt = 90 * 86_400
    name_checks_per_day: PositiveInt = 250_000
    name_checks_per_person_per_day: PositiveInt = 100
    calls_per_credential_per_s: PositiveInt = 5_000
    calls_per_address_per_s: PositiveInt = 1_000
    json_body_bytes: PositiveInt = 64 * 1024
    upload_bytes: PositiveInt = 20 * 1024 * 1024
    rows_per_file: PositiveInt = 100_000
    bulk_requests_per_s: PositiveInt = 50
    bulk_uploads_per_day: PositiveInt = 200

    code_lifetime_s: PositiveInt = 300
    code_tries: PositiveInt = 5
    codes_per_number_per_hour: PositiveInt = 10
    codes_per_address_per_hour: PositiveInt = 2_000
    codes_per_country_per_hour: PositiveInt = 20_000
    codes_per_day: PositiveInt = 100_000
    code_countries: frozenset[Country] = frozenset(
        {"KE", "UG", "TZ", "RW", "GH", "NG", "ZA", "ZM", "MW", "CI", "BJ", "CM", "US"}
    )
    card_tries_per_number_per_hour: PositiveInt = 10
    card_tries_per_address_per_hour: PositiveInt = 60
    card_failures_per_payee_per_hour: PositiveInt = 200
    pin_reset_cooling_off_s: PositiveInt = 24 * 3600

    def for_currency(self, currency: str) -> AmountLimits | None:
        return self.amounts.get(currency) or DEFAULT_AMOUNTS.get(currency)
