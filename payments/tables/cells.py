"""Amounts, numbers and dates, as spreadsheets leave them. What is ambiguous is refused."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal

from dateutil import parser

from payments.errors import Invalid
from payments.money import decimals, parse_amount

_SIGNS = {
    "KES": ("KSH", "KSHS"),
    "UGX": ("USH", "USHS"),
    "TZS": ("TSH", "TSHS"),
    "USD": ("$", "US$"),
    "EUR": ("€",),
    "NGN": ("₦",),
    "GHS": ("₵", "GH₵"),
    "ZAR": ("R",),
}
_UNIT = re.compile(r"([A-Z$€£₦₵]+)\.?")
_SIGNED = re.compile(r"\((.*)\)|-(.*)|(.*)-")
_DECIMAL_COMMA = re.compile(r"[^,]*,[0-9]{1,2}|[1-9][0-9]{0,2}(\.[0-9]{3}){2,}")
_EXPONENT = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+[eE][+-]?|[eE][+-])[0-9]{1,3}")
_NUMERIC_DATE = re.compile(r"(?<![0-9:./-])([0-9]{1,2})([./ -])([0-9]{1,2})\2([0-9]{4}|[0-9]{2})\b")
_SERIAL_DATE = re.compile(r"[3-6][0-9]{4}(?:[.,][0-9]+)?")
_SERIAL_EPOCH = "1899-12-30"
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3}
_LONGEST_CELL = 64


def _bare(text: str) -> str:
    """Without the marks that keep a cell as text: a leading apostrophe, or ="..."."""
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]
    return text.removeprefix("'")


def digits(text: str) -> str:
    """An identifier, such as a phone number or receipt, that may have been taken for a number."""
    text = _bare(text)
    if _EXPONENT.fullmatch(text):
        raise Invalid(
            "number_damaged",
            f"{text[:24]} was damaged by a spreadsheet, which dropped its last digits;"
            " format the column as text and enter it again.",
        )
    whole = re.fullmatch(r"([0-9]{7,})[.,]0+", text)
    return whole[1] if whole else text


def amount(text: str, currency: str) -> int:
    """Signed minor units, from the likes of `1,500.00`, `1.500,00`, `(20)` and `KSh 150/=`."""
    if len(text) > _LONGEST_CELL:
        raise Invalid("amount_malformed", "The amount is not a number such as 150 or 150.00.")
    number = unicodedata.normalize("NFKC", _bare(text)).upper()
    number = number.replace("\u2212", "-").replace("\u2019", "'")
    number = number.removesuffix("/=").removesuffix("/-")
    if _EXPONENT.fullmatch(number):
        # Unless it shows every digit down to the minor unit, it may have been rounded.
        exact = Decimal(number.replace(",", "."))
        if int(exact.as_tuple().exponent) <= -decimals(currency):
            number = f"{exact.normalize():f}"
    elif unit := _UNIT.search(number):
        before, after = number[: unit.start()], number[unit.end() :]
        if unit[1] not in (currency, *_SIGNS.get(currency, ())) or (
            re.search(r"\d", before) and re.search(r"\d", after)
        ):
            raise Invalid("amount_malformed", f"{text!r} is not an amount in {currency}.")
        number = before + after
    signed = _SIGNED.fullmatch(number := number.strip())
    number = ("".join(signed.groups("")) if signed else number.removeprefix("+")).strip()
    # An accounting format shows zero as a dash.
    if (signed and not number) or re.fullmatch(r"0+([.,]0+)?", number):
        return 0
    if _DECIMAL_COMMA.fullmatch(number):
        number = number.translate({ord(","): ".", ord("."): ","})
    try:
        return parse_amount(re.sub(r"^\.", "0.", number), currency) * (-1 if signed else 1)
    except Invalid as refusal:
        raise Invalid(refusal.code, f"{text!r}: {refusal.detail}") from None


def day_first_in(dates: Iterable[str]) -> bool | None:
    """Whether a column puts the day first, if any of its dates can be read in only one way."""
    for text in dates:
        if (date := _NUMERIC_DATE.search(text)) and max(int(date[1]), int(date[3])) > 12:
            return int(date[1]) > 12
    return None


def moment(text: str, zone: tzinfo, day_first: bool | None) -> datetime:
    """A time that names no zone is read in `zone`."""
    text = _bare(text)
    try:
        read = _moment(text, day_first) if len(text) <= _LONGEST_CELL else None
    except (ValueError, OverflowError):
        read = None
    if read is None or not 1990 <= read.year <= 2100:
        raise Invalid("date_malformed", f"{text[:40]!r} is not a date such as 2027-01-31 14:05.")
    return read if read.tzinfo else read.replace(tzinfo=zone)


def _moment(text: str, day_first: bool | None) -> datetime | None:
    if _SERIAL_DATE.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return datetime.fromisoformat(_SERIAL_EPOCH) + timedelta(seconds=seconds)
    if date := _NUMERIC_DATE.search(text):
        first, second = int(date[1]), int(date[3])
        if day_first is None and first != second:
            raise Invalid(
                "date_ambiguous",
                f"{text!r} could have the day or the month first; say which, or write the year"
                " first.",
            )
        day, month = (first, second) if day_first else (second, first)
        year = date[4] if len(date[4]) == 4 else f"20{date[4]}"
        text = f"{year}-{month:02}-{day:02}{text[date.end() :]}"
    if not text.isdigit():
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    # The parser would read "UTC+3" as three hours behind.
    text = re.sub(r"(?:UTC|GMT)\s*(?=[+-])", "", text)
    # The two agree only if the text gave the year, the month and the day.
    one, other = (
        parser.parse(text, default=datetime.fromisoformat(default), tzinfos=_zone_offset_s)
        for default in ("2000-01-01", "2004-03-03")
    )
    return one if one == other else None


def _zone_offset_s(name: str | None, offset_s: int | None) -> int | None:
    if name is None or offset_s is not None:
        return offset_s
    if name not in _ZONE_HOURS:
        raise ValueError(name)
    return _ZONE_HOURS[name] * 3600
