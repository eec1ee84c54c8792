"""A walk whose dialogue lives in the store, where other hops may get to it first."""

import os
from contextlib import suppress
from typing import Any

from menus.engine.flow import Flow
from menus.engine.render import Renderer
from menus.engine.turn import Turn
from menus.engine.walk import Walk
from sessions.dialogue import Dialogue, decode, encode
from sessions.store import Store, StoreDown


class Overtaken(Exception):
    """The store held something other than what this hop started from. Nothing was done."""

    def __init__(self, held: bytes) -> None:
        self.held = held


class KeptWalk(Walk):
    __slots__ = ("_held", "_key", "_store")

    def __init__(
        self, flow: Flow, turn: Turn[Any], renderer: Renderer, store: Store, key: str, held: bytes
    ) -> None:
        super().__init__(flow, turn, renderer)
        self._store = store
        self._key = key
        self._held = held

    async def claim(self) -> None:
        # A claim is never taken over. If its holder dies, the caller hears "not confirmed".
        self.dialogue.claim = os.urandom(8)
        claimed = encode(self.dialogue)
        self.dialogue.claim = b""
        if (held := await self._store.swap(self._key, self._held, claimed)) is not None:
            raise Overtaken(held)
        self._held = claimed

    async def bookmark(self) -> Dialogue | None:
        return self.resumable(decode(await self._store.read(self._bookmark_key)))

    async def save(self) -> None:
        bookmark = self.next_bookmark()
        new = encode(self.dialogue)
        try:
            held = await self._store.swap(self._key, self._held, new)
        except StoreDown:
            if self.acted and self.dialogue.ended:
                return  # The outcome is known, and the caller should hear it.
            raise
        if held is not None and not self.acted:
            raise Overtaken(held)
        if self.dialogue.ended:
            self._store.forget(self._key)
        else:
            self._store.note(self._key, new)
        if bookmark is not None:
            with suppress(StoreDown):
                await self._store.write(self._bookmark_key, bookmark)

    @property
    def _bookmark_key(self) -> str:
        return f"resume:{self.flow.name}:{self.turn.msisdn}"
