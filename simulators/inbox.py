"""What each simulated phone has received."""

import asyncio
from collections import defaultdict, deque
from datetime import UTC, datetime
from typing import Any, Literal

from aiohttp import web

_MESSAGES_KEPT_PER_PHONE = 5_000


def e164(msisdn: str) -> str:
    return "+" + msisdn.strip().removeprefix("+")


class Inbox:
    def __init__(self) -> None:
        self._phones: defaultdict[str, deque[dict[str, Any]]] = defaultdict(
            lambda: deque(maxlen=_MESSAGES_KEPT_PER_PHONE)
        )
        self._arrival = asyncio.Event()

    def deliver(
        self, msisdn: str, channel: Literal["sms", "push", "ussd"], text: str, **extra: Any
    ) -> None:
        at = datetime.now(UTC).isoformat()
        self._phones[e164(msisdn)].append({"channel": channel, "text": text, "at": at, **extra})
        self._arrival.set()
        self._arrival = asyncio.Event()

    def messages(self, msisdn: str) -> list[dict[str, Any]]:
        return list(self._phones.get(e164(msisdn), ()))

    async def wait_for(
        self, msisdn: str, channel: str, containing: str = "", timeout_s: float = 15
    ) -> dict[str, Any]:
        """The newest such message, as soon as there is one."""
        async with asyncio.timeout(timeout_s):
            while True:
                for message in self.messages(msisdn)[::-1]:
                    if message["channel"] == channel and containing in message["text"]:
                        return message
                await self._arrival.wait()

    async def list_messages(self, request: web.Request) -> web.Response:
        return web.json_response({"data": self.messages(request.match_info["msisdn"])})
