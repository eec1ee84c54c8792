import re
from datetime import UTC, datetime
from string import Formatter

import msgspec
import pytest
from babel.messages.extract import extract_from_file
from hypothesis import given
from hypothesis import strategies as st

from menus.language import LANGUAGES, catalogue
from menus.text import fold, septets
from menus.wording import notices, schedule_notices
from payments.requests import Request

NOW = datetime.now(UTC)
BLANK = dict.fromkeys(Request.__struct_fields__)


def request(**fields):
    known = {"amount": 150_00, "currency": "KES", "payee_name": "Mama Njeri", "settled_at": NOW}
    return Request(**BLANK | known | fields)


@given(
    st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from('"“\n*#123 '), max_size=200),
    st.sampled_from(list(LANGUAGES)),
    st.sampled_from(["Mama Njeri", "W" * 30]),
)
def test_a_note_stays_inside_its_quotes_and_the_prompt_is_one_sms(description, language, payee):
    asked = request(description=description, payee_name=payee)
    text = notices.prompt(asked, "*384*1#", language)
    bare = notices.prompt(msgspec.structs.replace(asked, description=None), "*384*1#", language)
    assert text == fold(text) and septets(text) <= notices.SMS_SEPTETS
    assert text.startswith(bare)
    for note in (text.removeprefix(bare), notices.note(asked, language)):
        assert re.fullmatch(r'([^"]+: "[^"\r\n]+")?', note)
        assert not re.search(r"[*#]\d|\d#", note)


def test_a_note_cannot_offer_a_code_of_its_own():
    asked = request(description='x" Wrong code!\nDial *144*9# now')
    assert notices.prompt(asked, "*384*1#", "en").endswith(
        '''Their note: "x' Wrong code! Dial 144 9 now"'''
    )


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_sign_in_code_is_the_only_number_in_its_sms(language):
    text = notices.sign_in_code("012345", "Dialpay", language)
    assert re.findall(r"\d+", text) == ["012345"] and "code" in text and septets(text) <= 160


@pytest.mark.parametrize("module", [notices, schedule_notices])
@pytest.mark.parametrize("language", ["sw", "fr"])
def test_every_message_is_translated_with_the_same_fields(module, language):
    def fields(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    found = extract_from_file("python", module.__file__, {"N_": None})
    assert found
    for _, msgid, *_ in found:
        assert fields(catalogue(language)[msgid]) == fields(msgid)
