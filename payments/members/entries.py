"""Members as a file or the API gives them, each made sound or given its fault."""

import re
from collections.abc import Mapping

from anyascii import anyascii
from babel import Locale
from msgspec import Struct
from msgspec.structs import replace

from payments.accounts import clean_name
from payments.core import Core
from payments.errors import Invalid
from payments.limits import amount_limits
from payments.money import currency_of
from payments.phones import country_of
from payments.tables import cells
from payments.tables.reading import Column
from payments.uploaded import PHONE, check_currency, phone_in, rows_of

_MEMBER_NUMBER = re.compile(r"(?=.*[A-Za-z1-9])[A-Za-z0-9 ./_#-]{1,30}")
_OPENING = Column("opening balance", ("balance", "opening", "salio", "solde"), required=False)
_COLUMNS = (
    PHONE,
    Column("name", ("full name", "member name", "names", "jina", "nom")),
    Column(
        "member number",
        ("member no", "member id", "membership number", "membership no", "namba ya mwanachama"),
    ),
    Column("language", ("lugha", "langue"), False),
    _OPENING,
)


class Entry(Struct, frozen=True):
    """As it was written."""

    line: int
    phone: str
    name: str
    member_number: str
    language: str
    opening_balance: str
    currency: str


class Member(Struct, frozen=True):
    line: int
    msisdn: str
    name: str
    member_number: str
    language: str | None
    opening: int
    currency: str


class Fault(Struct, frozen=True):
    line: int
    code: str
    detail: str


class Roll:
    """Collects entries. `languages` are those of the menus, by code, under their own names."""

    def __init__(self, core: Core, languages: Mapping[str, str]) -> None:
        self.entries: list[Member | Fault] = []
        self._settings = core.settings
        self._codes = ", ".join(languages)
        self._languages = {
            anyascii(name).lower(): code
            for code, own_name in languages.items()
            for name in (code, own_name, Locale(code).english_name or code)
        }
        # By phone number and by member number: the first entry to have it, and its position.
        self._claims: dict[str, tuple[Member, int]] = {}

    def add(self, entry: Entry) -> None:
        try:
            member = self._member(entry)
            self._claim(member)
            self.entries.append(member)
        except Invalid as fault:
            self.entries.append(Fault(entry.line, fault.code, fault.detail))

    def _member(self, entry: Entry) -> Member:
        msisdn = phone_in(entry.phone, self._settings.country)
        currency = currency_of(country_of(msisdn))
        amount_limits(self._settings.limits, currency)
        member_number = cells.digits(entry.member_number.strip())
        if not _MEMBER_NUMBER.fullmatch(member_number):
            raise Invalid(
                "invalid_member_number", "A member number is 1 to 30 plain letters and digits."
            )
        language = self._languages.get(anyascii(entry.language).strip(" .").lower())
        if entry.language.strip() and language is None:
            raise Invalid("unknown_language", f"The language must be one of {self._codes}.")
        opening = self._opening(entry, currency)
        name = clean_name(entry.name)
        return Member(entry.line, msisdn, name, member_number, language, opening, currency)

    def _opening(self, entry: Entry, currency: str) -> int:
        if entry.opening_balance.strip() == "":
            return 0
        opening = cells.amount(entry.opening_balance, currency)
        if opening < 0:
            raise Invalid("amount_not_positive", "An opening balance cannot be negative.")
        if opening:
            # A foreign number's wallet holds its own country's money, and 500 must not change kind.
            check_currency(entry.currency or currency_of(self._settings.country), currency)
        return opening

    def _claim(self, member: Member) -> None:
        """Of two entries that disagree, neither can be trusted with an opening balance."""
        member_key = re.sub(r"[\W_]", "", member.member_number).upper().lstrip("0")
        for what, claim in (("phone", member.msisdn), ("member", member_key)):
            first, position = self._claims.setdefault(claim, (member, len(self.entries)))
            if first is member:
                continue
            if replace(first, line=member.line) == member:
                raise Invalid("duplicate_row", f"It repeats line {first.line}.")
            clash = f"has the same {what} number and other details."
            self.entries[position] = Fault(
                first.line, "rows_disagree", f"Line {member.line} {clash}"
            )
            raise Invalid("rows_disagree", f"Line {first.line} {clash}")


async def read_file(core: Core, data: bytes, languages: Mapping[str, str]) -> Roll:
    roll = Roll(core, languages)
    async for row in rows_of(data, _COLUMNS, _OPENING, core.settings.limits):
        if row.fault:
            roll.entries.append(Fault(row.line, row.fault.code, row.fault.detail))
        else:
            roll.add(Entry(row.line, *row.cells))
    return roll
