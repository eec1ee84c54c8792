"""Providers' statement files. A row that cannot be read is named, never guessed at or skipped."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Literal

from payments.errors import Invalid
from payments.phones import parse_msisdn
from payments.providers.base import StatementLine
from payments.tables import cells
from payments.tables.reading import Column, Row, read_table

_RECEIPTS = ("receipt no", "receipt number", "financial transaction id", "source id", "source")
_DATES = ("completion time", "completed at", "transaction date", "date time", "timestamp")
_COLUMNS = (
    Column("receipt", (*_RECEIPTS, "transaction id", "trans id", "id")),
    Column("date", (*_DATES, "created utc", "created", "time")),
    Column("amount", ("paid in", "gross", "credit", "money in")),
    Column("withdrawn", ("paid out", "debit", "money out"), required=False),
    Column("time", required=False),
    Column("fee", ("fees", "charges"), required=False),
    Column("currency", required=False),
    Column("status", ("transaction status",), required=False),
    Column("type", ("reason type", "reporting category", "transaction type"), required=False),
    Column("details", ("description",), required=False),
    Column(
        "reference",
        ("a/c no", "account no", "bill reference", "external id", "external transaction id"),
        required=False,
    ),
    Column("phone", ("msisdn", "other party info", "from"), required=False),
    Column("linked transaction id", required=False),
    Column("balance transaction id", required=False),
)
_MOVED = {"completed", "complete", "success", "successful", "succeeded", "paid", "available"}
_NOT_MOVED = {"failed", "declined", "cancelled", "canceled", "expired", "rejected", "pending"}
# Some files give these without a minus.
_ALWAYS_OUT = {"refund", "payout", "withdrawal", "fee"}
_TOTALS = re.compile(r"(grand |sub ?)?totals?\b|(opening|closing) balance", re.IGNORECASE)
_REVERSAL = re.compile(r"revers|dispute|charge ?back")
_FEE = re.compile(r"(\b|_)(fee|charges?|commission|excise duty)$|^fees?\b")
_BEFORE_NAME = re.compile(r"\s[-\u2010-\u2015]\s")
_LONGEST_HANDLE = 100
_FAULTS_NAMED = 10


@dataclass(frozen=True)
class StatementFile:
    name: str
    data: bytes
    # For what the file itself does not say.
    currency: str | None
    country: str
    zone: tzinfo
    day_first: bool | None = None

    def lines(self) -> Iterator[StatementLine]:
        """Raises `Invalid` at the end if any row was at fault, so read it through before use."""
        faults: list[str] = []
        try:
            for row in read_table(self.data, _COLUMNS):
                try:
                    yield from self._lines_of(row)
                except Invalid as refusal:
                    faults.append(f"Line {row.line}: {refusal.detail}")
                    if len(faults) == _FAULTS_NAMED:
                        break
        except Invalid as refusal:
            faults.append(refusal.detail)
        if faults:
            summary = f"{self.name} cannot be read, and nothing was booked."
            raise Invalid("unreadable_statement", "\n".join([summary, *faults]))

    @cached_property
    def _day_first_as_shown(self) -> bool | None:
        return cells.day_first_in(row["date"] for row in read_table(self.data, _COLUMNS))

    def _moment(self, row: Row) -> datetime:
        text = f"{row['date']} {row['time']}".strip()
        zone = UTC if "utc" in row.heading("date").casefold() else self.zone
        try:
            return cells.moment(text, zone, self.day_first)
        except Invalid as refusal:
            if refusal.code != "date_ambiguous":
                raise
        return cells.moment(text, zone, self._day_first_as_shown)

    def _lines_of(self, row: Row) -> list[StatementLine]:
        if _is_total(row) or not _moved_money(row):
            return []
        receipt = cells.digits(row["receipt"] or row["balance transaction id"])
        if not 0 < len(receipt) <= _LONGEST_HANDLE:
            raise Invalid("receipt_missing", "The receipt is empty or too long.")
        currency = row["currency"].upper() or self.currency
        if currency is None or not re.fullmatch("[A-Z]{3}", currency):
            raise Invalid("currency_missing", "The currency is not given as a three-letter code.")
        at, amount = self._moment(row), _amount(row, currency)
        moved = StatementLine(
            kind=_kind(row, amount),
            receipt=receipt,
            amount=amount,
            currency=currency,
            at=at,
            reference=cells.digits(row["reference"])[:_LONGEST_HANDLE] or None,
            provider_ref=row["linked transaction id"][:_LONGEST_HANDLE] or None,
            msisdn=self._payer(row["phone"]),
        )
        fee = cells.amount(row["fee"] or "0", currency)
        # Beside a gross amount, a negative fee is one given back. Elsewhere its sign is a style.
        fee = -fee if row.heading("amount").casefold() == "gross" else -abs(fee)
        charged = StatementLine(kind="fee", receipt=receipt, amount=fee, currency=currency, at=at)
        return [line for line in (moved, charged) if line.amount]

    def _payer(self, party: str) -> str | None:
        """As in "254722000001 - A NAME". Statements often mask the number."""
        with suppress(Invalid):
            return parse_msisdn(cells.digits(_BEFORE_NAME.split(party)[0]), self.country)
        return None


def _is_total(row: Row) -> bool:
    labelled = _TOTALS.match(next(cell for cell in row.cells if cell))
    return bool(labelled) and not any(c.isdigit() for c in row["receipt"] + row["date"])


def _moved_money(row: Row) -> bool:
    status = row["status"].casefold()
    if row.has("status") and status not in _MOVED | _NOT_MOVED:
        raise Invalid("status_unknown", f"The status {status[:24]!r} is not one that we know.")
    return status not in _NOT_MOVED


def _amount(row: Row, currency: str) -> int:
    if not (row["amount"] or row["withdrawn"]):
        raise Invalid("amount_malformed", "The row has no amount.")
    paid_in, withdrawn = (cells.amount(row[n] or "0", currency) for n in ("amount", "withdrawn"))
    if paid_in and withdrawn:
        raise Invalid("amount_malformed", "The row has money both in and out.")
    unsigned_out = not row.has("withdrawn") and row["type"].casefold() in _ALWAYS_OUT
    return -abs(withdrawn or paid_in) if withdrawn or unsigned_out else paid_in


def _kind(row: Row, amount: int) -> Literal["collect", "reversal", "fee", "other"]:
    words = (row["type"] or row["details"]).casefold()
    if _REVERSAL.search(words):
        return "reversal"
    if amount > 0:
        return "collect"
    return "fee" if _FEE.search(words) else "other"
