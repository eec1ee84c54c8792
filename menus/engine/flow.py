"""A flow: named screens, and the machine that their exits make."""

from collections.abc import Mapping
from pathlib import Path
from string import Formatter

from menus.engine.screens import Ask, Confirm, End, Listing, Menu, Pin, Resume, Screen
from menus.language import LANGUAGES, catalogue
from menus.text import fold, one_line
from sessions.machine import Chart, Edge


class FlowError(Exception):
    """A flow cannot be loaded, or is declared wrongly."""


class Flow:
    def __init__(
        self,
        name: str,
        screens: Mapping[str, Screen],
        *,
        home: str | None = None,
        pushed: str | None = None,
        locale: Path | None = None,
        languages: tuple[str, ...] = ("en",),
        widths: Mapping[str, int] | None = None,
    ) -> None:
        """A dialled dialogue starts at the first screen, and a network-initiated one at `pushed`.

        The Home key and long dials start at `home`. `languages` and `widths`, the most septets
        that each field can take, are promises for `dialpay menus check` to hold the flow to.
        """
        if not screens:
            raise FlowError(f"The flow {name!r} has no screens.")
        self.name = name
        self.screens = dict(screens)
        self.start = next(iter(screens))
        self.home = home or self.start
        self.pushed = pushed
        self.locale = locale
        self.languages = languages
        self.widths = widths or {}
        self.edges = self._edges()
        for target in (self.home, pushed, *(edge.target for edge in self.edges)):
            if target is not None and target not in screens:
                raise FlowError(f"The flow {name!r} leads to {target!r}, which is not a screen.")
        for language in LANGUAGES:
            self.translation("", language)  # A bad catalogue stops start-up, not a caller.
        self.chart = Chart(list(screens), self.edges)
        self.static = frozenset(name for name, screen in screens.items() if _is_static(screen))

    def _edges(self) -> list[Edge]:
        resumable = [name for name, screen in self.screens.items() if screen.resumable]
        edges = []
        for source, screen in self.screens.items():
            edges += [Edge(event, source, target) for event, target in screen.exits().items()]
            if isinstance(screen, Resume):
                edges += [Edge(resume_event(target), source, target) for target in resumable]
        return edges

    def translation(self, msgid: str, language: str) -> str | None:
        own = catalogue(language, self.locale).get(msgid) if self.locale else None
        return own or catalogue(language).get(msgid)

    def say(self, msgid: str, language: str, fields: Mapping[str, object]) -> str:
        """Translated, filled in and folded. No field can start a line of its own."""
        template = self.translation(msgid, language) or msgid
        return fold(template.format_map(_OneLine(fields)))


class _OneLine:
    __slots__ = ("_fields",)

    def __init__(self, fields: Mapping[str, object]) -> None:
        self._fields = fields

    def __getitem__(self, name: str) -> object:
        value = self._fields[name]
        return one_line(value) if isinstance(value, str) else value


def resume_event(screen: str) -> str:
    return f"resume {screen}"


def fields_of(message: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(message) if name is not None}


def messages_of(screen: Screen) -> list[str]:
    labels = [c.label for c in screen.choices.values()] if isinstance(screen, Menu) else []
    return [screen.text, *labels] if screen.text else labels


def _is_static(screen: Screen) -> bool:
    if isinstance(screen, Confirm | Listing) or not isinstance(screen, Menu | Ask | Pin | End):
        return False
    if isinstance(screen, Menu) and not screen.is_fixed:
        return False
    return not any(map(fields_of, messages_of(screen)))
