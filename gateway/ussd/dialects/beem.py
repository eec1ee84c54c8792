"""Beem: JSON, with the entry in `payload.response` and our screen in `payload.request`.

It does not say what was dialled. The rule for `request_id` is unknown, so it is echoed and never
trusted to tell a repeat.
"""

from msgspec import json

from gateway.ussd.dialects.base import Callback, Dialect, Fields, Unreadable, json_fields
from menus.engine.hops import Phase, Reply

_COMMANDS = {"initiate": Phase.BEGIN, "continue": Phase.ENTRY, "terminate": Phase.END}


def read(body: bytes) -> Callback:
    fields = json_fields(body)
    phase = fields.one_of("command", _COMMANDS)
    if not isinstance(nested := fields.raw("payload") or {}, dict):
        raise Unreadable("payload is not an object")
    payload = Fields(nested)
    return Callback(
        phase,
        fields.required("session_id"),
        fields.required("msisdn"),
        # On the first hop, `response` is a placeholder zero.
        text=payload.optional("response") if phase is Phase.ENTRY else "",
        echo={"operator": fields.optional("operator"), "request_id": payload.raw("request_id")},
    )


def write(callback: Callback, reply: Reply) -> bytes:
    echo = callback.echo or {}
    return json.encode(
        {
            "command": "terminate" if reply.ends else "continue",
            "msisdn": callback.number,
            "session_id": callback.session_id,
            "operator": echo.get("operator", ""),
            "payload": {"request_id": echo.get("request_id") or 0, "request": reply.text},
        }
    )


DIALECT = Dialect(read=read, write=write)
