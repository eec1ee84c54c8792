"""Apps and merchants' systems. They retry as the API's documentation tells them to."""

import asyncio
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from aiohttp import ClientError, ClientSession

from simulators.chaos import meanings
from simulators.chaos.record import Direction, Record, Told
from simulators.chaos.workload import Payment

Fields = dict[str, Any]

REPEATED_CALL = "API call sent twice at once"
PATIENCE_S = 90
_SENT_TWICE = 0.2


class Unanswered(Exception):
    """A client kept asking, and never got a definite answer."""


@dataclass
class Client:
    """Acts for one payment, and notes every answer that it gets."""

    http: ClientSession
    urls: Sequence[str]
    record: Record
    payment: Payment
    dice: random.Random

    @property
    def origin(self) -> dict[str, str]:
        """Each payment comes from an address of its own, as it would from real payers."""
        number = self.payment.number
        return {"X-Forwarded-For": f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"}

    async def get(self, token: str, path: str) -> Fields | None:
        return await self._insist("GET", token, path, None, {}, None)

    async def post(
        self, token: str, path: str, body: Fields, key: str = "", orders: Direction | None = None
    ) -> Fields | None:
        """None if it is refused. `orders` is the money that the call may set moving."""
        headers = self.origin | {"Idempotency-Key": f"{self.payment.number}-{key}"}
        copies = 2 if key and self.dice.random() < _SENT_TWICE else 1
        self.record.faults[REPEATED_CALL] += copies - 1
        calls = (self._insist("POST", token, path, body, headers, orders) for _ in range(copies))
        return next(filter(None, await asyncio.gather(*calls)), None)

    async def _insist(
        self,
        method: str,
        token: str,
        path: str,
        body: Fields | None,
        headers: dict[str, str],
        orders: Direction | None,
    ) -> Fields | None:
        label, number = f"{method} {path}", self.payment.number
        headers = headers | {"Authorization": f"Bearer {token}"}
        deadline, pause_s = time.monotonic() + PATIENCE_S, 0.02
        while time.monotonic() < deadline:
            url = self.dice.choice(self.urls) + path
            try:
                async with self.http.request(method, url, json=body, headers=headers) as reply:
                    status, answer = reply.status, msgspec.json.decode(await reply.read())
                told = list(meanings.of_answer(label, status, answer))
            except (ClientError, TimeoutError, msgspec.DecodeError) as error:
                status, answer = 504, {}
                told = [Told("API", f"{label}: {type(error).__name__}", "unknown")]
            self.record.told[number] += told
            did_nothing = told[0].claim == "refused" or answer.get("outcome") == "already_paid"
            if orders and not did_nothing:
                self.record.ordered.add((number, orders))
            if status < 500:
                return answer if status < 400 else None
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s, 0.5)
        raise Unanswered(f"{label} had no definite answer in {PATIENCE_S} s")
