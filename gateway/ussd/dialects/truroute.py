"""TruRoute: XML under <ussd>, with a numbered `type` in each direction."""

from xml.sax.saxutils import escape

from gateway.ussd.dialects.base import Callback, Dialect, latest_entry, xml_fields
from menus.engine.hops import Phase, Reply

# 3 is a cancel, 4 a timeout and 10 a failed premium charge.
_TYPES = {"1": Phase.BEGIN, "2": Phase.ENTRY, "3": Phase.END, "4": Phase.END, "10": Phase.END}


def read(body: bytes) -> Callback:
    fields = xml_fields(body, "ussd")
    return latest_entry(
        fields.one_of("type", _TYPES),
        fields.required("sessionid"),
        fields.required("msisdn"),
        fields.optional("msg"),
    )


def write(callback: Callback, reply: Reply) -> bytes:
    return (
        f"<ussd><type>{3 if reply.ends else 2}</type><msg>{escape(reply.text)}</msg>"
        "<premium><cost>0</cost><ref>NULL</ref></premium></ussd>"
    ).encode()


DIALECT = Dialect(read=read, write=write, content_type="application/xml")
