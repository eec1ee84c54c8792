"""People: one account each, which a phone number points to."""

import unicodedata
from collections.abc import Collection
from datetime import datetime
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from payments import pins
from payments.core import Core
from payments.errors import Forbidden, Invalid, NotFound, after_commit
from payments.money import currency_of
from payments.phones import country_of, time_zone_of

LONGEST_NAME = 60
# Short enough that a prompt holds the payee whole on the smallest screen.
LONGEST_DISPLAY_NAME = 30


class Account(Struct, frozen=True):
    id: str
    kind: Literal["person", "merchant"]
    msisdn: str | None
    name: str | None
    display_name: str | None
    country: str
    currency: str
    time_zone: str
    language: str | None
    member_number: str | None
    preferred_source: str | None
    active: bool
    registered_at: datetime | None
    pin_state: Literal["none", "member_number", "reset_code", "set"]
    # Also the end of the cooling-off period after a reset.
    pin_locked_until: datetime | None
    pin_changed_by: str | None

    @property
    def registered(self) -> bool:
        return self.registered_at is not None


COLUMNS = ", ".join(Account.__struct_fields__)


@lru_cache(maxsize=16_384)
def place_of(msisdn: str) -> dict[str, str]:
    country = country_of(msisdn)
    return {"country": country, "currency": currency_of(country), "time_zone": time_zone_of(msisdn)}


def clean_name(name: str, longest: int = LONGEST_NAME) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not any(character.isalpha() for character in name):
        raise Invalid("invalid_name", "The name must have a letter in it.")
    if len(name) > longest:
        raise Invalid("name_too_long", f"The name is over {longest} characters.", longest=longest)
    if any(unicodedata.category(c) in ("Cc", "Cs") or "\u202a" <= c <= "\u202e" for c in name):
        raise Invalid("invalid_name", "The name holds a control character.")
    return name


def short_name(name: str) -> str:
    """`Amina W.`: enough to recognise a person, too little to harvest."""
    given, *others = name.split()
    given = given[: LONGEST_DISPLAY_NAME - 3]
    return f"{given} {others[-1].upper()[0]}." if others else given


async def find(core: Core, msisdn: str) -> Account | None:
    return await core.db.first(Account, f"SELECT {COLUMNS} FROM accounts WHERE msisdn = $1", msisdn)


async def find_many(core: Core, numbers: Collection[str]) -> dict[str | None, Account]:
    """By number."""
    found = await core.db.all(
        Account, f"SELECT {COLUMNS} FROM accounts WHERE msisdn = ANY ($1)", list(numbers)
    )
    return {account.msisdn: account for account in found}


async def get(core: Core, account_id: str) -> Account:
    found = await core.db.first(
        Account, f"SELECT {COLUMNS} FROM accounts WHERE id = $1", account_id
    )
    if found is None:
        raise NotFound("account_not_found", "There is no such account.")
    return found


async def find_or_open(core: Core, msisdn: str) -> Account:
    [account] = await core.db.all(
        Account, f"SELECT {COLUMNS} FROM person($1, $2)", msisdn, place_of(msisdn)
    )
    return account


async def register(
    core: Core,
    msisdn: str,
    name: str,
    pin: str,
    *,
    language: str | None = None,
    operation_id: str | None = None,
) -> Account:
    """Give the number's account a name, a PIN and a wallet. A guest keeps all that they had."""
    if not core.settings.wallets:
        raise Forbidden("wallets_off", "Accounts are opened in the operator's own wallet system.")
    name = clean_name(name)
    pins.check_strength(pin, msisdn)
    account = await find_or_open(core, msisdn)
    await core.db.value(
        "SELECT register($1, $2, $3, $4, NULL, $5, 'set', $6)",
        account.id,
        name,
        short_name(name),
        language,
        pins.proof(core, account.id, pin),
        operation_id,
    )
    with after_commit():
        return await get(core, account.id)


async def set_language(core: Core, account_id: str, language: str) -> None:
    await core.db.value("UPDATE accounts SET language = $2 WHERE id = $1", account_id, language)
