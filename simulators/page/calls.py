"""Calls to the gateway's public APIs, and the record of traffic that the page shows."""

import secrets
from collections import deque
from datetime import UTC, datetime
from typing import Any

from aiohttp import ClientError

from simulators.world import World

_NOTES_KEPT = 50


class Refused(Exception):
    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class Traffic(deque[dict[str, str]]):
    def __init__(self) -> None:
        super().__init__(maxlen=_NOTES_KEPT)

    def note(self, channel: str, text: str) -> None:
        self.append({"channel": channel, "text": text, "at": datetime.now(UTC).isoformat()})


class Client:
    def __init__(self, world: World, traffic: Traffic, name: str, token: str = "") -> None:
        self.token = token
        self._world = world
        self._traffic = traffic
        self._name = name

    async def get(self, path: str) -> Any:
        return await self.call("GET", path)

    async def post(self, path: str, **body: object) -> Any:
        """Noted in the traffic, by its path and outcome: a body may hold a PIN."""
        shown = "/".join("…" if "_" in part else part for part in path.split("/"))
        try:
            answer = await self.call("POST", path, body)
        except Refused as refusal:
            self._traffic.note(self._name, f"POST {shown} → {refusal.code}")
            raise
        self._traffic.note(
            self._name, f"POST {shown} → {answer.get('outcome') or answer['status']}"
        )
        return answer

    async def call(self, method: str, path: str, body: object = None) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Idempotency-Key": secrets.token_hex()}
        url = self._world.gateway_url + path
        try:
            async with self._world.client.request(method, url, json=body, headers=headers) as reply:
                answer = await reply.json(content_type=None)
        except (ClientError, TimeoutError, ValueError):
            raise Refused("The gateway did not answer.", "no_answer") from None
        if not reply.ok:
            raise Refused(answer.get("message") or answer["detail"], answer["code"])
        return answer
