"""Arkesel: JSON, where `newSession` marks the first hop. It reports no end."""

from msgspec import json

from gateway.ussd.dialects.base import Callback, Dialect, json_fields, latest_entry
from menus.engine.hops import Reply


def read(body: bytes) -> Callback:
    fields = json_fields(body)
    return latest_entry(
        fields.first_hop_flag("newSession"),
        fields.required("sessionID"),
        fields.required("msisdn"),
        fields.optional("userData"),
        {"userID": fields.optional("userID")},
    )


def write(callback: Callback, reply: Reply) -> bytes:
    return json.encode(
        {
            "sessionID": callback.session_id,
            **(callback.echo or {"userID": ""}),
            "msisdn": callback.number,
            "message": reply.text,
            "continueSession": not reply.ends,
        }
    )


DIALECT = Dialect(read=read, write=write)
