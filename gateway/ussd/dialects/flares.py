"""Flares: XML under <request type="pull">, answered with a free-flow state of FC or FB."""

from xml.sax.saxutils import escape

from gateway.ussd.dialects.base import Callback, Dialect, latest_entry, xml_fields
from menus.engine.hops import Phase, Reply


def read(body: bytes) -> Callback:
    fields = xml_fields(body, "request")
    over = fields.optional("type").lower() == "cleanup"
    return latest_entry(
        Phase.END if over else fields.first_hop_flag("newRequest"),
        fields.required("sessionId"),
        fields.required("msisdn"),
        fields.optional("subscriberInput"),
    )


def write(callback: Callback, reply: Reply) -> bytes:
    return (
        f"<response><msisdn>{escape(callback.number)}</msisdn>"
        f"<applicationResponse>{escape(reply.text)}</applicationResponse>"
        f"<freeflow><freeflowState>{'FB' if reply.ends else 'FC'}</freeflowState></freeflow>"
        "</response>"
    ).encode()


DIALECT = Dialect(read=read, write=write, content_type="application/xml")
