import pytest
from hypothesis import given
from hypothesis import strategies as st

from menus.engine.layout import Content, Footer, lay_out
from menus.text import fold, one_line, septets, shorten

FOOTER = Footer("98 More", "0 Back", "00 Home")
WORDS = st.lists(st.text("ab{€", min_size=1, max_size=150), min_size=1, max_size=6).map(" ".join)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Zoë’s “Café” – 🌽", 'Zoe\'s "Café" - '),
        ("Cafe\u0301 Ŋɔ", "Café Ngo"),
        ("Иван", "Ivan"),
        ("a\r\u2028b\x1b\u202e", "a  b"),
    ],
)
def test_folding(text, shown):
    assert fold(text) == shown


@given(st.text(), st.integers(0, 40))
def test_septets_agree_with_the_codec(text, most):
    assert septets(fold(text)) == len(fold(text).encode("gsm03.38"))
    assert septets(shorten(fold(text), most)) <= most
    assert len(one_line(text).splitlines()) <= 1


@given(WORDS, st.lists(WORDS, max_size=8), WORDS | st.just(""), st.booleans(), st.booleans())
def test_pages_fit_and_between_them_hold_the_title_and_every_option(
    title, options, error, whole, back
):
    content = Content(title, options, error.replace("a", "x"), "note " * 30, whole)
    pages = [lay_out(content, FOOTER, 120, 0, back)]
    while start := pages[-1].next_start:
        pages.append(lay_out(content, FOOTER, 120, start, back))
        assert pages[-1].next_start == 0 or pages[-1].next_start > start
    assert max(septets(page.text) for page in pages) <= 120
    assert [n for page in pages for n in page.options] == list(range(len(options)))
    assert sum(page.text.count("a") for page in pages) >= title.count("a")
