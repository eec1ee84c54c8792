"""CSV and xlsx as numbered lines of text cells."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal

from payments.errors import Invalid

Lines = Iterator[tuple[int, list[str]]]

_SEPARATORS = ",;\t|"
_LARGEST_UNZIPPED_BYTES = 512 * 1024 * 1024
# Unlike the sheets, these are held in memory.
_LARGEST_OTHER_PARTS_BYTES = 64 * 1024 * 1024
_MOST_COLUMNS = 256
_LAST_LINE = 1_048_576
_MOST_SHEETS = 32


def readings_of(data: bytes) -> list[tuple[str, Lines]]:
    """Each way to read the file, by sheet name: a workbook's sheets, or a CSV's separators."""
    if data.startswith(b"PK\x03\x04"):
        return _sheets(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid(
            "unreadable_file", "The file is an old .xls or has a password; save it as xlsx or CSV."
        )
    try:
        fault_at = data.decode("utf-8-sig").find("\0")
    except UnicodeDecodeError as error:
        fault_at = error.start
    if fault_at >= 0:
        line = data.count(b"\n", 0, fault_at) + 1
        raise Invalid("not_utf8", f"Line {line} is not UTF-8 text; save as 'CSV UTF-8' or xlsx.")
    return [("", _csv_lines(data, separator)) for separator in _SEPARATORS]


def _csv_lines(data: bytes, separator: str) -> Lines:
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    # Strict, or a quote left open would swallow the rows after it.
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid("bad_quotes", f"Line {line} has a misplaced quote ({error}).") from None


@contextmanager
def _as_workbook() -> Iterator[None]:
    try:
        yield
    except Invalid:
        raise
    except Exception as error:  # A damaged workbook raises a dozen unrelated kinds.
        raise Invalid("unreadable_file", "The file is not a sound xlsx workbook.") from error


def _sheets(data: bytes) -> list[tuple[str, Lines]]:
    # Not calamine, which is faster but aborts the process on two cells that lie far apart.
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # About styles, which we do not read.
    with _as_workbook():
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        others = (part for part in parts if not part.filename.startswith("xl/worksheets/"))
        if (
            sum(part.file_size for part in parts) > _LARGEST_UNZIPPED_BYTES
            or sum(part.file_size for part in others) > _LARGEST_OTHER_PARTS_BYTES
        ):
            raise Invalid("file_too_large", "The workbook is too large unpacked; save it as CSV.")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if len(shown) > _MOST_SHEETS:
            raise Invalid("file_too_large", f"The workbook has over {_MOST_SHEETS} sheets.")
        for sheet in shown:
            sheet.reset_dimensions()  # Some exporters state them wrongly, which would cut rows.
        return [(sheet.title, _sheet_lines(sheet.iter_rows(values_only=True))) for sheet in shown]


def _sheet_lines(rows: Iterable[tuple[object, ...]]) -> Lines:
    with _as_workbook():
        for line, values in enumerate(rows, start=1):
            if line > _LAST_LINE:
                raise Invalid("too_many_rows", f"The sheet has more than {_LAST_LINE:,} rows.")
            yield line, [_text(value) for value in values[:_MOST_COLUMNS]]


def _text(value: object) -> str:
    if isinstance(value, float):
        # A spreadsheet shows 15 digits; the rest is binary noise. Past that, digits are lost.
        shown = f"{value:.15g}"
        return shown if abs(value) >= 1e15 else f"{Decimal(shown):f}"
    return "" if value is None else str(value).strip()
