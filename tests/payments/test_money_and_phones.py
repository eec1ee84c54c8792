import re
from decimal import Decimal

import phonenumbers
import pytest
from hypothesis import given
from hypothesis import strategies as st

from payments.errors import Invalid
from payments.money import format_amount, parse_amount, show_amount
from payments.phones import parse_msisdn


@pytest.mark.parametrize(
    ("text", "currency", "minor"),
    [
        ("150", "KES", 15000),
        (" 150.5 ", "KES", 15050),
        ("1,000", "KES", 100000),
        ("1 000 000.25", "KES", 100000025),
        ("007", "USD", 700),
        ("0.01", "USD", 1),
        ("5000", "UGX", 5000),
        ("5000.00", "UGX", 5000),
    ],
)
def test_amounts_as_people_type_them(text, currency, minor):
    assert parse_amount(text, currency) == minor


@pytest.mark.parametrize(
    ("text", "currency", "code"),
    [
        ("1.005", "KES", "amount_too_precise"),
        ("5.000", "KES", "amount_too_precise"),
        ("5.000", "UGX", "amount_too_precise"),
        ("5000.5", "UGX", "amount_too_precise"),
        ("0.00", "KES", "amount_not_positive"),
        ("-5", "KES", "amount_not_positive"),
        ("NaN", "KES", "amount_malformed"),
        ("1e3", "KES", "amount_malformed"),
        ("1,50", "KES", "amount_malformed"),
        ("1_000", "KES", "amount_malformed"),
        ("", "KES", "amount_malformed"),
        ("9" * 5000, "KES", "amount_too_large"),
    ],
)
def test_bad_amounts_are_refused_by_name(text, currency, code):
    with pytest.raises(Invalid) as refused:
        parse_amount(text, currency)
    assert refused.value.code == code


@given(st.integers(1, 10**12 - 1), st.sampled_from(["KES", "UGX", "USD"]))
def test_every_shown_amount_reads_back(minor, currency):
    assert parse_amount(format_amount(minor, currency), currency) == minor
    assert parse_amount(show_amount(minor, currency)[4:], currency) == minor


@given(st.text("0123456789.,-e ", max_size=10))
def test_an_accepted_amount_is_never_rounded(text):
    try:
        minor = parse_amount(text, "KES")
    except Invalid:
        return
    assert Decimal(text.replace(",", "").replace(" ", "")) * 100 == minor


@pytest.mark.parametrize(
    "typed",
    [
        "0711 000 001",
        "711000001",
        "254711000001",
        "+254 (0)711-000001",
        "00254711000001",
        " 254711000001",
        "\u202a+254\u00a0711\u2011000001\u202c",
    ],
)
def test_a_number_as_people_type_it(typed):
    assert parse_msisdn(typed, "KE") == "+254711000001"


@pytest.mark.parametrize("typed", ["256772000001", "00256772000001", " 256772000001"])
def test_a_foreign_number_that_lost_its_plus(typed):
    assert parse_msisdn(typed, "KE") == "+256772000001"


@pytest.mark.parametrize("typed", ["", "07110", "0711000001x2", "2.54711E+11", "0711-FLOWER"])
def test_what_is_not_a_number_is_refused(typed):
    with pytest.raises(Invalid, match="not a valid phone number"):
        parse_msisdn(typed, "KE")


def test_the_quick_reading_agrees_with_the_library_in_every_country():
    for country in phonenumbers.SUPPORTED_REGIONS:
        number = phonenumbers.example_number_for_type(country, phonenumbers.PhoneNumberType.MOBILE)
        if number is not None:
            e164 = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
            national = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
            for typed in (e164, e164[1:], re.sub(r"\D", "", national)):
                assert parse_msisdn(typed, country) == e164
