"""One customer's two phones, the till that asks them for money, and what each can see."""

import asyncio
import re
from collections.abc import Awaitable
from contextlib import suppress
from operator import itemgetter
from typing import Any, Literal

from simulators.page.calls import Client, Refused, Traffic
from simulators.ussd import Phone, PhoneError, Screen
from simulators.world import World

Switch = Literal["repeat_hops", "lose_last_screen", "duplicate_callback", "drop_reply"]

_PROVIDER = "mpesa"
_PROVIDER_FAULTS: set[Switch] = {"duplicate_callback", "drop_reply"}
_SMS_WAIT_S = 15
_LINES_SHOWN = 20


class Scene:
    def __init__(self, world: World, merchant: dict[str, Any], customer: dict[str, Any]) -> None:
        self.world = world
        self.msisdn: str = customer["msisdn"]
        self.traffic = Traffic()
        self.till = Client(world, self.traffic, "till", merchant["api_key"])
        self.app = Client(world, self.traffic, "app")
        self.phone = Phone.in_demo(world.client, world.demo, self.msisdn)
        self.request_id: str | None = None
        self.switches: set[Switch] = set()
        # Tried once only: if the PIN has been changed, more tries would lock it.
        self._untried_pin: str | None = customer["pin"]
        self._signing_in = asyncio.Lock()
        self._messages_after = ""

    async def sign_in(self, pin: str) -> None:
        """As the app does, with the code read off the phone."""
        seen = len(self.world.inbox.messages(self.msisdn))
        await self.app.call("POST", "/v1/auth/codes", {"msisdn": self.msisdn})
        try:
            async with asyncio.timeout(_SMS_WAIT_S):
                while not (code := self._code_since(seen)):
                    await asyncio.sleep(0.05)
        except TimeoutError:
            raise Refused("The sign-in code did not arrive.") from None
        session = {"msisdn": self.msisdn, "code": code, "pin": pin}
        self.app.token = (await self.app.call("POST", "/v1/auth/payer-sessions", session))["token"]

    def _code_since(self, seen: int) -> str | None:
        for message in self.world.inbox.messages(self.msisdn)[seen:]:
            if message["channel"] == "sms" and (code := re.search(r"\b\d{6}\b", message["text"])):
                self._messages_after = message["at"]
                return code[0]
        return None

    def arm_provider(self) -> None:
        """Give this phone's next mobile money charge the faults that are switched on."""
        faults = "+".join(self.switches & _PROVIDER_FAULTS)
        self.world.services[_PROVIDER].faults.set(phones={self.msisdn: [faults] if faults else []})

    def before_paying(self) -> None:
        if self.switches & _PROVIDER_FAULTS:
            self.arm_provider()

    async def hop(self, sending: Awaitable[Screen]) -> dict[str, Any]:
        self.before_paying()
        screen = await sending
        self.traffic.note("hop", screen.text)
        if "repeat_hops" in self.switches:
            screen = await self.phone.repeat()
            self.traffic.note("repeat", screen.text)
        if screen.ends and "lose_last_screen" in self.switches:
            self.traffic.note("lost", "That screen never reached the phone.")
            raise PhoneError("Connection problem.")
        return {"text": screen.text, "ends": screen.ends}

    async def _in_app(self) -> dict[str, Any] | None:
        """None while the smartphone is signed out."""
        async with self._signing_in:
            if pin := self._untried_pin:
                self._untried_pin = None
                with suppress(Refused):
                    await self.sign_in(pin)
        if not self.app.token:
            return None
        try:
            balance, waiting, entries = await asyncio.gather(
                self.app.get("/v1/payer/balance"),
                self.app.get(f"/v1/payer/requests?limit={_LINES_SHOWN}"),
                self.app.get(f"/v1/payer/entries?limit={_LINES_SHOWN}"),
            )
        except Refused as refusal:
            if refusal.code != "unauthenticated":
                raise
            self.app.token = ""
            return None
        return {"balance": balance, "waiting": waiting["data"], "entries": entries["data"]}

    async def look(self) -> dict[str, Any]:
        request = self.request_id and await self.till.get(f"/v1/payment-requests/{self.request_id}")
        app = await self._in_app()
        messages = self.world.inbox.messages(self.msisdn)
        arrived = [message for message in messages if message["at"] > self._messages_after]
        charges = self.world.services[_PROVIDER].charges()
        return {
            "request": request,
            "takings": await self.till.get("/v1/balance"),
            "app": app,
            "charges": [c for c in charges if c["msisdn"] == self.msisdn][-_LINES_SHOWN:],
            "traffic": sorted([*self.traffic, *arrived], key=itemgetter("at"))[-_LINES_SHOWN:],
            "switches": sorted(self.switches),
        }
