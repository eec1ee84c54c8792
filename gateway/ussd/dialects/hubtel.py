"""Hubtel Programmable Services, and its older API: JSON with a `Type` and a rising `Sequence`."""

from msgspec import json

from gateway.ussd.dialects.base import (
    Callback,
    Dialect,
    Unreadable,
    as_dialled,
    json_fields,
    latest_entry,
)
from menus.engine.hops import Phase, Reply

_TYPES = {
    "initiation": Phase.BEGIN,
    "response": Phase.ENTRY,
    "release": Phase.END,
    "timeout": Phase.END,
}


def read(body: bytes) -> Callback:
    fields = json_fields(body)
    # Hubtel's web store and app post here too, and no network vouches for their numbers.
    if fields.optional("Platform").upper() not in ("", "USSD"):
        raise Unreadable("Platform is not USSD")
    phase = fields.one_of("Type", _TYPES)
    callback = latest_entry(
        phase, fields.required("SessionId"), fields.required("Mobile"), fields.optional("Message")
    )
    if phase is Phase.BEGIN and not callback.dialled:
        callback.dialled = as_dialled(fields.optional("ServiceCode"))
    if sequence := fields.optional("Sequence"):
        if not (sequence.isdecimal() and len(sequence) < 10):
            raise Unreadable("Sequence is not a hop's number")
        callback.sequence = int(sequence)
    return callback


def write(callback: Callback, reply: Reply) -> bytes:
    return json.encode(
        {
            "SessionId": callback.session_id,
            "Type": "Release" if reply.ends else "Response",
            "Message": reply.text,
            "Label": reply.text.partition("\n")[0],
            "DataType": "display" if reply.ends else "input",
            "FieldType": "text",
        }
    )


DIALECT = Dialect(read=read, write=write)
