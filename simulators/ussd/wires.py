"""Each aggregator's side of its wire format.

Written apart from the gateway's dialects, and strict about replies, so that a mistake in one
does not hide behind the same mistake in the other.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal
from urllib.parse import urlencode
from xml.sax.saxutils import escape

from defusedxml.ElementTree import fromstring

Event = Literal["dial", "entry", "cancel", "timeout"]


@dataclass
class Session:
    id: str
    msisdn: str  # E.164
    code: str
    entries: list[str] = field(default_factory=list)

    @property
    def digits(self) -> str:
        return self.msisdn.removeprefix("+")

    def latest(self, event: Event) -> str:
        return self.code if event == "dial" else self.entries[-1] if event == "entry" else ""


@dataclass(frozen=True)
class Post:
    body: bytes
    content_type: str
    path: str = ""  # Added to the callback URL.


@dataclass(frozen=True)
class Wire:
    # None when the aggregator does not report such an event.
    write: Callable[[Session, Event], Post | None]
    # Returns the screen's text, and whether it ends the dialogue.
    read: Callable[[Session, str], tuple[str, bool]]
    screen_septets: int = 160


def _json(**fields: Any) -> Post:
    return Post(json.dumps(fields).encode(), "application/json")


def _xml(root: str, attributes: str = "", **fields: object) -> Post:
    inner = "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in fields.items())
    body = f'<?xml version="1.0" encoding="UTF-8"?><{root}{attributes}>{inner}</{root}>'
    return Post(body.encode(), "text/xml")


def _expect(reply: dict[str, Any], **echoes: str) -> None:
    for name, value in echoes.items():
        if reply[name] != value:
            raise ValueError(f"{name} is {reply[name]!r}, not {value!r}")


def _write_africastalking(session: Session, event: Event) -> Post:
    form = {
        "sessionId": session.id,
        "serviceCode": session.code,
        "phoneNumber": session.msisdn,
        "networkCode": "99999",
    }
    so_far, path = "*".join(session.entries), ""
    if event in ("dial", "entry"):
        form["text"] = so_far
    else:
        path = "/events"
        form["date"] = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
        form |= {"status": "Incomplete", "input": so_far, "hopsCount": f"{len(session.entries)}"}
    return Post(urlencode(form).encode(), "application/x-www-form-urlencoded", path)


def _read_africastalking(session: Session, body: str) -> tuple[str, bool]:
    return body[4:], {"CON ": False, "END ": True}[body[:4]]


def _write_hubtel(session: Session, event: Event) -> Post:
    kinds = {"dial": "Initiation", "entry": "Response", "cancel": "Release", "timeout": "Timeout"}
    return _json(
        Type=kinds[event],
        SessionId=session.id,
        Mobile=session.digits,
        Message=session.latest(event),
        ServiceCode=session.code.strip("*#"),
        Operator="mtn",
        Platform="USSD",
        Sequence=len(session.entries) + (1 if event in ("dial", "entry") else 2),
        ClientState="",
    )


def _read_hubtel(session: Session, body: str) -> tuple[str, bool]:
    reply = json.loads(body)
    _expect(reply, SessionId=session.id)
    if not (reply["Label"] and reply["DataType"] and reply["FieldType"]):
        raise ValueError("Label, DataType and FieldType are mandatory")
    return reply["Message"], {"response": False, "release": True}[reply["Type"].lower()]


def _write_arkesel(session: Session, event: Event) -> Post | None:
    if event not in ("dial", "entry"):
        return None
    return _json(
        sessionID=session.id,
        userID="SIMULATOR",
        newSession=event == "dial",
        msisdn=session.digits,
        userData=session.latest(event),
        network="MTN",
    )


def _read_arkesel(session: Session, body: str) -> tuple[str, bool]:
    reply = json.loads(body)
    _expect(reply, sessionID=session.id, userID="SIMULATOR", msisdn=session.digits)
    return reply["message"], {True: False, False: True}[reply["continueSession"]]


def _write_nalo(session: Session, event: Event) -> Post | None:
    if event not in ("dial", "entry"):
        return None
    return _json(
        USERID="simulator",
        MSISDN=session.digits,
        USERDATA=session.code.removesuffix("#") if event == "dial" else session.entries[-1],
        MSGTYPE=event == "dial",
        NETWORK="MTN",
        SESSIONID=session.id,
    )


def _read_nalo(session: Session, body: str) -> tuple[str, bool]:
    reply = json.loads(body)
    _expect(reply, USERID="simulator", MSISDN=session.digits)
    return reply["MSG"], {True: False, False: True}[reply["MSGTYPE"]]


def _write_beem(session: Session, event: Event) -> Post:
    return _json(
        command={"dial": "initiate", "entry": "continue"}.get(event, "terminate"),
        msisdn=session.digits,
        session_id=session.id,
        operator="vodacom",
        payload={
            "request_id": len(session.entries),
            "response": session.entries[-1] if event == "entry" else 0,
        },
    )


def _read_beem(session: Session, body: str) -> tuple[str, bool]:
    reply = json.loads(body)
    _expect(reply, session_id=session.id, msisdn=session.digits, operator="vodacom")
    return reply["payload"]["request"], {"continue": False, "terminate": True}[reply["command"]]


def _write_truroute(session: Session, event: Event) -> Post:
    kind = {"dial": 1, "entry": 2, "cancel": 3, "timeout": 4}[event]
    text = session.latest(event)
    return _xml("ussd", msisdn=session.digits, sessionid=session.id, type=kind, msg=text)


def _read_truroute(session: Session, body: str) -> tuple[str, bool]:
    reply = fromstring(body)
    _expect({"root": reply.tag, "cost": reply.findtext("premium/cost")}, root="ussd", cost="0")
    return reply.findtext("msg", ""), {"2": False, "3": True}[reply.findtext("type", "")]


def _write_flares(session: Session, event: Event) -> Post:
    if event not in ("dial", "entry"):
        return _xml("request", ' type="cleanup"', sessionId=session.id, msisdn=session.digits)
    return _xml(
        "request",
        ' type="pull"',
        sessionId=session.id,
        msisdn=session.digits,
        newRequest=int(event == "dial"),
        subscriberInput=session.code.strip("*#") if event == "dial" else session.entries[-1],
    )


def _read_flares(session: Session, body: str) -> tuple[str, bool]:
    reply = fromstring(body)
    found = {"root": reply.tag, "msisdn": reply.findtext("msisdn")}
    _expect(found, root="response", msisdn=session.digits)
    state = reply.findtext("freeflow/freeflowState", "")
    return reply.findtext("applicationResponse", ""), {"FC": False, "FB": True}[state]


def _write_mtn(session: Session, event: Event) -> Post:
    return _json(
        sessionId=session.id,
        messageType={"dial": "0", "entry": "1", "cancel": "4", "timeout": "5"}[event],
        msisdn=session.digits,
        serviceCode=session.code.strip("*#"),
        ussdString=session.latest(event),
    )


def _read_mtn(session: Session, body: str) -> tuple[str, bool]:
    reply = json.loads(body)
    data = reply["data"]
    _expect(reply | data, statusCode="0000", msisdn=session.digits)
    ends = {(1, True): False, (2, False): True}[data["messageType"], data["userInputRequired"]]
    return data["inboundResponse"], ends


def _write_to_smsc(session: Session, event: Event) -> Post:
    return _json(event=event, session=session.id, msisdn=session.msisdn, text=session.latest(event))


def _read_from_smsc(session: Session, body: str) -> tuple[str, bool]:
    reply = json.loads(body)
    return reply["text"], reply["ends"]


HTTP_WIRES = {
    "africastalking": Wire(_write_africastalking, _read_africastalking),
    "hubtel": Wire(_write_hubtel, _read_hubtel),
    "arkesel": Wire(_write_arkesel, _read_arkesel),
    "nalo": Wire(_write_nalo, _read_nalo, screen_septets=120),
    "beem": Wire(_write_beem, _read_beem),
    "truroute": Wire(_write_truroute, _read_truroute),
    "flares": Wire(_write_flares, _read_flares),
    "mtn": Wire(_write_mtn, _read_mtn),
}
# A handset reaches the simulated SMSC over HTTP, and the SMSC speaks SMPP to the gateway.
WIRES = HTTP_WIRES | {"smpp": Wire(_write_to_smsc, _read_from_smsc)}
