"""Turns a merchant's file into an upload's rows, each sound or with its fault named."""

from collections import Counter
from hashlib import sha256
from typing import NamedTuple

import msgspec

from payments import merchants, requests
from payments.bulk import records
from payments.bulk.records import State, Upload
from payments.core import Core
from payments.database import Key
from payments.errors import Forbidden, Invalid, after_commit
from payments.limits import check_amount
from payments.merchants import Merchant
from payments.tables import cells
from payments.tables.reading import Column
from payments.uploaded import PHONE, Written, check_currency, phone_in, rows_of

LONGEST_FILENAME = 255
_LONGEST = {
    "name": 200,
    "description": requests.LONGEST_DESCRIPTION,
    "reference": requests.LONGEST_REFERENCE,
}
_LONGEST_PHONE = 40
_AMOUNT = Column("amount", ("amount due", "due", "fee", "fees", "rent", "kiasi", "montant"))
_COLUMNS = (
    PHONE,
    _AMOUNT,
    Column("name", ("full name", "payer", "parent", "tenant", "customer", "jina", "nom"), False),
    Column("description", ("details", "narration", "memo", "note", "maelezo"), False),
    Column("reference", ("ref", "invoice", "invoice no", "account no", "admission no"), False),
)
_COPIED_AT_ONCE = 1_000


class _Stored(NamedTuple):
    line: int
    state: State
    msisdn: str
    name: str | None
    description: str | None
    reference: str | None
    amount: int | None = None
    fingerprint: bytes | None = None
    code: str | None = None
    detail: str | None = None


class _Reader:
    def __init__(self, core: Core, merchant: Merchant) -> None:
        self._limits = core.settings.limits
        self._merchant = merchant
        self._times_seen: Counter[bytes] = Counter()
        self._first_lines: dict[tuple[bytes, str], int] = {}

    def read(self, row: Written) -> _Stored:
        phone, amount, *texts, currency = row.cells
        name, description, reference = (
            text[:most] or None for text, most in zip(texts, _LONGEST.values(), strict=True)
        )
        read = _Stored(row.line, "faulty", phone[:_LONGEST_PHONE], name, description, reference)
        if row.fault:
            return read._replace(code=row.fault.code, detail=row.fault.detail)
        try:
            read = read._replace(msisdn=phone_in(phone, self._merchant.country))
            read = read._replace(amount=self._amount(amount, currency))
            for text, (column, most) in zip(texts, _LONGEST.items(), strict=True):
                if len(text) > most:
                    raise Invalid(f"{column}_too_long", f"The {column} is over {most} characters.")
            read = read._replace(reference=reference and cells.digits(reference))
            return read._replace(state="waiting", fingerprint=self._fingerprint(read))
        except Invalid as fault:
            return read._replace(code=fault.code, detail=fault.detail)

    def _amount(self, text: str, stated_currency: str) -> int:
        currency = self._merchant.currency
        check_currency(stated_currency, currency)
        amount = cells.amount(text, currency)
        if amount <= 0:
            raise Invalid("amount_not_positive", "The amount must be above zero.")
        check_amount(self._limits, amount, currency)
        return amount

    def _fingerprint(self, row: _Stored) -> bytes:
        """Survives re-saving, reordering and a corrected name.

        Rows that differ by name alone, such as two children's fees, are told apart by a count.
        """
        bill = _digest(row.msisdn, row.amount, _folded(row.description), _folded(row.reference))
        first_line = self._first_lines.setdefault((bill, _folded(row.name)), row.line)
        if first_line != row.line:
            raise Invalid(
                "duplicate_row", f"It repeats line {first_line}. To bill both, add references."
            )
        self._times_seen[bill] += 1
        return _digest(bill, self._times_seen[bill])


def _digest(*parts: object) -> bytes:
    return sha256(msgspec.json.encode(parts)).digest()[:16]


def _folded(text: str | None) -> str:
    """Without what a spreadsheet or our own export changes in passing."""
    return (text or "").casefold().lstrip("'0")


async def upload(
    core: Core, merchant_id: str, data: bytes, filename: str | None = None, key: Key | None = None
) -> Upload:
    """Store the file's rows for a preview. Nothing is sent until the merchant confirms it."""
    merchant, limits = await merchants.get(core, merchant_id), core.settings.limits
    if merchant.status != "approved":
        raise Forbidden(
            "merchant_not_approved", "Only a merchant whom the operator has approved may upload."
        )
    reader, stored, faulty, amount = _Reader(core, merchant), [], 0, 0
    async for row in rows_of(data, _COLUMNS, _AMOUNT, limits):
        stored.append(read := reader.read(row))
        faulty += read.state == "faulty"
        amount += (read.state == "waiting" and read.amount) or 0
    async with core.db.transaction() as tx:
        upload_id = await tx.once(
            str,
            key,
            "open_upload($1, $2, $3, $4, $5, $6)",
            *(merchant.id, filename and filename[:LONGEST_FILENAME], len(stored), faulty, amount),
            limits.bulk_uploads_per_day,
        )
        # A repeat of the key finds its rows in place.
        if await tx.value("SELECT created_at = now() FROM bulk_uploads WHERE id = $1", upload_id):
            for start in range(0, len(stored), _COPIED_AT_ONCE):
                await tx.connection.copy_records_to_table(
                    "bulk_rows",
                    columns=("upload_id", *_Stored._fields),
                    records=[(upload_id, *row) for row in stored[start : start + _COPIED_AT_ONCE]],
                )
    with after_commit():
        return await records.get(core, merchant.id, upload_id)
