"""The outcome of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "FAILED"]
    text: str
    fix: str = ""
    # The database's content cannot be examined until this is fixed.
    blocks: bool = False


def sound(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, fix: str) -> Finding:
    return Finding("warning", text, fix)


def fault(text: str, fix: str, *, blocks: bool = False) -> Finding:
    return Finding("FAILED", text, fix, blocks)
