"""The kinds of screen that a flow is declared in. Texts are catalogue messages with {fields}."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

from menus.engine.turn import Again, Turn
from menus.text import one_line
from menus.wording import navigation

MOST_CHOICES = 50
MOST_TEXT_CHARACTERS = 40
NEXT = "next"


def any_text(entry: str, turn: Turn[Any]) -> str:
    text = one_line(entry)
    if not text:
        raise Again(navigation.EMPTY)
    if len(text) > MOST_TEXT_CHARACTERS:
        raise Again(navigation.TOO_LONG, most=MOST_TEXT_CHARACTERS)
    return text


class Screen:
    text = ""
    # A dialogue dropped here, or on a Pin that follows, can be picked up again from Resume.
    resumable = False
    # An End or a Confirm is expected to fit one page, unless it says otherwise.
    may_page = False

    def exits(self) -> Mapping[str, str]:
        """Each event that leaves this screen, and where it leads."""
        return {}


@dataclass(frozen=True)
class Choice:
    label: str
    then: str
    _: KW_ONLY
    when: str | None = None  # Offered only while this field of the data is true.
    sets: Mapping[str, object] = field(default_factory=dict)


class Menu(Screen):
    """Fixed choices, numbered from 1."""

    def __init__(self, text: str, *choices: Choice, resumable: bool = False) -> None:
        self.text = text
        self.choices = {str(number): choice for number, choice in enumerate(choices, 1)}
        self.resumable = resumable
        self.is_fixed = not any(choice.when for choice in choices)
        self._every_key = {event: event for event in self.choices}

    def exits(self) -> Mapping[str, str]:
        return {event: choice.then for event, choice in self.choices.items()}

    def keys(self, data: Mapping[str, object]) -> Mapping[str, str]:
        """The event behind each key on offer."""
        if self.is_fixed:
            return self._every_key
        offered = (e for e, c in self.choices.items() if not c.when or data.get(c.when))
        return {str(key): event for key, event in enumerate(offered, 1)}


class Confirm(Menu):
    """A menu that only a caller who has seen it can answer: no long dial, no repeated hop.

    `note` names a field of someone else's text. It is quoted in whatever room is left.
    """

    def __init__(
        self,
        text: str,
        *choices: Choice,
        note: str | None = None,
        resumable: bool = False,
        may_page: bool = False,
    ) -> None:
        super().__init__(text, *choices, resumable=resumable)
        self.note = note
        self.may_page = may_page


class Resume(Menu):
    """Offers to pick up a dropped dialogue. With none to offer, it is passed over.

    `finished` sees the dropped dialogue's data first. If its work was done and only the reply
    was lost, it returns the name of the exit that says so.
    """

    def __init__(
        self,
        *,
        otherwise: str,
        finished: Callable[[Turn[Any], Mapping[str, Any]], Awaitable[str | None]] | None = None,
        **exits: str,
    ) -> None:
        super().__init__(
            navigation.RESUME,
            Choice(navigation.CONTINUE, otherwise),
            Choice(navigation.START_AGAIN, otherwise),
        )
        self.finished = finished
        self._exits = exits

    def exits(self) -> Mapping[str, str]:
        return {**super().exits(), **self._exits}


@dataclass
class _Prompt(Screen):
    text: str = field()
    _: KW_ONLY
    then: str

    def exits(self) -> Mapping[str, str]:
        return {NEXT: self.then}


@dataclass(kw_only=True)
class Ask(_Prompt):
    """One entry. `read` returns the value to keep under `into`, or raises Again."""

    into: str
    read: Callable[[str, Turn[Any]], object] = any_text
    resumable: bool = False


@dataclass(kw_only=True)
class Pin(_Prompt):
    """Four to six digits, given to the steps that follow as `turn.pin` and never kept."""

    # Asks for the entry just made, which elsewhere would be taken for a repeated hop.
    retyped: bool = False


class Item(NamedTuple):
    value: str
    label: str


@dataclass(kw_only=True)
class Pick(_Prompt):
    """A numbered list. The value of the item that was shown under the key is kept under `into`."""

    items: Callable[[Turn[Any]], Awaitable[Sequence[Item]]]
    into: str


@dataclass
class End(Screen):
    text: str = field()
    _: KW_ONLY
    may_page: bool = False


@dataclass(kw_only=True)
class Listing(End):
    """Lines to read, a page at a time. The last page ends the dialogue."""

    lines: Callable[[Turn[Any]], Awaitable[Sequence[str]]]
    may_page: bool = True


class Step(Screen):
    """Never shown. `run` looks something up and returns the name of the exit to take.

    It may run more than once for one hop.
    """

    def __init__(self, run: Callable[[Turn[Any]], Awaitable[str]], /, **exits: str) -> None:
        self.run = run
        self._exits = exits

    def exits(self) -> Mapping[str, str]:
        return self._exits


class Act(Step):
    """A step that changes something. Of all the copies of a hop, at most one runs it."""
