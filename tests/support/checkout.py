"""Guests who pay links: through the API, and as a browser without scripts would."""

import html
import re
from dataclasses import dataclass

import aiohttp

from payments import sign_in
from tests.support.stack import eventually

GUEST = "+12025550143"
GOOD, DECLINED, CHALLENGED = "4242424242424242", "4000000000000002", "4000002760003184"


async def lawn(stack, country="US", **options):
    """A merchant and its link, by default single-use and for 15."""
    merchant = await stack.merchant("Green Lawns", country)
    body = {"amount": "15.00", "description": "Front lawn"} | options
    link = await merchant.api.post("/v1/payment-links", **body)
    assert link.status == 201, link.json
    return merchant, link.json


def stripe(stack):
    return stack.world.services["stripe"]


async def latest_code(stack, msisdn):
    code_id = await stack.db.value("SELECT id FROM sign_in_codes WHERE msisdn = $1", msisdn)
    return sign_in.code_for(stack.core, code_id)


async def new_code(stack, msisdn):
    assert (await stack.api.post("/v1/auth/codes", msisdn=msisdn)).status == 202
    return await latest_code(stack, msisdn)


@dataclass
class Guest:
    stack: object
    api: object

    @classmethod
    async def of(cls, stack, msisdn=GUEST, proven=False):
        code = await new_code(stack, msisdn) if proven else None
        session = await stack.api.post("/v1/auth/guest-sessions", msisdn=msisdn, code=code)
        return cls(stack, stack.client(session["token"]))

    async def pay(self, link, card=GOOD, **more):
        body = {"amount": link["amount"], "method": "card"} | more
        if body["method"] == "card" and not body.keys() & {"card_id", "payment_method"}:
            body["payment_method"] = stripe(self.stack).new_card(card)
        return await self.api.post(f"/v1/guest/checkouts/{link['code']}/payments", **body)

    async def until(self, payment, status):
        async def reached():
            found = await self.api.get(f"/v1/guest/payments/{payment['id']}")
            return found if found["status"] == status else None

        return await eventually(reached)

    async def save_card(self, link, card=GOOD):
        await self.until(await self.pay(link, card, save_card=True), "paid")
        return (await self.api.get("/v1/guest/cards"))["data"][0]["id"]


@dataclass
class Shown:
    status: int
    url: str
    text: str

    @property
    def heading(self):
        return html.unescape(re.search(r"<h1[^>]*>(.*?)</h1>", self.text, re.S)[1])

    @property
    def hidden(self):
        found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', self.text)
        return {name: html.unescape(value) for name, value in found}


class Visitor(aiohttp.CookieJar):
    """One browser's cookies."""

    def __init__(self, stack):
        super().__init__(unsafe=True)
        self.stack = stack

    async def call(self, method, url, **options):
        url = url if url.startswith("http") else self.stack.url + url
        async with (
            aiohttp.ClientSession(cookie_jar=self) as http,
            http.request(method, url, **options) as reply,
        ):
            return Shown(reply.status, str(reply.url), await reply.text())

    async def open(self, url, **options):
        return await self.call("GET", url, **options)

    async def submit(self, page, action=None, **fields):
        return await self.call("POST", action or page.url, data=page.hidden | fields)

    async def pay(self, form, card=GOOD, **fields):
        token = stripe(self.stack).new_card(card)
        filled = {"msisdn": GUEST, "method": "new_card", "payment_method": token}
        return await self.submit(form, **filled | fields)

    async def pay_and_save(self, link, card=GOOD):
        asked = await self.pay(await self.open(link["url"]), card, remember="on")
        sent = await self.submit(asked, code=await latest_code(self.stack, GUEST))
        return await self.until(sent.url, "Payment made")

    async def until(self, url, heading):
        async def reached():
            page = await self.open(url)
            return page if page.heading == heading else None

        return await eventually(reached)
