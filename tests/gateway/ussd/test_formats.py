"""Bodies written by hand, apart from the simulator's, and bodies that no aggregator would send."""

import json
from contextlib import suppress
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.ussd.dialects import DIALECTS
from gateway.ussd.dialects.base import Unreadable
from menus.engine.hops import Phase, Reply
from simulators.ussd import HTTP_WIRES
from simulators.ussd.wires import Session

BEGIN, ENTRY, END = Phase
HUBTEL = {"SessionId": "s", "Mobile": "233200000001"}
BEEM = {"msisdn": "255700000001", "session_id": 88}
BEEM_AMOUNT = '{"command":"continue","msisdn":1,"session_id":1,"payload":{"response":10.50}}'
ARKESEL = {"sessionID": 5, "msisdn": 233200000001}
FLARES_DIAL = "<newRequest>1</newRequest><subscriberInput>555</subscriberInput>"
MTN = {"sessionId": "s", "msisdn": "233240000001", "serviceCode": "555"}
FLARES = "<request type='{}'><sessionId>4</sessionId><msisdn>250780000001</msisdn>{}</request>"
TRUROUTE = "<ussd><msisdn>265880000001</msisdn><sessionid>7</sessionid>{}</ussd>"


def read(dialect, body):
    text = body if isinstance(body, str) else json.dumps(body)
    return DIALECTS[dialect].read(text.encode())


@pytest.mark.parametrize(
    ("dialect", "body", "meaning"),
    [
        ("africastalking", "sessionId=a&phoneNumber=1&serviceCode=*3%23", (BEGIN, "*3#", "")),
        ("africastalking", "sessionId=a&phoneNumber=1&text=1%2a%2b2+3", (ENTRY, "", "1*+2 3")),
        ("hubtel", HUBTEL | {"Type": "Initiation", "Message": "*7*9*1#"}, (BEGIN, "*7*9*1#", "")),
        ("hubtel", HUBTEL | {"type": "initiation", "serviceCode": "7*9"}, (BEGIN, "*7*9#", "")),
        ("hubtel", HUBTEL | {"Type": "Initiation", "ServiceCode": "9b" * 16}, (BEGIN, "", "")),
        ("hubtel", HUBTEL | {"Type": "Timeout", "Message": "4826"}, (END, "", "")),
        ("arkesel", ARKESEL | {"newSession": False, "userData": None}, (ENTRY, "", "")),
        ("nalo", {"MSISDN": "1", "MSGTYPE": "true", "USERDATA": "*920*9"}, (BEGIN, "*920*9#", "")),
        ("beem", BEEM | {"command": "initiate", "payload": {"response": "0"}}, (BEGIN, "", "")),
        ("beem", BEEM | {"command": "continue", "payload": {"response": 0}}, (ENTRY, "", "0")),
        ("beem", BEEM_AMOUNT, (ENTRY, "", "10.50")),
        ("truroute", TRUROUTE.format("<type>2</type><msg>A &amp; B</msg>"), (ENTRY, "", "A & B")),
        ("truroute", TRUROUTE.format("<type>10</type><msg>no credit</msg>"), (END, "", "")),
        ("flares", FLARES.format("pull", FLARES_DIAL), (BEGIN, "*555#", "")),
        ("flares", FLARES.format("cleanup", ""), (END, "", "")),
        ("mtn", MTN | {"messageType": 0, "ussdString": "*555*2#"}, (BEGIN, "*555*2#", "")),
        ("mtn", MTN | {"messageType": "0", "ussdString": "1"}, (BEGIN, "*555#", "")),
        ("mtn", MTN | {"messageType": "4", "ussdString": "user abort"}, (END, "", "")),
    ],
)  # fmt: skip
def test_the_forms_that_vendors_use(dialect, body, meaning):
    callback = read(dialect, body)
    assert (callback.phase, callback.dialled, callback.text) == meaning


def test_hubtels_sequence_may_be_text():
    assert read("hubtel", HUBTEL | {"Type": "Response", "Sequence": "3"}).sequence == 3


def test_hubtels_other_platforms_do_not_prove_a_number():
    with pytest.raises(Unreadable, match="Platform"):
        read("hubtel", HUBTEL | {"Type": "Initiation", "Platform": "Webstore"})


@given(st.text(st.sampled_from("%2AB3*#+ &=é1"), max_size=12), st.sampled_from(["", "*#"]))
def test_a_form_is_read_as_it_was_encoded(text, unescaped):
    form = {"sessionId": "a", "phoneNumber": "+1", "text": text}
    for body in (urlencode(form, safe=unescaped), urlencode(form, quote_via=quote)):
        assert read("africastalking", body).text == text


def test_markup_in_a_screen_stays_text(http_dialect):
    wire, dialect = HTTP_WIRES[http_dialect], DIALECTS[http_dialect]
    session = Session("1", "+254711000001", "*1#")
    callback = dialect.read(wire.write(session, "dial").body)
    text = 'A & B </msg> "é"\n1 <Pay>'
    for ends in (True, False):
        assert wire.read(session, dialect.write(callback, Reply(text, ends)).decode()) == (
            text,
            ends,
        )


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


@pytest.mark.parametrize("name", HTTP_WIRES)
@given(data=st.data())
def test_a_damaged_body_is_read_or_refused(name, data):
    body = HTTP_WIRES[name].write(Session("1", "+254711000001", "*1#", ["1"]), "entry").body
    if body.startswith(b"{") and data.draw(st.booleans()):
        fields = json.loads(body)
        fields[data.draw(st.sampled_from(list(fields)))] = data.draw(JSON_VALUES)
        body = json.dumps(fields).encode()
    else:
        start, cut = data.draw(st.integers(0, len(body))), data.draw(st.integers(0, 4))
        body = body[:start] + data.draw(st.binary(max_size=4)) + body[start + cut :]
    with suppress(Unreadable):
        callback = DIALECTS[name].read(body)
        assert b"Hello" in DIALECTS[name].write(callback, Reply("Hello", True))
