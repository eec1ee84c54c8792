"""Phone numbers as people type them, and what a number says about its owner."""

import re
from functools import cache, lru_cache

import phonenumbers

from payments.errors import Invalid

_DIALLABLE = re.compile(r"\+?[\d\s().\-/\u2010-\u2015]{4,30}")
# Contact lists wrap copied numbers in invisible direction marks.
_DIRECTION_MARKS = dict.fromkeys([0x200E, 0x200F, *range(0x202A, 0x202F)])


@cache
def _usual_mobile(country: str) -> tuple[re.Pattern[str], str]:
    """Most numbers come in these forms, which are far quicker to match than to parse."""
    known = phonenumbers.PhoneMetadata.metadata_for_region(country)
    if known is None or known.mobile is None:
        raise Invalid("unknown_country", f"{country} is not a country code such as KE.")
    trunk = (
        "|0" if known.national_prefix == "0" and not known.national_prefix_transform_rule else ""
    )
    pattern = rf"(?:[+ ]?{known.country_code}{trunk})({known.mobile.national_number_pattern})"
    return re.compile(pattern, re.ASCII), f"+{known.country_code}"


def parse_msisdn(text: str, country: str) -> str:
    """Return E.164. A number with no country code is read in `country`."""
    usual, prefix = _usual_mobile(country)
    found = usual.fullmatch(text)
    return prefix + found[1] if found else _parse_any(text, country)


def _parse_any(text: str, country: str) -> str:
    text = text.translate(_DIRECTION_MARKS).strip()
    if _DIALLABLE.fullmatch(text):
        # A plus is often lost: form posts turn it into a space, and spreadsheets drop it.
        for candidate in (text, "+" + text.removeprefix("00")):
            try:
                number = phonenumbers.parse(candidate, country)
            except phonenumbers.NumberParseException:
                continue
            if phonenumbers.is_valid_number(number):
                return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    raise Invalid(
        "invalid_msisdn",
        f"The msisdn is not a valid phone number, in {country} or with a country code.",
    )


@lru_cache(maxsize=16_384)
def country_of(msisdn: str) -> str:
    return phonenumbers.region_code_for_number(phonenumbers.parse(msisdn)) or "ZZ"


def time_zone_of(msisdn: str) -> str:
    from phonenumbers import timezone  # Its tables are large, and few processes need them.

    zone = timezone.time_zones_for_number(phonenumbers.parse(msisdn))[0]
    return "UTC" if zone == timezone.UNKNOWN_TIMEZONE else zone


def mask(msisdn: str) -> str:
    return f"{msisdn[:5]}***{msisdn[-3:]}"
