"""Answering hops. Any process can answer any hop, and every copy of a hop gets one reply."""

import asyncio
import time
import traceback
from collections.abc import Callable

import structlog

from config.menus import MenuSettings
from menus.engine.arrival import Arrival, classify, is_numbered, looks_first, position_of
from menus.engine.codes import Directory
from menus.engine.flow import Flow
from menus.engine.hops import Channel, Hop, Phase, Reply
from menus.engine.kept import KeptWalk, Overtaken
from menus.engine.render import Renderer
from menus.engine.turn import Turn
from menus.language import translate
from menus.text import fold, shorten
from menus.wording import navigation
from sessions.dialogue import Dialogue, decode, encode
from sessions.store import ABSENT, Store, StoreDown

_CLAIM_POLL_S = 0.025
_MOST_ROUNDS = 400

log = structlog.get_logger()


class Dialogues:
    def __init__(
        self,
        directory: Directory,
        store: Store,
        settings: MenuSettings,
        *,
        mac_key: bytes,
        services: object = None,
        explain: Callable[[Exception, str], str | None] = lambda error, language: None,
        outages: tuple[type[Exception], ...] = (),
    ) -> None:
        """`explain` words the exceptions that are expected of steps. They end the dialogue.

        `outages` are those that mean that a service is down, not that a flow is broken.
        """
        self._directory = directory
        self._store = store
        self._language = settings.default_language
        self._renderer = Renderer(settings)
        self._mac_key = mac_key
        self._services = services
        self._explain = explain
        self._outages = outages

    async def answer(self, channel: Channel, hop: Hop) -> Reply:
        """Always a screen that fits the channel, whatever is down or broken."""
        key = _key(channel, hop.msisdn, hop.session_id)
        try:
            if hop.phase is Phase.END:
                return await self._close(channel, key)
            return await self._answer(channel, hop, key)
        except StoreDown as error:
            log.warning("dialogue_store_down", cause=str(error))
            return self.fallback(channel, hop)

    def fallback(self, channel: Channel, hop: Hop) -> Reply:
        """The end screen for a hop that could not be answered. It needs nothing to be up."""
        known = decode(self._store.guess(_key(channel, hop.msisdn, hop.session_id)))
        language = known.language if known else self._language
        text = _apology(channel, language, not looks_first(channel, hop))
        return Reply(text, True, "" if hop.phase is Phase.END else "fallback")

    async def open(
        self, channel: Channel, session_id: str, msisdn: str, subject: str
    ) -> Reply | None:
        """The first screen of a network-initiated dialogue; None if there is nothing to ask."""
        flow, key = self._directory.main, _key(channel, msisdn, session_id)
        dialogue = Dialogue(flow.name, flow.pushed or flow.start, self._language)
        dialogue.data["subject"] = subject
        walk = self._walk(flow, dialogue, channel, msisdn, key, await self._store.read(key))
        await walk.begin()
        await walk.show()
        if dialogue.ended:
            return None
        await walk.save()
        return _reply(dialogue)

    async def _answer(self, channel: Channel, hop: Hop, key: str) -> Reply:
        # A stale guess costs only a second try, provided that the hop says where it belongs.
        held = self._store.guess(key) if is_numbered(channel, hop) else ABSENT
        guessed = bool(held) or looks_first(channel, hop)
        if not guessed:
            held = await self._store.read(key)
        overtaken = False
        for _ in range(_MOST_ROUNDS):
            dialogue = self._known(held)
            arrival, entry = classify(channel, hop, dialogue, int(time.time()))
            if dialogue and dialogue.claim and arrival is not Arrival.FIRST:
                await asyncio.sleep(_CLAIM_POLL_S)
                held, overtaken = await self._store.read(key), overtaken or not guessed
                guessed = False
                continue
            if overtaken and dialogue and not is_numbered(channel, hop):
                # This entry answered a screen that another hop has since replaced.
                arrival = Arrival.REPEAT
            if arrival is Arrival.EXPIRED:
                return Reply(_say(navigation.EXPIRED, channel, self._language), True, "expired")
            try:
                if dialogue is None or arrival is Arrival.FIRST:
                    return await self._begin(channel, hop, key, held)
                if arrival is not Arrival.REPEAT:
                    walk = self._walk(
                        self._directory.by_name[dialogue.flow],
                        dialogue,
                        channel,
                        hop.msisdn,
                        key,
                        held,
                    )
                    return await self._enter(walk, hop, entry if arrival is Arrival.ENTRY else None)
                if guessed and (actual := await self._store.swap(key, held, held)) is not None:
                    raise Overtaken(actual)
                return _reply(dialogue, replayed=True)
            except Overtaken as other:
                held, overtaken, guessed = other.held, not guessed, False
        return self.fallback(channel, hop)

    async def _begin(self, channel: Channel, hop: Hop, key: str, held: bytes) -> Reply:
        flow, long_dial = self._directory.find(channel, hop)
        dialogue = Dialogue(flow.name, flow.start, self._language, int(time.time()))
        dialogue.position = position_of(channel, hop)
        walk = self._walk(flow, dialogue, channel, hop.msisdn, key, held)
        try:
            dropped_pin = await walk.begin(long_dial)
            if (walk.error or dropped_pin) and channel.cumulative and hop.text:
                # More likely the middle of a dialogue that the store has lost than a long dial.
                _end(dialogue, _say(navigation.EXPIRED, channel, dialogue.language))
            else:
                await walk.show()
        except (Overtaken, StoreDown):
            raise
        except Exception as error:
            self._end_with(error, walk)
        await walk.save()
        return _reply(dialogue)

    async def _enter(self, walk: KeptWalk, hop: Hop, entry: str | None) -> Reply:
        dialogue, channel = walk.dialogue, walk.turn.channel
        unsafe_key, same = "", False
        if entry is not None and not is_numbered(channel, hop):
            mac = walk.turn.mac(entry)
            unsafe_key, same = entry, mac == dialogue.entry_mac
            if same and not walk.takes_same_entry:
                return _reply(dialogue, replayed=True)
            dialogue.entry_mac = mac
        dialogue.position = position_of(channel, hop)
        dialogue.answered = True
        answered = _place(dialogue)
        try:
            if entry is not None:
                await walk.enter(entry)
                if same and walk.error and not walk.acted:
                    return _reply(dialogue, replayed=True)
                await walk.show(unsafe_key)
        except (Overtaken, StoreDown):
            raise
        except Exception as error:
            self._end_with(error, walk)
        await walk.save()
        return Reply(dialogue.text, dialogue.ended, _place(dialogue), False, answered)

    async def _close(self, channel: Channel, key: str) -> Reply:
        """The dialogue stays, ended: a late copy of its last hop must not start another."""
        held = await self._store.read(key)
        dialogue = self._known(held)
        text = _say(navigation.EXPIRED, channel, dialogue.language if dialogue else self._language)
        if dialogue is None or dialogue.ended or dialogue.claim:
            return Reply(text, True)
        dialogue.answered = True
        _end(dialogue, text)
        closed = await self._store.swap(key, held, encode(dialogue)) is None
        return Reply(text, True, _place(dialogue) if closed else "")

    def _known(self, held: bytes) -> Dialogue | None:
        """A deployment can take away the flow or the screen that a dialogue is on."""
        dialogue = decode(held)
        flow = dialogue and self._directory.by_name.get(dialogue.flow)
        return dialogue if dialogue and flow and dialogue.screen in flow.screens else None

    def _walk(
        self, flow: Flow, dialogue: Dialogue, channel: Channel, msisdn: str, key: str, held: bytes
    ) -> KeptWalk:
        turn = Turn(dialogue, channel, msisdn, self._services, self._mac_key)
        return KeptWalk(flow, turn, self._renderer, self._store, key, held)

    def _end_with(self, error: Exception, walk: KeptWalk) -> None:
        dialogue, channel = walk.dialogue, walk.turn.channel
        if text := self._explain(error, dialogue.language):
            _end(dialogue, shorten(fold(text), channel.screen_septets))
            return
        # The exception's own message is left out: it may quote what the caller typed.
        facts = {"screen": _place(dialogue), "error": type(error).__name__}
        if isinstance(error, self._outages):
            log.warning("dialogue_cut_short", **facts)
        else:
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("dialogue_failed", where=where, **facts)
        walk.broke = True
        _end(dialogue, _apology(channel, dialogue.language, walk.acted))


def _key(channel: Channel, msisdn: str, session_id: str) -> str:
    # The number is part of the key, so another phone's session id reaches nothing.
    return f"ussd:{channel.name}:{msisdn}:{session_id}"


def _place(dialogue: Dialogue) -> str:
    return f"{dialogue.flow}.{dialogue.screen}"


def _reply(dialogue: Dialogue, replayed: bool = False) -> Reply:
    return Reply(dialogue.text, dialogue.ended, _place(dialogue), replayed)


def _end(dialogue: Dialogue, text: str) -> None:
    dialogue.text, dialogue.ended, dialogue.data = text, True, {}


def _say(msgid: str, channel: Channel, language: str) -> str:
    text = translate(msgid, language, code=channel.service_code)
    return shorten(fold(text), channel.screen_septets)


def _apology(channel: Channel, language: str, may_have_acted: bool) -> str:
    return _say(navigation.UNCONFIRMED if may_have_acted else navigation.BUSY, channel, language)
