"""MTN's developer API: JSON whose `messageType` is a string coming in and an integer going out."""

from msgspec import json

from gateway.ussd.dialects.base import Callback, Dialect, as_dialled, json_fields, latest_entry
from menus.engine.hops import Phase, Reply

# 2 is an end, 3 a notification, 4 a cancel and 5 a timeout.
_TYPES = {"0": Phase.BEGIN, "1": Phase.ENTRY} | dict.fromkeys("2345", Phase.END)


def read(body: bytes) -> Callback:
    fields = json_fields(body)
    phase, code = fields.one_of("messageType", _TYPES), fields.optional("serviceCode")
    callback = latest_entry(
        phase,
        fields.required("sessionId"),
        fields.required("msisdn"),
        fields.optional("ussdString"),
        {"serviceCode": code},
    )
    # What the first `ussdString` holds is not documented. It counts only if it extends the code.
    if phase is Phase.BEGIN and not callback.dialled.startswith(as_dialled(code)[:-1]):
        callback.dialled = as_dialled(code)
    return callback


def write(callback: Callback, reply: Reply) -> bytes:
    data = {
        # The schema defines the first of these and requires the second.
        "inboundResponse": reply.text,
        "outboundResponse": reply.text,
        "userInputRequired": not reply.ends,
        "messageType": 2 if reply.ends else 1,
        "sessionId": callback.session_id,
        "msisdn": callback.number,
        **(callback.echo or {"serviceCode": ""}),
    }
    return json.encode(
        {
            "statusCode": "0000",
            "statusMessage": "Success",
            "transactionId": callback.session_id,
            "data": data,
            "_link": {},
        }
    )


DIALECT = Dialect(read=read, write=write)
