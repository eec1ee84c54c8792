"""What a mobile network knows of its phones: which can be reached, and the prompt each shows."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass

from aiohttp import web

from simulators.inbox import Inbox, e164

_LONG_POLL_S = 5
_PROMPT_SHOWN_S = 120


@dataclass(frozen=True)
class Prompt:
    dialect: str
    url: str  # Where the answer goes.
    session: str
    code: str
    text: str


class Network:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._unreachable: dict[str, str] = {}
        self._prompts: dict[str, Prompt] = {}
        self._arrivals: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    def show(self, msisdn: str, prompt: Prompt) -> bool:
        """A real phone is busy while it shows a prompt. Here the newer prompt takes its place,
        since most simulated phones have nobody holding them."""
        msisdn = e164(msisdn)
        if msisdn in self._unreachable:
            return False
        self._prompts[msisdn] = prompt
        asyncio.get_running_loop().call_later(_PROMPT_SHOWN_S, self._clear, msisdn, prompt)
        self._inbox.deliver(msisdn, "ussd", prompt.text, dialect=prompt.dialect)
        if arrival := self._arrivals.pop(msisdn, None):
            arrival.set()
        return True

    def _clear(self, msisdn: str, prompt: Prompt) -> None:
        if self._prompts.get(msisdn) is prompt:
            del self._prompts[msisdn]

    async def open_prompt(self, request: web.Request) -> web.Response:
        msisdn = e164(request.match_info["msisdn"])
        if msisdn not in self._prompts:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrivals[msisdn].wait(), _LONG_POLL_S)
        # A handset that has stopped waiting must not take the prompt from the next one.
        prompt = self._prompts.pop(msisdn, None) if request.transport else None
        return web.json_response(prompt and asdict(prompt))

    async def dismiss_prompt(self, request: web.Request) -> web.Response:
        self._prompts.pop(e164(request.match_info["msisdn"]), None)
        return web.json_response(None)

    async def switch(self, request: web.Request) -> web.Response:
        msisdn = e164(request.match_info["msisdn"])
        try:
            state = (await request.json())["state"]
        except (ValueError, LookupError, TypeError):
            state = None
        if state == "on":
            self._unreachable.pop(msisdn, None)
        elif state in ("busy", "off"):
            self._unreachable[msisdn] = state
        else:
            raise web.HTTPBadRequest(text='Send {"state": "on"}, "busy" or "off".')
        return web.json_response({"state": state})
