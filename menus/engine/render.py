"""Turning a dialogue's screen into the page that the caller sees."""

from collections.abc import Sequence

from config.menus import MenuSettings
from menus.engine.flow import Flow
from menus.engine.layout import Content, Footer, Page, lay_out
from menus.engine.screens import Confirm, End, Item, Menu, Pick, Screen
from menus.language import translate
from menus.text import fold, one_line
from menus.wording import navigation
from sessions.dialogue import Dialogue


class Renderer:
    def __init__(self, settings: MenuSettings) -> None:
        self.settings = settings
        self._footers: dict[str, Footer] = {}
        self._static_pages: dict[tuple[object, ...], Page] = {}

    def show(
        self,
        flow: Flow,
        dialogue: Dialogue,
        limit: int,
        error: str = "",
        items: Sequence[Item] = (),
        unsafe_key: str = "",
    ) -> None:
        """Set the dialogue's text, and note what each of its keys means.

        `unsafe_key` is one that the network might send again unasked.
        """
        name, language = dialogue.screen, dialogue.language
        screen = flow.screens[name]
        start = dialogue.page_starts[-1] if dialogue.page_starts else 0
        has_back = bool(dialogue.trail)
        static = not error and name in flow.static
        identity = (flow, name, language, limit, start, has_back)
        page = self._static_pages.get(identity) if static else None
        dialogue.shown = {}
        if page is None:
            content, meanings = content_of(flow, screen, dialogue, items, unsafe_key)
            content.error = error
            page = lay_out(content, self._footer(language), limit, start, has_back)
            if static:
                self._static_pages[identity] = page
            elif isinstance(screen, Confirm | Pick):
                dialogue.shown = dict(meanings[page.options.start : page.options.stop])
        dialogue.text = page.text
        dialogue.next_page_start = page.next_start
        if isinstance(screen, End) and not page.next_start:
            dialogue.ended, dialogue.data = True, {}

    def _footer(self, language: str) -> Footer:
        if (footer := self._footers.get(language)) is None:
            keys = self.settings
            footer = self._footers[language] = Footer(
                more=fold(f"{keys.more_key} {translate(navigation.MORE, language)}"),
                back=fold(f"{keys.back_key} {translate(navigation.BACK, language)}"),
                home=fold(f"{keys.home_key} {translate(navigation.HOME, language)}"),
            )
        return footer


def content_of(
    flow: Flow, screen: Screen, dialogue: Dialogue, items: Sequence[Item] = (), unsafe_key: str = ""
) -> tuple[Content, list[tuple[str, str]]]:
    """The screen's lines, and each option's key with the event or value that it stands for."""
    language, data = dialogue.language, dialogue.data
    content = Content(flow.say(screen.text, language, data))
    meanings: list[tuple[str, str]] = []
    if isinstance(screen, Menu):
        meanings = list(screen.keys(data).items())
        if isinstance(screen, Confirm):
            # Only that one choice moves, so no key ever takes on another choice's usual meaning.
            spare = str(len(screen.choices) + 1)
            meanings = [(spare if key == unsafe_key else key, event) for key, event in meanings]
            if screen.note:
                content.note = one_line(data.get(screen.note) or "").replace('"', "'")
        else:
            content.keep_whole = False
        content.options = [
            f"{key} {flow.say(screen.choices[event].label, language, data)}"
            for key, event in meanings
        ]
    elif items:
        content.keep_whole = False
        content.options = [one_line(item.label) for item in items]
        if isinstance(screen, Pick):
            meanings = [(str(key), item.value) for key, item in enumerate(items, 1)]
            content.options = [f"{key} {line}" for key, line in enumerate(content.options, 1)]
    return content, meanings
