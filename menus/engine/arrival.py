"""Telling what a hop is: a new dialogue, a new entry, or one that was answered before."""

from enum import Enum, auto

from menus.engine.hops import Channel, Hop, Phase
from sessions.dialogue import Dialogue

# Networks reuse session ids, so a first hop is a repeat only this soon after the original.
_FIRST_HOP_REPEATS_WITHIN_S = 10


class Arrival(Enum):
    FIRST = auto()
    ENTRY = auto()
    REPEAT = auto()
    # Accumulated text that does not continue the last hop's. It answers no screen that we know.
    ASTRAY = auto()
    EXPIRED = auto()


def is_numbered(channel: Channel, hop: Hop) -> bool:
    """Whether a repeat can be told from the same key pressed again."""
    return channel.cumulative or hop.sequence is not None


def looks_first(channel: Channel, hop: Hop) -> bool:
    return not hop.text if channel.cumulative else hop.phase is Phase.BEGIN


def position_of(channel: Channel, hop: Hop) -> int:
    return len(hop.text) if channel.cumulative else hop.sequence or 0


def classify(
    channel: Channel, hop: Hop, dialogue: Dialogue | None, now_s: int
) -> tuple[Arrival, str]:
    """What the hop is, and its entry if it has one."""
    if dialogue is None:
        first = channel.cumulative or hop.phase is Phase.BEGIN
        return Arrival.FIRST if first else Arrival.EXPIRED, ""
    if hop.phase is Phase.BEGIN and not channel.cumulative:
        return Arrival.REPEAT if _repeats_first(hop, dialogue, now_s) else Arrival.FIRST, ""
    if dialogue.ended:
        return Arrival.REPEAT, ""
    if is_numbered(channel, hop) and position_of(channel, hop) <= dialogue.position:
        return Arrival.REPEAT, ""
    if not channel.cumulative:
        return Arrival.ENTRY, hop.text.strip()
    # Callers can type "*" themselves, so the text is never split on it.
    added = hop.text[dialogue.position :]
    if dialogue.position and not added.startswith("*"):
        return Arrival.ASTRAY, ""
    return Arrival.ENTRY, added.removeprefix("*").strip()


def _repeats_first(hop: Hop, dialogue: Dialogue, now_s: int) -> bool:
    if now_s - dialogue.begun_at_s > _FIRST_HOP_REPEATS_WITHIN_S:
        return False
    # With no session id but the number, a first hop after an answer is the caller dialling again.
    return not dialogue.answered or not (dialogue.ended or hop.session_id == hop.msisdn)
