"""Reads a table a row at a time, wherever its header is and however its columns are ordered."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from payments.errors import Invalid
from payments.tables.formats import Lines, readings_of

LARGEST_FILE_BYTES = 128 * 1024 * 1024
MOST_ROWS = 1_048_576
_HEADER_WITHIN_ROWS = 50


@dataclass(frozen=True)
class Column:
    name: str
    # Its other headings, the likeliest first. Case, spaces and punctuation do not count.
    aliases: Sequence[str] = ()
    required: bool = True


@dataclass(frozen=True)
class _Header:
    cells: list[str]
    places: dict[str, int]
    # In a sheet, a cell past the last heading is only a note beside the table.
    cells_can_shift: bool


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]
    _header: _Header

    def __getitem__(self, name: str) -> str:
        """Empty if the file lacks the column. Raises `Invalid` if the cells may have shifted."""
        cells, width = self.cells, len(self._header.cells)
        if len(cells) > width and self._header.cells_can_shift and any(cells[width:]):
            raise Invalid(
                "row_too_wide",
                "The row has more cells than the header; a value that holds the separator"
                " needs quotes.",
            )
        place = self._header.places.get(name, len(cells))
        return cells[place] if place < len(cells) else ""

    def has(self, name: str) -> bool:
        return name in self._header.places

    def heading(self, name: str) -> str:
        return self._header.cells[self._header.places[name]]


def read_table(data: bytes, columns: Sequence[Column], most_rows: int = MOST_ROWS) -> Iterator[Row]:
    """The rows below the header, without empty ones. Raises `Invalid`, naming the cause."""
    if len(data) > LARGEST_FILE_BYTES:
        raise Invalid("file_too_large", f"The file is over {LARGEST_FILE_BYTES >> 20} MB.")
    header, lines = _find_table(data, columns)
    count = 0
    for line, cells in lines:
        # Joined exports and printed pages repeat the header.
        if any(cells) and cells != header.cells:
            if (count := count + 1) > most_rows:
                raise Invalid("too_many_rows", f"The file has more than {most_rows:,} rows.")
            yield Row(line, cells, header)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _places(cells: list[str], columns: Sequence[Column]) -> dict[str, list[int]]:
    exact = [_plain(cell) for cell in cells]
    # "Amount (KES)" is the amount, unless a column claims the whole heading.
    bare = [_plain(re.sub(r"[(\[][^()\[\]]*[)\]]", "", cell)) for cell in cells]
    found: dict[str, list[int]] = {}
    for headings in (exact, bare):
        for column in columns:
            taken = {place for places in found.values() for place in places}
            for alias in map(_plain, (column.name, *column.aliases)):
                places = [n for n, h in enumerate(headings) if h == alias and n not in taken]
                if places:
                    found.setdefault(column.name, places)
    return found


def _find_table(data: bytes, columns: Sequence[Column]) -> tuple[_Header, Lines]:
    required = [column for column in columns if column.required]
    tables: dict[str, tuple[_Header, Lines]] = {}
    lacking, fault = required, None
    for sheet, lines in readings_of(data):
        try:
            for line, cells in islice((x for x in lines if any(x[1])), _HEADER_WITHIN_ROWS):
                places = _places(cells, columns)
                missing = [column for column in required if column.name not in places]
                if not missing:
                    header = _header(line, cells, places, is_csv=not sheet)
                    # The right separator is the one that finds the most columns.
                    if sheet not in tables or len(places) > len(tables[sheet][0].places):
                        tables[sheet] = header, lines
                    break
                lacking = min(lacking, missing, key=len)
        except Invalid as refusal:
            fault = fault or refusal
    if len(tables) > 1:
        names = " and ".join(map(repr, tables))
        raise Invalid("several_tables", f"The sheets {names} each hold a table; keep just one.")
    if tables:
        return next(iter(tables.values()))
    if fault and fault.code != "bad_quotes":  # A wrong separator also upsets the quotes.
        raise fault
    wanted = "; ".join(" or ".join(map(repr, (c.name, *c.aliases[:3]))) for c in lacking)
    raise Invalid("header_not_found", f"No header row was found with these columns: {wanted}.")


def _header(line: int, cells: list[str], places: dict[str, list[int]], *, is_csv: bool) -> _Header:
    for found in places.values():
        if len(found) > 1:
            raise Invalid(
                "column_repeated", f"Line {line}: two columns are headed {cells[found[0]]!r}."
            )
    return _Header(cells, {name: found[0] for name, found in places.items()}, is_csv)
