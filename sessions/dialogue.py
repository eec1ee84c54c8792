"""What is remembered of a dialogue between hops. Nothing the caller typed is kept as typed."""

from typing import Any

from msgspec import DecodeError, Struct, msgpack


class Dialogue(Struct, array_like=True):
    flow: str
    screen: str
    language: str
    begun_at_s: int = 0
    data: dict[str, Any] = {}
    # The screens that Back returns to, oldest first.
    trail: list[str] = []
    bookmarked: bool = False

    # The last reply, for repeats, and what its keys meant when it was shown.
    text: str = ""
    ended: bool = False
    shown: dict[str, str] = {}
    # The lines at which the pages seen so far start, after the first; and the next page, if any.
    page_starts: list[int] = []
    next_page_start: int = 0

    # How the last hop is known again: its sequence number or the length of its accumulated text,
    # or failing both a keyed MAC of its entry.
    position: int = 0
    entry_mac: bytes = b""
    answered: bool = False
    # Random, and set while one process acts on a hop. Copies of the hop wait for its reply.
    claim: bytes = b""


encode = msgpack.Encoder().encode
_decode = msgpack.Decoder(Dialogue).decode


def decode(held: bytes) -> Dialogue | None:
    """None if nothing is held, or if it was written in a shape that this version cannot read."""
    if not held:
        return None
    try:
        return _decode(held)
    except DecodeError:
        return None
