"""The one hop type and one reply type that every dialect is turned into."""

from enum import Enum

from msgspec import Struct


class Phase(Enum):
    BEGIN = "begin"
    ENTRY = "entry"
    END = "end"  # The network says that the dialogue is over.


class Channel(Struct, frozen=True, kw_only=True):
    """One configured aggregator connection."""

    name: str
    country: str
    screen_septets: int
    # Each hop carries every entry so far, joined by "*", and no flag marks the first hop.
    cumulative: bool
    # Used when a hop does not say what was dialled.
    service_code: str


class Hop(Struct, frozen=True):
    phase: Phase
    session_id: str
    msisdn: str  # E.164
    dialled: str = ""  # As in "*384*1*2#", where the dialect gives it.
    text: str = ""  # May hold a PIN: never log or store it.
    sequence: int | None = None

    def __repr__(self) -> str:
        return f"Hop({self.phase.value}, {self.session_id!r})"


class Reply(Struct, frozen=True):
    text: str
    ends: bool
    # For metrics, as "flow.screen". After Phase.END it is the screen left waiting, if any.
    screen: str = ""
    replayed: bool = False
    # The screen that this hop answered. Empty for a first hop.
    answered: str = ""
