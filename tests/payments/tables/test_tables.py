import csv
import io
import zipfile
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from payments.errors import Invalid
from payments.tables import cells
from payments.tables.reading import Column, read_table
from payments.tables.writing import csv_line

COLUMNS = [Column("phone", ["mobile no"]), Column("amount"), Column("note", required=False)]
NAIROBI = ZoneInfo("Africa/Nairobi")


def read(data, **limits):
    data = data.encode() if isinstance(data, str) else data
    return [(r.line, r["phone"], r["amount"]) for r in read_table(data, COLUMNS, **limits)]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("phone,amount\n0711,150\n", 2),
        ("\ufeffAMOUNT (KES);Mobile No.\r\n150;0711\r\n;\r\n", 2),
        ("Fees, term 1\n\nsep=\t\n Phone \tAmount\n\n0711\t 150", 6),
        ('"phone"|"amount"|"note"\r"0711"|"150"|"a,b;c"\rphone|amount|note', 2),
    ],
)
def test_a_table_is_found_however_it_was_saved(text, line):
    assert read(text) == [(line, "0711", "150")]


def test_lines_are_counted_as_an_editor_shows_them():
    assert [row[0] for row in read('phone,amount,note\n1,2,"a\nb"\n3,4,c\n')] == [2, 4]


def test_a_workbook_gives_numbers_as_they_are_shown():
    rows = [["Fees"], [], ["Amount", "Phone"], [0.1 + 0.2, 254711000001.0, "a note"], [150, "07"]]
    assert read(workbook([["Cover"]], rows)) == [(4, "254711000001", "0.3"), (5, "07", "150")]


def test_a_stray_cell_in_the_far_corner_costs_no_memory():
    book = openpyxl.Workbook()
    book.active.append(["phone", "amount"])
    book.active.append(["0711", 150])
    book.active["XFD90000"] = "x"
    book.save(saved := io.BytesIO())
    assert read(saved.getvalue()) == [(2, "0711", "150")]


def packed_tight():
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as z:
        z.writestr("xl/sharedStrings.xml", bytes(65 << 20))
    return saved.getvalue()


@pytest.mark.parametrize(
    ("data", "says"),
    [
        ("", "No header row"),
        ("phone,sum\n1,2", "columns: 'amount'"),
        ("phone,amount,Amount\n1,2,3", "Line 1: two columns"),
        ("phone,amount\n0711,1,500", "more cells than the header"),
        ('phone,amount\n1,2\n3,"4\n5,6', "Line 3 has a misplaced quote"),
        ("phone,amount\nZoé,2".encode("cp1252"), "Line 2 is not UTF-8"),
        ("phone,amount".encode("utf-16-le"), "Line 1 is not UTF-8"),
        ("phone,amount\n1,2\n1,2\n1,2", "more than 2 rows"),
        (b"PK\x03\x04 cut short", "not a sound xlsx"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (lambda: workbook(*[[["phone", "amount"]]] * 2), "each hold a table"),
        (packed_tight, "too large unpacked"),
    ],
)
def test_what_cannot_be_read_is_named(data, says):
    with pytest.raises(Invalid, match=says):
        read(data() if callable(data) else data, most_rows=2)


@pytest.mark.parametrize(
    ("texts", "minor"),
    [
        (["1500.5", "1,500.50", "1.500,50", "1 500,5", "1'500.50", "+1500.50"], 150_050),
        (["KES 1,500", "Ksh. 1500", "1,500/=", "1500 kes", "'1500", '="1500"'], 150_000),
        (["-20", "(20.00)", "20-", "\u221220", "KES -20", "-KES 20", "(KES 20)"], -2_000),
        (["0", "0.00", "-", "-0,00"], 0),
        (["1.500.000", "1,500,000", "1.50000000E+06"], 150_000_000),
    ],
)
def test_amounts(texts, minor):
    assert {cells.amount(text, "KES") for text in texts} == {minor}


@pytest.mark.parametrize(
    "text", ["", "1.500", "1.505", "15,00,0", "USD 15", "$15", "1.5E+3", "--5", "1KES5", "1.5,50"]
)
def test_a_doubtful_amount_is_refused(text):
    with pytest.raises(Invalid):
        cells.amount(text, "KES")


def test_a_number_that_lost_its_digits_is_named():
    assert {cells.digits(t) for t in ("254711000001.0", "'254711000001")} == {"254711000001"}
    for damaged in ("2.54711E+11", "2,54711E+11"):
        with pytest.raises(Invalid, match="damaged"):
            cells.digits(damaged)


@pytest.mark.parametrize(
    "text",
    [
        "2027-02-03 14:05",
        "2027-02-03T11:05:00Z",
        "2027/02/03 14:05:00",
        "03/02/2027 14:05",
        "3.2.27 2:05 PM",
        "3 Feb 2027 14:05 EAT",
        "February 3, 2027 2:05pm",
        "03-Feb-27 14:05",
        "2027-02-03 14:05 UTC+3",
        "20270203140500",
        "46421.586805556",
    ],
)
def test_dates(text):
    assert cells.moment(text, NAIROBI, day_first=True) == datetime(2027, 2, 3, 11, 5, tzinfo=UTC)


def test_the_order_of_day_and_month_is_never_guessed():
    assert cells.day_first_in(["2027-01-13", "03/02/2027"]) is None
    assert cells.day_first_in(["03/02/2027", "13/02/2027"]) is True
    assert cells.day_first_in(["03/02/2027", "02/13/2027"]) is False
    with pytest.raises(Invalid, match="day or the month"):
        cells.moment("03/02/2027", UTC, None)
    for text in ("02/13/2027", "Feb 2027", "14:05", "####", "", "3 Feb 2027 14:05 XYZ"):
        with pytest.raises(Invalid, match="not a date"):
            cells.moment(text, UTC, True)


def test_exported_text_stays_text():
    line = csv_line(["=1+1", "+254711000001", " @x", "007", "Amina; =1", Decimal("-1.50"), None])
    assert next(csv.reader([line])) == [
        *("'=1+1", "'+254711000001", "' @x", "'007", "Amina; =1", "-1.50", "")
    ]


@given(st.text('0123456789 ,.-/:()"KES\n;eE+PMZ', max_size=24))
def test_any_text_is_read_or_refused(text):
    for reading in (
        lambda: cells.amount(text, "KES"),
        lambda: cells.moment(text, UTC, True).isoformat(),
        lambda: read(f"phone,amount\n{text}"),
    ):
        try:
            assert reading() is not None
        except Invalid as refusal:
            assert refusal.detail
