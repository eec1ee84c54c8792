"""Taking one dialogue from the screen that the caller answered to the next one they see."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from menus.engine.flow import Flow, FlowError, resume_event
from menus.engine.render import Renderer
from menus.engine.screens import (
    MOST_CHOICES,
    NEXT,
    Act,
    Ask,
    Confirm,
    End,
    Item,
    Listing,
    Menu,
    Pick,
    Pin,
    Resume,
    Screen,
    Step,
)
from menus.engine.turn import Again, Turn
from menus.wording import navigation
from sessions.dialogue import Dialogue, encode

_PIN = re.compile(r"[0-9]{4,6}")
_MOST_STEPS_PER_ENTRY = 20
_MOST_LONG_DIAL_ENTRIES = 12
_CONTINUE_EVENT, _START_AGAIN_EVENT = "1", "2"


class Walk(ABC):
    """Changes `turn.dialogue` in memory. Subclasses say where dialogues are kept."""

    __slots__ = ("acted", "broke", "came_home", "dialogue", "error", "flow", "renderer", "turn")

    def __init__(self, flow: Flow, turn: Turn[Any], renderer: Renderer) -> None:
        self.flow = flow
        self.turn = turn
        self.dialogue = turn.dialogue
        self.renderer = renderer
        self.error = ""
        self.acted = False
        self.broke = False
        self.came_home = False

    @abstractmethod
    async def claim(self) -> None:
        """Called before a hop's first Act. Raises if another copy of the hop may run it."""

    @abstractmethod
    async def bookmark(self) -> Dialogue | None:
        """This caller's last dropped dialogue in this flow, as it was on a resumable screen."""

    @property
    def screen(self) -> Screen:
        return self.flow.screens[self.dialogue.screen]

    async def begin(self, long_dial: Sequence[str] = ()) -> bool:
        """Entries dialled ahead answer plain menus and questions. The rest are dropped.

        True if the last of those looks like a PIN.
        """
        if long_dial:
            self.dialogue.screen = self.flow.home
        await self._run_steps()
        for entry in long_dial[:_MOST_LONG_DIAL_ENTRIES]:
            if self.error or type(self.screen) not in (Menu, Ask):
                return _PIN.fullmatch(long_dial[-1].strip()) is not None
            await self._answer(entry.strip())
        return False

    async def enter(self, entry: str) -> None:
        dialogue, keys = self.dialogue, self.renderer.settings
        if entry == keys.more_key and dialogue.next_page_start:
            dialogue.page_starts.append(dialogue.next_page_start)
        elif entry == keys.back_key and dialogue.page_starts:
            dialogue.page_starts.pop()
        elif isinstance(self.screen, End):
            return
        elif entry == keys.back_key and dialogue.trail:
            dialogue.screen = dialogue.trail.pop()
        elif entry == keys.home_key:
            dialogue.screen = self.flow.home
            dialogue.data, dialogue.trail, dialogue.page_starts = {}, [], []
            await self._run_steps()
        else:
            await self._answer(entry)

    @property
    def takes_same_entry(self) -> bool:
        """Whether the last entry, coming again, may be tried here. Confirm has no such key."""
        screen = self.screen
        return not isinstance(screen, Pin) or screen.retyped

    async def show(self, unsafe_key: str = "") -> None:
        screen = self.screen
        items: Sequence[Item] = ()
        if isinstance(screen, Pick):
            items = (await screen.items(self.turn))[:MOST_CHOICES]
        elif isinstance(screen, Listing):
            items = [Item("", line) for line in (await screen.lines(self.turn))[:MOST_CHOICES]]
        if isinstance(screen, End):
            self.dialogue.trail = []
        limit = self.turn.channel.screen_septets
        self.renderer.show(self.flow, self.dialogue, limit, self.error, items, unsafe_key)

    def next_bookmark(self) -> bytes | None:
        """What the caller's bookmark becomes after this hop: b"" to drop it, None to leave it."""
        dialogue, screen = self.dialogue, self.screen
        if screen.resumable and not dialogue.ended:
            dialogue.bookmarked = True
            return encode(dialogue)
        if not dialogue.bookmarked:
            return None
        # It outlives a step that broke: resuming repeats that operation, and starts no second one.
        kept = self.broke or (isinstance(screen, Pin) and not dialogue.ended)
        dialogue.bookmarked = kept
        return None if kept else b""

    def resumable(self, dropped: Dialogue | None) -> Dialogue | None:
        screen = self.flow.screens.get(dropped.screen) if dropped else None
        return dropped if screen and screen.resumable else None

    async def _answer(self, entry: str) -> None:
        dialogue, screen = self.dialogue, self.screen
        origin, self.came_home = dialogue.screen, False
        try:
            event = self._event_for(screen, entry)
            if isinstance(screen, Resume):
                dialogue.bookmarked = True
                if event == _CONTINUE_EVENT and await self._resume():
                    return
            self.flow.chart.fire(dialogue, event)
            await self._run_steps()
        except Again as again:
            dialogue.screen = origin
            self.error = self.flow.say(again.msgid, dialogue.language, again.fields)
            return
        dialogue.page_starts = []
        if self.came_home:
            dialogue.trail = []
        elif dialogue.screen in dialogue.trail:
            del dialogue.trail[dialogue.trail.index(dialogue.screen) :]
        elif self.acted:
            dialogue.trail = []  # What is done cannot be undone by going back.
        elif dialogue.screen != origin and not isinstance(screen, Pin | Resume):
            dialogue.trail.append(origin)

    def _event_for(self, screen: Screen, entry: str) -> str:
        dialogue = self.dialogue
        if isinstance(screen, Ask):
            dialogue.data[screen.into] = screen.read(entry, self.turn)
            return NEXT
        if isinstance(screen, Menu):
            # A plain menu's numbers are fixed, so a caller who knows them need not page to them.
            events = dialogue.shown if isinstance(screen, Confirm) else screen.keys(dialogue.data)
            if event := events.get(entry):
                dialogue.data.update(screen.choices[event].sets)
                return event
        elif isinstance(screen, Pin):
            if not _PIN.fullmatch(entry):
                raise Again(navigation.NOT_A_PIN)
            self.turn.pin = entry
            return NEXT
        elif isinstance(screen, Pick) and entry in dialogue.shown:
            dialogue.data[screen.into] = dialogue.shown[entry]
            return NEXT
        raise Again(navigation.NOT_A_CHOICE)

    async def _run_steps(self) -> None:
        for _ in range(_MOST_STEPS_PER_ENTRY):
            screen = self.screen
            self.came_home |= self.dialogue.screen == self.flow.home
            if isinstance(screen, Step):
                if isinstance(screen, Act) and not self.acted:
                    await self.claim()
                    self.acted = True
                event = await screen.run(self.turn)
            elif isinstance(screen, Resume) and (way_past := await self._way_past(screen)):
                event = way_past
            else:
                return
            self.flow.chart.fire(self.dialogue, event)
        raise FlowError(f"The steps of {self.flow.name!r} loop without showing a screen.")

    async def _way_past(self, screen: Resume) -> str | None:
        if (dropped := await self.bookmark()) is None:
            return _START_AGAIN_EVENT
        event = await screen.finished(self.turn, dropped.data) if screen.finished else None
        if event:
            self.dialogue.bookmarked = True  # So that the bookmark is dropped with this hop.
        return event

    async def _resume(self) -> bool:
        if (dropped := await self.bookmark()) is None:
            return False
        self.flow.chart.fire(self.dialogue, resume_event(dropped.screen))
        self.dialogue.data, self.dialogue.trail = dropped.data, dropped.trail
        return True
