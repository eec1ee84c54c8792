"""Seeded fuzzing of what reads outsiders' input: each gives a value or a named refusal."""

import io
import re
import zipfile
from contextlib import suppress
from datetime import UTC

from hypothesis import given, settings
from hypothesis import strategies as st

from payments.accounts import LONGEST_DISPLAY_NAME, clean_name, place_of, short_name
from payments.destinations import check_url
from payments.errors import Invalid
from payments.phones import parse_msisdn
from payments.settlement.statement_files import StatementFile
from tests.support.files import xlsx

STATEMENT = [
    ["Receipt No.", "Completion Time", "Transaction Status", "Paid In", "Withdrawn", "A/C No."],
    ["SAB1", "2026-03-14 10:00:00", "Completed", "1,500.00", "", "INV 7"],
    ["SAB2", "15/03/2026 11:00", "Completed", "", "-20.00", ""],
]
NOISE = st.text('0123456789+-.,;:/() \t\n"<>&eE@[]%٣²\0', max_size=6) | st.text(max_size=3)


@st.composite
def damaged(draw, sound):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(sound)))
        sound = sound[:start] + draw(NOISE) + sound[start + draw(st.integers(0, 5)) :]
    return sound


def read_statement(data):
    with suppress(Invalid):
        for line in StatementFile("file", data, "KES", "KE", UTC).lines():
            assert line.receipt and isinstance(line.amount, int) and line.at.tzinfo


@settings(max_examples=500)
@given(st.sampled_from(["0711 000 001", "+800 1234 5678", "+672 10 1234"]).flatmap(damaged))
def test_a_phone_number(text):
    with suppress(Invalid):
        msisdn = parse_msisdn(text, "KE")
        assert re.fullmatch(r"\+[0-9]{6,17}", msisdn) and parse_msisdn(msisdn, "US") == msisdn
        assert len(place_of(msisdn)["currency"]) == 3


@given(st.text(max_size=70) | damaged("Wanjiru-Nyambura-Chebet-Odhiambo ßeta"))
def test_a_name(text):
    with suppress(Invalid):
        shown = short_name(clean_name(text))
        assert len(shown.splitlines()) == 1 and len(shown) <= LONGEST_DISPLAY_NAME


@settings(max_examples=500)
@given(damaged("https://shop.example:8443/hook?a=1"))
def test_a_webhook_url(text):
    with suppress(Invalid):
        url = check_url(text, ())
        assert url.lower().startswith("https://") and not re.search(r"[\0\n\t]", url)


@settings(max_examples=300)
@given(damaged("\n".join(";".join(row) for row in STATEMENT)))
def test_a_statement_as_text(text):
    read_statement(text.encode())


@given(st.data())
def test_a_statement_as_a_workbook(data):
    sound, broken = zipfile.ZipFile(io.BytesIO(xlsx(STATEMENT))), io.BytesIO()
    parts = [name for name in sound.namelist() if name.startswith("xl/") and "theme" not in name]
    victim = data.draw(st.sampled_from(parts))
    with zipfile.ZipFile(broken, "w") as archive:
        for name in sound.namelist():
            text = sound.read(name).decode()
            archive.writestr(name, data.draw(damaged(text)) if name == victim else text)
    read_statement(broken.getvalue())
