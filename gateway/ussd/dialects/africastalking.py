"""Africa's Talking: a form post whose `text` holds every entry so far, joined by "*".

The reply is plain text that starts with "CON " or "END ". The end of a dialogue is posted to a
second URL, with the entries again in `input`, which is never read.
"""

from urllib.parse import unquote

from gateway.ussd.dialects.base import Callback, Dialect, Unreadable
from menus.engine.hops import Phase, Reply


def _form(body: bytes) -> dict[str, str]:
    # The escapes that every hop has are undone in bulk, which leaves `unquote` nothing to do.
    text = body.decode(errors="replace").replace("+", " ")
    text = text.replace("%2A", "*").replace("%2B", "+").replace("%23", "#")
    form = {}
    for pair in text.split("&"):
        name, _, value = pair.partition("=")
        form[name] = unquote(value) if "%" in value else value
    if not (form.get("sessionId") and form.get("phoneNumber")):
        raise Unreadable("the form needs sessionId and phoneNumber")
    return form


def read(body: bytes) -> Callback:
    form = _form(body)
    text = form.get("text", "")
    phase = Phase.ENTRY if text else Phase.BEGIN
    return Callback(
        phase, form["sessionId"], form["phoneNumber"], form.get("serviceCode", ""), text
    )


def read_event(body: bytes) -> Callback:
    form = _form(body)
    return Callback(Phase.END, form["sessionId"], form["phoneNumber"])


def write(callback: Callback, reply: Reply) -> bytes:
    return (("END " if reply.ends else "CON ") + reply.text).encode()


DIALECT = Dialect(
    read=read, write=write, read_event=read_event, content_type="text/plain", cumulative=True
)
