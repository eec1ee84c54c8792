"""The tables of limits and settings say what the code does."""

import re

import pytest

from config.http import HttpSettings
from config.limits import DEFAULT_AMOUNTS, Limits
from config.settings import Settings
from config.ussd import UssdSettings
from gateway.ussd import callbacks
from gateway.web.merchant import developers
from payments import accounts, destinations, housekeeping, links, requests, sign_in, webhooks
from payments.console_users import passwords, sessions, users
from payments.links import caps
from payments.schedules import changes
from payments.tables import reading
from tests.support.manual import ROOT

DAY = 86_400
UNITS = {"minute": 60, "hour": 3_600, "day": DAY, "KiB": 1024, "MiB": 1024**2}
FIXED = {
    "Reminders of one request": [requests.REMINDERS_PER_HOUR],
    "Characters in a description": [requests.LONGEST_DESCRIPTION],
    "Characters in a reference": [requests.LONGEST_REFERENCE],
    "Characters in a merchant's name": [accounts.LONGEST_DISPLAY_NAME],
    "Characters in a person's name": [accounts.LONGEST_NAME],
    "A payer's session": [sign_in.PAYER_SESSION_S],
    "A guest's session": [sign_in.GUEST_SESSION_S, sign_in.UNVERIFIED_GUEST_SESSION_S],
    "Characters in a password": [passwords.SHORTEST, passwords.LONGEST],
    "Tries at signing in": [
        sessions.TRIES_PER_USER_AND_ADDRESS,
        sessions.TRIES_PER_USER,
        sessions.TRIES_PER_ADDRESS,
    ],
    "Wrong second-factor codes": [users.WRONG_CODES],
    "A console session": [sessions.STAFF_SESSION_S, sessions.OPERATOR_SESSION_S],
    "An invitation's life": [users.INVITATION_DAYS * DAY],
    "A merchant's staff": [users.MOST_PER_MERCHANT],
    "A merchant's API keys": [developers.MOST_KEYS],
    "Unapproved PIN prompts": [caps.UNPAID_PROMPTS_PER_NUMBER_PER_DAY],
    "PIN prompts from one address": [caps.PROMPTS_PER_ADDRESS_PER_HOUR],
    "Tries at a single-use link": [caps.HOLDS_PER_DAY],
    "A link's longest": [links.LONGEST_LIFETIME_S],
    "Payments in a schedule's": [changes.LARGEST_COUNT],
    "New amounts": [changes.NEW_AMOUNTS_A_DAY],
    "A statement file": [reading.LARGEST_FILE_BYTES, reading.MOST_ROWS],
    "A merchant's endpoints": [webhooks.MOST_ENDPOINTS],
    "Characters in a URL": [destinations.LONGEST_URL],
    "Events in one replay": [webhooks.MOST_REPLAYED],
    "Events and delivery logs": [housekeeping.EVENT_DAYS * DAY],
    "A USSD hop's body": [callbacks.LARGEST_BODY_BYTES],
    "Idempotency keys are kept": [housekeeping.IDEMPOTENCY_KEY_DAYS * DAY],
}


def rows_of(name):
    lines = (ROOT / "docs" / name).read_text().splitlines()
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines if "| " in line]


def figures(cell):
    found = re.findall(rf"(\d[\d,]*) ?({'|'.join(UNITS)})?", cell)
    return [int(digits.replace(",", "")) * UNITS.get(unit, 1) for digits, unit in found]


def test_every_configured_limit_has_its_default():
    stated = {setting: default for _, default, setting, _ in rows_of("limits.md")[1:] if setting}
    defaults = Limits().model_dump(exclude={"amounts"})
    assert stated.pop("code_countries") == ", ".join(sorted(defaults.pop("code_countries")))
    assert stated.pop("amounts.KES.per_payment") == "; ".join(
        f"{currency} {most.per_payment:,}" for currency, most in DEFAULT_AMOUNTS.items()
    )
    assert stated.pop("amounts.KES.per_day") == "twice that"
    assert all(most.per_day == 2 * most.per_payment for most in DEFAULT_AMOUNTS.values())
    defaults["http.most_calls_in_flight"] = HttpSettings().most_calls_in_flight
    defaults["ussd.most_hops_in_flight"] = UssdSettings().most_hops_in_flight
    assert {name: figures(cell) for name, cell in stated.items()} == {
        name: [default] for name, default in defaults.items()
    }


def test_fixed_limits_have_their_values():
    stated = {
        start: figures(row[1])
        for row in rows_of("limits.md")
        for start in FIXED
        if row[0].startswith(start)
    }
    assert stated == FIXED


@pytest.mark.parametrize("section", [Settings, HttpSettings])
def test_every_setting_is_explained(section):
    stated = {row[0].strip("[]"): row[1] for row in rows_of("settings.md")}
    assert set(section.model_fields) - {"http"} <= set(stated)
    for name, field in section.model_fields.items():
        if isinstance(field.default, str | int | float):
            shown = stated[name].replace(",", "").lower()
            assert shown == str(field.default).lower().removesuffix(".0"), name
