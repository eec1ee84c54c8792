"""A provider's own record, which outlives a restart of the demo."""

from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import msgspec
from babel.numbers import get_currency_precision

Entry = TypeVar("Entry")
Operation = Literal["collect", "refund", "payout"]


class Transaction(msgspec.Struct, kw_only=True):
    id: str  # What the provider's API knows it by.
    operation: Operation
    msisdn: str
    amount: Decimal  # In major units.
    currency: str
    reference: str = ""
    key: str | None = None  # The gateway's, where the provider is told it.
    callback_url: str | None = None
    refund_of: str | None = None
    status: Literal["pending", "succeeded", "failed"] = "pending"
    # The simulators' own word for a failure, or a provider's code.
    reason: str | None = None
    receipt: str | None = None
    fee: Decimal = Decimal(0)
    faults: frozenset[str] = frozenset()
    at: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))

    def text(self, amount: Decimal | None = None) -> str:
        places = get_currency_precision(self.currency)
        return f"{self.amount if amount is None else amount:.{places}f}"

    def summary(self) -> dict[str, Any]:
        shown = ("id", "operation", "msisdn", "currency", "reference", "key", "receipt", "status")
        return {name: getattr(self, name) for name in shown} | {
            "amount": self.text(),
            "at": self.at.isoformat(),
        }


class Journal(dict[str, Entry], Generic[Entry]):
    """Entries by id. Each save appends a line, and the last line of an id wins."""

    def __init__(self, path: Path, shape: type[Entry]) -> None:
        self._file = path.open("a+b", buffering=0)
        saved = path.read_bytes()
        whole_lines = saved[: saved.rfind(b"\n") + 1]
        self._file.truncate(len(whole_lines))  # A kill can leave half a line.
        for line in whole_lines.splitlines():
            name, entry = msgspec.json.decode(line)
            self[name] = msgspec.convert(entry, shape)

    def save(self, name: str, entry: Entry) -> None:
        self[name] = entry
        self._file.write(msgspec.json.encode([name, entry]) + b"\n")

    def close(self) -> None:
        self._file.close()
