"""Text as a feature phone shows it: the GSM-7 alphabet, measured in septets.

One character outside that alphabet would turn a whole screen or SMS into UCS-2 and halve its
room, if the network carried it at all. So text is folded into the alphabet instead.
"""

import re
import unicodedata
from functools import lru_cache

import gsm0338  # noqa: F401  (registers the codec)
from anyascii import anyascii

_ESCAPE = 0x1B
_BASIC = bytes(code for code in range(128) if code != _ESCAPE).decode("gsm03.38").replace("\r", "")
_DOUBLE = "^{}\\[]~|€"
_OUTSIDE = re.compile(f"[^{re.escape(_BASIC + _DOUBLE)}]")
_TAKES_TWO = re.compile(f"[{re.escape(_DOUBLE)}]")
_PICTURES_AND_CONTROLS = ("So", "Sk", "Cc", "Cf", "Cs", "Co", "Cn")
_CUT = ".."


def fold(text: str) -> str:
    """The nearest text in GSM-7: other scripts are romanised and emoji are dropped."""
    if _OUTSIDE.search(text) is None:
        return text
    return _OUTSIDE.sub(lambda found: _stand_in(found[0]), unicodedata.normalize("NFC", text))


@lru_cache(maxsize=4_096)
def _stand_in(character: str) -> str:
    if character.isspace():
        return " "
    if character in "`´":
        return "'"
    if unicodedata.category(character) in _PICTURES_AND_CONTROLS:
        return ""
    return _OUTSIDE.sub("", anyascii(character).replace("`", "'"))


def septets(text: str) -> int:
    """The room that folded text takes."""
    return len(text) + len(_TAKES_TWO.findall(text))


def one_line(text: str) -> str:
    """Fold someone else's text and take out its line breaks, so it cannot pose as a choice."""
    return " ".join(fold(text).split())


def shorten(text: str, most_septets: int) -> str:
    """Cut folded text to fit, and show that it was cut. Too little room leaves nothing."""
    if septets(text) <= most_septets:
        return text
    kept = head(text, most_septets - len(_CUT)).rstrip()
    return kept + _CUT if kept else ""


def head(text: str, most_septets: int) -> str:
    """The longest start of folded text that fits."""
    text = text[: max(most_septets, 0)]
    while text and (excess := septets(text) - most_septets) > 0:
        text = text[: -((excess + 1) // 2)]
    return text
