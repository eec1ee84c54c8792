"""CSV whose text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable

# Without this, Excel does not read a CSV as UTF-8.
BYTE_ORDER_MARK = "\ufeff"

# What a spreadsheet would run as a formula, or turn into a number or a date.
_NOT_KEPT_AS_TEXT = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']|[0-9][0-9 .,:/Ee+-]*\Z")


def csv_line(cells: Iterable[object]) -> str:
    """Strings stay text. Pass a `Decimal` or a date for a cell that should be one."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(
        f"'{cell}" if isinstance(cell, str) and _NOT_KEPT_AS_TEXT.match(cell) else cell
        for cell in cells
    )
    return line.getvalue()
