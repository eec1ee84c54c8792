"""Console users, and a client that sends forms as a browser does."""

import html
import re
import time
import uuid
from dataclasses import dataclass

import aiohttp

from payments import credentials, requests, webhooks
from payments.bulk import reading
from payments.console_users import sessions, users
from tests.support.stack import eventually

PASSWORD = "tea kettle on a hill"


@dataclass
class Page:
    status: int
    path: str
    html: str
    headers: dict

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", self.html)).split())

    def find(self, pattern):
        found = re.search(pattern, html.unescape(self.html))
        assert found, self.text
        return found[1]

    @property
    def secret(self):
        return self.find(r'id="secret">([^<]+)')


class Desk:
    """One browser profile."""

    def __init__(self, stack):
        self.stack = stack
        self.cookies = {"dp_csrf": "token"}
        self.factor = None

    async def call(self, method, path, **options):
        url = self.stack.url + path.removeprefix(self.stack.url)
        async with self.stack.http.request(
            method, url, cookies=self.cookies, allow_redirects=False, **options
        ) as reply:
            self.cookies |= {name: cookie.value for name, cookie in reply.cookies.items()}
            page = Page(reply.status, path, await reply.text(), reply.headers)
        return await self.get(page.headers["Location"]) if page.status == 303 else page

    async def get(self, path, **query):
        return await self.call("GET", path, params=query)

    async def post(self, path, file=None, **fields):
        form = aiohttp.FormData({"csrf": "token", "operation": uuid.uuid4().hex} | fields)
        if file is not None:
            form.add_field("file", file, filename="people.csv")
        return await self.call("POST", path, data=form)


async def enrol(stack, merchant=None, role=None, username=None):
    """A signed-in user who has chosen PASSWORD."""
    role = role or ("owner" if merchant else "operator")
    url = await users.add(stack.core, merchant and merchant.id, username or role, role, "test")
    login = await sessions.invited(stack.core, url.rpartition("/")[2], as_operator=not merchant)
    desk = Desk(stack)
    desk.id, desk.factor = login.id, sessions.factor_to_enrol(stack.core, login)
    code = desk.factor.now() if desk.factor else ""
    page = await desk.post(url, password=PASSWORD, again=PASSWORD, code=code)
    assert "Sign out" in page.text, page.text
    return desk


def unused_code(desk):
    """The next one, which is accepted early."""
    return desk.factor.at(int(time.time()) + 30)


async def furnish(stack, name="Mama Njeri", msisdn="+254722000101"):
    """A merchant with one of everything, and their ids by the section that shows each."""
    merchant, payer = await stack.merchant(name, msisdn=msisdn), await stack.customer()
    owner, cashier = await enrol(stack, merchant), await enrol(stack, merchant, "cashier")
    paid = await merchant.ask(payer.msisdn, reference="INV-1", description=f"Secret of {name}")
    await payer.pay(paid)
    link = await merchant.api.post("/v1/payment-links", description=f"Secret of {name}")
    schedule = await merchant.api.post(
        "/v1/schedules", msisdn=payer.msisdn, amount="20", currency="KES", frequency="weekly"
    )
    file = f"phone,amount\n{payer.msisdn},75\n".encode()
    hook = await webhooks.add(stack.core, merchant.id, "http://127.0.0.1:9/hook", "test")
    await webhooks.set_enabled(stack.core, merchant.id, hook.id, False, "test")
    [key] = await credentials.issued_to(stack.db, "merchant", merchant.id)
    ids = {
        "payments": paid,
        "links": link["id"],
        "schedules": schedule["id"],
        "bulk": (await reading.upload(stack.core, merchant.id, file, "fees.csv")).id,
        "keys": key.id,
        "webhooks": hook.id,
        "staff": cashier.id,
    }
    return Shop(merchant, payer, owner, cashier, ids, await requests.get(stack.core, paid))


@dataclass
class Shop:
    merchant: object
    payer: object
    owner: Desk
    cashier: Desk
    ids: dict
    paid: requests.Request


async def until_shown(desk, path, words):
    async def shown():
        page = await desk.get(path)
        return page if words in page.text else None

    return await eventually(shown)
