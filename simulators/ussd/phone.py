"""A feature phone, and the aggregator behind it."""

import asyncio
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import gsm0338
from aiohttp import ClientError, ClientSession

from simulators.inbox import e164
from simulators.ussd.wires import WIRES, Event, Post, Session

PhoneState = Literal["on", "busy", "off"]
_GSM = gsm0338.Codec()
_CHOICE = re.compile(r"^([0-9]+|[*#])[.):]? +(.+)$", re.MULTILINE)


class PhoneError(Exception):
    """What a handset shows as a connection problem, or a key pressed with nothing to answer."""


@dataclass(frozen=True)
class Screen:
    text: str
    ends: bool
    limit: int

    @property
    def septets(self) -> int:
        """The room that the text takes. One character outside GSM-7 makes all of it UCS-2."""
        try:
            return len(_GSM.encode(self.text)[0])
        except UnicodeEncodeError:
            return -(-len(self.text.encode("utf-16-be")) * 8 // 7)

    @property
    def choices(self) -> dict[str, str]:
        return dict(_CHOICE.findall(self.text))

    def key_for(self, label: str) -> str:
        """The key of the choice that reads `label`, or else of the first that contains it."""
        holding = {key: text for key, text in self.choices.items() if label.lower() in text.lower()}
        if not holding:
            raise PhoneError(f"No choice says {label!r} on this screen:\n{self.text}")
        return min(holding, key=lambda key: holding[key].lower() != label.lower())


class Phone:
    def __init__(
        self, client: ClientSession, msisdn: str, dialect: str, url: str, simulator_url: str = ""
    ) -> None:
        """`simulator_url` is needed only to receive pushed prompts."""
        self.msisdn = e164(msisdn)
        self.screen: Screen | None = None
        self.session = Session("", self.msisdn, "")
        self._client = client
        self._dials_through = (WIRES[dialect], url)
        # A pushed prompt is answered through the network that it came by.
        self._wire, self._url = self._dials_through
        self._network_url = f"{simulator_url}/phones/{self.msisdn}/ussd"
        self._last_hop: Post | None = None

    @classmethod
    def in_demo(
        cls,
        client: ClientSession,
        demo: Mapping[str, Any],
        msisdn: str,
        dialect: str = "africastalking",
    ) -> Self:
        """`demo` is the content of demo.json."""
        url = demo["smsc_url"] if dialect == "smpp" else demo["ussd_urls"][dialect]
        return cls(client, msisdn, dialect, url, demo["simulator_url"])

    @property
    def in_dialogue(self) -> bool:
        return self.screen is not None and not self.screen.ends

    async def dial(self, code: str) -> Screen:
        self._wire, self._url = self._dials_through
        self.session = Session(str(secrets.randbits(62)), self.msisdn, code)
        self._last_hop = self._wire.write(self.session, "dial")
        return await self.repeat()

    async def send(self, text: str) -> Screen:
        self._open_screen()
        self.session.entries.append(text)
        self._last_hop = self._wire.write(self.session, "entry")
        return await self.repeat()

    async def choose(self, label: str) -> Screen:
        return await self.send(self._open_screen().key_for(label))

    async def repeat(self) -> Screen:
        """Send the last hop again, byte for byte, as an aggregator that retries does."""
        if self._last_hop is None:
            raise PhoneError("There is no hop to repeat.")
        body = await self._post(self._last_hop)
        try:
            text, ends = self._wire.read(self.session, body)
        except (ValueError, LookupError, TypeError, SyntaxError) as error:
            raise PhoneError(f"The reply is not in this dialect ({error!r}): {body:.200}") from None
        self.screen = Screen(text, ends, self._wire.screen_septets)
        return self.screen

    async def send_and_lose_reply(self, text: str) -> None:
        """The hop arrives and its reply does not. The phone still shows the earlier screen."""
        shown = self.screen
        await self.send(text)
        self.screen = shown

    async def drop(self, how: Literal["cancel", "timeout"] = "cancel") -> None:
        """End the dialogue from this side. The gateway is told if the dialect has a way."""
        event: Event = how
        notice = self._wire.write(self.session, event) if self.in_dialogue else None
        self.screen = None
        if notice is not None:
            await self._post(notice)

    async def prompt(self, timeout_s: float | None = 15) -> Screen:
        """Wait for a pushed prompt and open it. One that is already waiting is opened at once."""
        prompt = None
        try:
            async with asyncio.timeout(timeout_s):
                while prompt is None:
                    prompt = await self._ask_network("POST", "/prompt")
        except TimeoutError:
            raise PhoneError("No prompt arrived.") from None
        self._wire, self._url = WIRES[prompt["dialect"]], prompt["url"]
        self.session = Session(prompt["session"], self.msisdn, prompt["code"])
        self._last_hop = None
        self.screen = Screen(prompt["text"], False, self._wire.screen_septets)
        return self.screen

    async def dismiss_prompt(self) -> None:
        await self._ask_network("DELETE", "/prompt")

    async def switch(self, state: PhoneState) -> None:
        """A push to a phone that is busy or off fails."""
        await self._ask_network("PUT", "", {"state": state})

    def _open_screen(self) -> Screen:
        if self.screen is None or self.screen.ends:
            shown = f" It ended with:\n{self.screen.text}" if self.screen else ""
            raise PhoneError(f"No dialogue is open.{shown}")
        return self.screen

    async def _ask_network(self, method: str, path: str, body: object = None) -> Any:
        try:
            call = self._client.request(method, self._network_url + path, json=body)
            async with call as response:
                response.raise_for_status()
                return await response.json()
        except ClientError as error:
            raise PhoneError(f"The simulator did not answer: {error}") from error

    async def _post(self, post: Post) -> str:
        headers = {"Content-Type": post.content_type}
        try:
            call = self._client.post(self._url + post.path, data=post.body, headers=headers)
            async with call as response:
                body = await response.text(errors="replace")
        except (ClientError, TimeoutError) as error:
            raise PhoneError(f"No reply: {str(error) or 'timed out'}") from error
        if response.status != 200:
            raise PhoneError(f"HTTP {response.status}: {body:.200}")
        return body
