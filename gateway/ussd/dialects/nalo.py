"""Nalo: JSON, where `MSGTYPE` marks the first hop in a request and "go on" in a reply.

`SESSIONID` may be absent; the number then stands for the session. It reports no end.
"""

from msgspec import json

from gateway.ussd.dialects.base import Callback, Dialect, json_fields, latest_entry
from menus.engine.hops import Reply


def read(body: bytes) -> Callback:
    fields = json_fields(body)
    return latest_entry(
        fields.first_hop_flag("MSGTYPE"),
        fields.optional("SESSIONID"),
        fields.required("MSISDN"),
        fields.optional("USERDATA"),
        {"USERID": fields.optional("USERID")},
    )


def write(callback: Callback, reply: Reply) -> bytes:
    # Some integrations echo USERDATA. It is not required, and would send a PIN back.
    return json.encode(
        {
            **(callback.echo or {"USERID": ""}),
            "MSISDN": callback.number,
            "MSG": reply.text,
            "MSGTYPE": not reply.ends,
        }
    )


DIALECT = Dialect(read=read, write=write, screen_septets=120)
