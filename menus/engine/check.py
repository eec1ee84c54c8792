"""Faults in a flow that can be found without dialling it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from menus.engine.flow import Flow, fields_of, messages_of
from menus.engine.render import content_of
from menus.engine.screens import Ask, Confirm, End, Menu, Pin, Screen
from menus.language import LANGUAGES, SOURCE_LANGUAGE
from menus.text import septets
from sessions.dialogue import Dialogue

SMALLEST_SCREEN_SEPTETS = 120
USUAL_FIELD_SEPTETS = 20
_ERROR_LINE_SEPTETS = 40
_PAGING_SEPTETS = len("\n98 Suite\n0 Retour")


class Finding(NamedTuple):
    kind: str
    where: str
    detail: str

    def __str__(self) -> str:
        return f"{self.where}: {self.kind}: {self.detail}"


def check_flow(flow: Flow, limit: int = SMALLEST_SCREEN_SEPTETS) -> list[Finding]:
    findings = list(_check_routes(flow))
    for name, screen in flow.screens.items():
        for language in flow.languages:
            faults = list(_check_wording(flow, screen, language))
            if all(kind != "wrong fields" for kind, _ in faults):
                faults += _check_size(flow, screen, language, limit)
            findings += [Finding(kind, f"{flow.name}.{name}", detail) for kind, detail in faults]
    return findings


def translation_fault(msgid: str, text: str | None, language: str) -> tuple[str, str] | None:
    if text is None:
        return "missing translation", f"no {language} for {msgid!r}"
    try:
        if fields_of(text) == fields_of(msgid):
            return None
    except ValueError:
        pass  # An unmatched brace.
    return "wrong fields", f"the {language} for {msgid!r} does not have the same fields"


def _check_routes(flow: Flow) -> Iterator[Finding]:
    onward: dict[str, list[str]] = defaultdict(list)
    backward: dict[str, list[str]] = defaultdict(list)
    for name, screen in flow.screens.items():
        for target in screen.exits().values():
            onward[name].append(target)
            backward[target].append(name)
    reached = _reach([flow.start, flow.home, flow.pushed or flow.start], onward)
    ends = [name for name, screen in flow.screens.items() if isinstance(screen, End)]
    can_end = _reach(ends, backward)
    for name in flow.screens:
        if name not in reached:
            yield Finding("unreachable", f"{flow.name}.{name}", "no screen leads here")
        elif name not in can_end:
            yield Finding("dead end", f"{flow.name}.{name}", "no end screen can be reached")


def _reach(starts: Iterable[str], links: Mapping[str, list[str]]) -> set[str]:
    reached: set[str] = set()
    frontier = set(starts)
    while frontier:
        reached |= frontier
        frontier = {target for name in frontier for target in links[name]} - reached
    return reached


def _check_wording(flow: Flow, screen: Screen, language: str) -> Iterator[tuple[str, str]]:
    for msgid in messages_of(screen) if language != SOURCE_LANGUAGE else ():
        words = msgid.format_map(defaultdict(int))
        translatable = any(map(str.isalpha, words)) and msgid not in LANGUAGES.values()
        fault = translation_fault(msgid, flow.translation(msgid, language), language)
        if fault and translatable:
            yield fault


def _check_size(flow: Flow, screen: Screen, language: str, limit: int) -> list[tuple[str, str]]:
    """With every field at its widest and every choice on offer."""
    names = {name for message in messages_of(screen) for name in fields_of(message)}
    if isinstance(screen, Menu):
        names |= {choice.when for choice in screen.choices.values() if choice.when}
    data = {name: "x" * flow.widths.get(name, USUAL_FIELD_SEPTETS) for name in names}
    content, _ = content_of(flow, screen, Dialogue(flow.name, "", language, data=data))
    if isinstance(screen, Ask | Pin):
        needed = septets(content.title) + _ERROR_LINE_SEPTETS
    elif isinstance(screen, Confirm | End) and not screen.may_page:
        needed = septets("\n".join([content.title, *content.options]))
    else:  # It pages, so only a choice that is wider than a page would be cut.
        needed = max(map(septets, content.options), default=0) + _PAGING_SEPTETS
    if needed <= limit:
        return []
    return [("overflow", f"can need {needed} septets in {language}; the limit is {limit}")]
