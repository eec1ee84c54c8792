"""A guest at the checkout page, who taps twice and sends the form again when it hangs."""

import asyncio
import html
import re
import time
from collections.abc import Mapping

from aiohttp import ClientError

from simulators.chaos.client import PATIENCE_S, Client, Unanswered
from simulators.chaos.record import Claim, Told

REPEATED_FORM = "form sent twice at once"
_HEADING = re.compile(r"<h1[^>]*>(.*?)</h1>", re.DOTALL)
_HIDDEN = re.compile(r'<input type="hidden" name="(\w+)" value="([^"]*)"')
_RECEIPT = re.compile(r'id="receipt">(\w+)')
# The headings that speak of this browser's own payment.
HEADINGS: dict[str, Claim] = {
    "Payment made": "moved",
    "Check your phone": "accepted",
    "Payment in progress": "accepted",
    "Not confirmed yet": "unknown",
    "Not paid": "never",
}


class Browser:
    def __init__(self, client: Client, code: str, msisdn: str) -> None:
        self._client = client
        self._path = f"/l/{code}"
        self._msisdn = msisdn
        self._cookies: dict[str, str] = {}

    async def pay(self, choices: Mapping[str, str]) -> None:
        client = self._client
        hidden = dict(_HIDDEN.findall(await self._load(None)))
        if "after" not in hidden:
            return  # Somebody else has it.
        form = hidden | {"msisdn": self._msisdn, **choices}
        taps = client.dice.choice((1, 2))
        client.record.faults[REPEATED_FORM] += taps - 1
        await asyncio.gather(*(self._load(form) for _ in range(taps)))
        await asyncio.sleep(0.5)
        await self._load(None)

    async def _load(self, form: Mapping[str, str] | None) -> str:
        client, deadline = self._client, time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            try:
                async with client.http.request(
                    "POST" if form else "GET",
                    client.dice.choice(client.urls) + self._path,
                    data=form,
                    cookies=self._cookies,
                    headers=client.origin,
                ) as reply:
                    status, page = reply.status, await reply.text()
                self._cookies |= {name: cookie.value for name, cookie in reply.cookies.items()}
                told = self._read(status, page)
                # Only a form that has been taken is redirected, whatever its result page says.
                taken = bool(reply.history) or told.claim != "refused"
            except (ClientError, TimeoutError) as error:
                status, told, taken = 504, Told("page", type(error).__name__, "unknown"), True
            client.record.told[client.payment.number].append(told)
            if form and taken:
                client.record.ordered.add((client.payment.number, "in"))
            if status < 500:
                return page
            await asyncio.sleep(0.3)
        raise Unanswered(f"{self._path} did not load in {PATIENCE_S} s")

    def _read(self, status: int, page: str) -> Told:
        heading, receipt = _HEADING.search(page), _RECEIPT.search(page)
        said = html.unescape(heading[1]).strip() if heading else ""
        claim = HEADINGS.get(said, "unknown" if status == 500 else "refused")
        text = f"{self._msisdn} sees {status} {said}"
        return Told("page", text, claim, receipt=receipt and receipt[1], msisdn=self._msisdn)
