"""What a dialect is, and the field readers that dialects share."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from xml.etree.ElementTree import Element, ParseError

import msgspec
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring
from msgspec import Struct

from menus.engine.hops import Phase, Reply

T = TypeVar("T")

_CODE = re.compile(r"\*?([0-9]{1,8}(?:\*[^#]*)?)#?")
# A typed "1000.50" may arrive as a JSON number, and must keep its digits.
_JSON = msgspec.json.Decoder(dict[str, Any], float_hook=str)


class Unreadable(Exception):
    """The message names the field at fault and never its value, which may be a PIN."""


class Callback(Struct):
    """What an aggregator posted. The number is still as the aggregator wrote it."""

    phase: Phase
    session_id: str
    number: str
    dialled: str = ""
    text: str = ""
    sequence: int | None = None
    # Fields that the reply must carry back.
    echo: dict[str, Any] | None = None


class Dialect(Struct, frozen=True, kw_only=True):
    read: Callable[[bytes], Callback]
    write: Callable[[Callback, Reply], bytes]
    content_type: str = "application/json"
    screen_septets: int = 160
    cumulative: bool = False
    # For an aggregator that reports the end of a dialogue to a second URL.
    read_event: Callable[[bytes], Callback] | None = None


class Fields:
    """A body's fields, found in any case, since vendors' own samples mix cases."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = {name.lower(): value for name, value in values.items()}

    def raw(self, name: str) -> Any:
        return self._values.get(name.lower())

    def optional(self, name: str) -> str:
        value = self.raw(name)
        if isinstance(value, dict | list):
            raise Unreadable(f"{name} is not text")
        return "" if value is None else str(value)

    def required(self, name: str) -> str:
        if not (value := self.optional(name)):
            raise Unreadable(f"{name} is missing")
        return value

    def one_of(self, name: str, meanings: Mapping[str, T]) -> T:
        try:
            return meanings[self.required(name).strip().lower()]
        except KeyError:
            raise Unreadable(f"{name} is not one of {', '.join(meanings)}") from None

    def first_hop_flag(self, name: str) -> Phase:
        first, later = Phase.BEGIN, Phase.ENTRY
        return self.one_of(name, {"true": first, "false": later, "1": first, "0": later})


def json_fields(body: bytes) -> Fields:
    try:
        return Fields(_JSON.decode(body))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise Unreadable("the body is not a JSON object") from None


def xml_fields(body: bytes, root_tag: str) -> Fields:
    """The root's attributes and children."""
    try:
        root: Element = fromstring(body.strip(), forbid_dtd=True)
    except DefusedXmlException:
        raise Unreadable("XML with a DTD or entities is not accepted") from None
    except (ParseError, LookupError, ValueError):
        raise Unreadable("the body is not well-formed XML") from None
    if root.tag.lower() != root_tag:
        raise Unreadable(f"the root element is not {root_tag}")
    return Fields(root.attrib | {child.tag: child.text for child in root})


def as_dialled(text: str) -> str:
    """Aggregators drop the star, the hash or both. What is no code at all gives ""."""
    code = _CODE.fullmatch(text.strip())
    return f"*{code[1]}#" if code else ""


def latest_entry(
    phase: Phase, session_id: str, number: str, text: str, echo: dict[str, Any] | None = None
) -> Callback:
    """For dialects with one field that holds the dialled code first, and each entry later."""
    dialled = as_dialled(text) if phase is Phase.BEGIN else ""
    entry = text if phase is Phase.ENTRY else ""
    return Callback(phase, session_id, number, dialled, entry, echo=echo)
