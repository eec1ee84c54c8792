"""A phone for a flow's own tests. It needs no server, and a step's exception reaches the test."""

import asyncio
import re
from typing import Any, Self

from config.menus import MenuSettings
from menus.engine.flow import Flow
from menus.engine.hops import Channel
from menus.engine.render import Renderer
from menus.engine.turn import Turn
from menus.engine.walk import Walk
from sessions.dialogue import Dialogue, decode, encode


class _Walk(Walk):
    dropped = b""

    async def claim(self) -> None:
        """With one phone and no network, a hop has no copies."""

    async def bookmark(self) -> Dialogue | None:
        return decode(self.dropped)


class Phone:
    """`Phone(flow).dial().choose("Loans").send("500").sees("KES 500.00").is_ended()`"""

    def __init__(
        self,
        flow: Flow,
        msisdn: str = "+254711000001",
        *,
        country: str = "KE",
        language: str = "en",
        screen_septets: int = 160,
        services: Any = None,
    ) -> None:
        self._flow = flow
        self._msisdn = msisdn
        self._language = language
        self._services = services
        self._channel = Channel(
            name="test",
            country=country,
            screen_septets=screen_septets,
            cumulative=False,
            service_code="*1#",
        )
        self._renderer = Renderer(MenuSettings())
        self._dialogue = Dialogue(flow.name, flow.start, language, ended=True)
        self._bookmark = b""

    @property
    def text(self) -> str:
        return self._dialogue.text

    def dial(self, *dialled_ahead: str) -> Self:
        self._dialogue = Dialogue(self._flow.name, self._flow.start, self._language)
        walk = self._walk()
        asyncio.run(walk.begin(dialled_ahead))
        return self._show(walk)

    def send(self, entry: str) -> Self:
        self._expect(not self._dialogue.ended, "an open dialogue")
        walk = self._walk()
        asyncio.run(walk.enter(entry.strip()))
        return self._show(walk)

    def choose(self, label: str) -> Self:
        """Press the key that the screen shows beside `label`."""
        keys = re.findall(rf"^(\S+) {re.escape(label)}$", self.text, re.MULTILINE)
        return self._expect(bool(keys), f"the choice {label!r}").send(keys[0])

    def sees(self, text: str) -> Self:
        return self._expect(text in self.text, repr(text))

    def is_at(self, screen: str) -> Self:
        return self._expect(self._dialogue.screen == screen, f"the screen {screen!r}")

    def is_ended(self) -> Self:
        return self._expect(self._dialogue.ended, "the end of the dialogue")

    def _walk(self) -> _Walk:
        turn = Turn(self._dialogue, self._channel, self._msisdn, self._services, b"test")
        walk = _Walk(self._flow, turn, self._renderer)
        walk.dropped = self._bookmark
        return walk

    def _show(self, walk: _Walk) -> Self:
        asyncio.run(walk.show())
        if (bookmark := walk.next_bookmark()) is not None:
            self._bookmark = bookmark
        # Through the store's encoding, so that data comes back as it would in production.
        self._dialogue = decode(encode(self._dialogue)) or self._dialogue
        return self

    def _expect(self, holds: bool, what: str) -> Self:
        if not holds:
            raise AssertionError(
                f"Expected {what}, but {self._dialogue.screen} shows:\n{self.text}"
            )
        return self
