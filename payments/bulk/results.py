"""An upload's rows and what became of each, as a spreadsheet."""

from collections.abc import AsyncIterator

from payments.bulk import records
from payments.bulk.records import Row, Upload
from payments.core import Core
from payments.money import to_major
from payments.tables.writing import BYTE_ORDER_MARK, csv_line

_HEADER = (
    *("Line", "Phone", "Amount", "Currency", "Name", "Description", "Reference"),
    *("Name on record", "State", "Problem", "Request", "Request status", "Receipt"),
)
_PAGE = 500


async def as_csv(core: Core, upload: Upload) -> AsyncIterator[bytes]:
    """A page at a time."""
    yield (BYTE_ORDER_MARK + csv_line(_HEADER)).encode()
    after_line = 0
    while rows := await records.rows(core.db, upload, _PAGE, after_line):
        yield "".join(_line(row, upload.currency) for row in rows).encode()
        after_line = rows[-1].line


def _line(row: Row, currency: str) -> str:
    return csv_line(
        (
            row.line,
            row.msisdn,
            row.amount and to_major(row.amount, currency),
            currency,
            row.name,
            row.description,
            row.reference,
            row.name_check and row.name_check.name,
            row.state,
            row.detail,
            row.request_id,
            row.request_status,
            row.receipt,
        )
    )
