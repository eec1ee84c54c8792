"""A gateway, its database and the simulated world, with shortcuts for setting a scene."""

import asyncio
import itertools
import json
import re
import signal
import subprocess
import sys
import uuid
from dataclasses import dataclass

import aiohttp

from gateway.cli.sandbox import merged, write_settings
from payments import accounts, ledger, merchants, money, sign_in
from payments.verify import verify
from simulators.ports import reserved_port

PIN = "4826"
DIALPAY = [sys.executable, "-m", "gateway.cli"]


@dataclass
class Answer:
    status: int
    json: dict
    headers: dict

    def __getitem__(self, name):
        assert self.json is not None and name in self.json, (self.status, self.json)
        return self.json[name]


@dataclass
class Client:
    """Calls the API with one credential. A POST gets a fresh Idempotency-Key unless given one."""

    http: aiohttp.ClientSession
    url: str
    token: str | None = None

    def at(self, url):
        return Client(self.http, url, self.token)

    async def call(self, method, path, *, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.token}"} | (headers or {})
        async with self.http.request(method, self.url + path, headers=headers, **options) as reply:
            body = await reply.read()
            parsed = json.loads(body) if "json" in reply.content_type else None
            return Answer(reply.status, parsed, reply.headers)

    async def get(self, path, **query):
        return await self.call("GET", path, params=query)

    async def post(self, path, key=None, **body):
        headers = {"Idempotency-Key": key or uuid.uuid4().hex}
        return await self.call("POST", path, json=body, headers=headers)

    async def delete(self, path):
        return await self.call("DELETE", path)


@dataclass
class Merchant:
    id: str
    till: str
    msisdn: str | None
    currency: str
    api: Client

    async def ask(self, msisdn, amount="150.00", **more):
        """Create a request through the API and return its id."""
        answer = await self.api.post(
            "/v1/payment-requests", msisdn=msisdn, amount=amount, currency=self.currency, **more
        )
        assert answer.status == 201, answer.json
        return answer["id"]

    async def request(self, request_id):
        return (await self.api.get(f"/v1/payment-requests/{request_id}")).json

    async def until(self, request_id, status):
        async def reached():
            found = await self.request(request_id)
            return found if found["status"] == status else None

        return await eventually(reached)

    async def balance(self):
        return (await self.api.get("/v1/balance"))["amount"]


@dataclass
class Customer:
    id: str
    msisdn: str
    pin: str
    api: Client

    async def pay(self, request_id, pin=None, **more):
        path = f"/v1/payer/requests/{request_id}/pay"
        return await self.api.post(path, pin=pin or self.pin, **more)

    async def balance(self):
        return (await self.api.get("/v1/payer/balance"))["amount"]


async def eventually(check, timeout_s=30):
    """Await `check()` until it gives something true, and return that."""
    async with asyncio.timeout(timeout_s):
        while not (result := await check()):
            await asyncio.sleep(0.03)
    return result


@dataclass
class Spawned:
    """A `dialpay serve` process of its own."""

    url: str
    process: subprocess.Popen
    log: object

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


class Stack:
    def __init__(self, core, world, values, http, directory, cleanup, process):
        self.core = core
        self.db = core.db
        self.world = world
        self.inbox = world.inbox
        self.url = world.gateway_url
        self.http = http
        self.api = Client(http, self.url)
        self.process = process
        self.values = values
        self.config = directory / "dialpay.toml"
        self._directory = directory
        self._cleanup = cleanup
        self._numbers = itertools.count(254_711_000_001)
        write_settings(self.config, values)

    def client(self, token):
        return Client(self.http, self.url, token)

    async def merchant(self, name="Mama Njeri", country="KE", approved=True, **options):
        made = await merchants.create(self.core, name, country, actor="test", **options)
        if approved:
            await merchants.set_approved(self.core, made.id, True, "test")
        key = await merchants.new_key(self.core, made.id, "test")
        return Merchant(made.id, made.till, made.msisdn, made.currency, self.client(key))

    async def customer(self, balance="1000", name="Amina Wekesa", msisdn=None, pin=PIN):
        msisdn = msisdn or f"+{next(self._numbers)}"
        account = await accounts.register(self.core, msisdn, name, pin)
        if balance:
            amount = money.parse_amount(balance, account.currency)
            await ledger.credit_wallet(self.core, account.id, amount, "opening", "test")
        token = await sign_in.payer_token(self.core, account.id)
        return Customer(account.id, msisdn, pin, self.client(token))

    async def sms_code(self, msisdn):
        """Ask for a sign-in code and read it off the phone."""
        seen = len(self.inbox.messages(msisdn))
        assert (await self.api.post("/v1/auth/codes", msisdn=msisdn)).status == 202

        async def arrived():
            texts = [m["text"] for m in self.inbox.messages(msisdn)[seen:] if m["channel"] == "sms"]
            return re.search(r"\b\d{6}\b", " ".join(t for t in texts if "code" in t.lower()))

        return (await eventually(arrived))[0]

    async def breaches(self):
        return [finding async for finding in verify(self.db) if finding.breaches]

    async def cli(self, *arguments, stdin=""):
        """Run `dialpay` with this stack's settings; returns (exit code, output)."""
        process = await asyncio.create_subprocess_exec(
            *("env", f"DIALPAY_CONFIG={self.config}", *DIALPAY, *map(str, arguments)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        output, _ = await process.communicate(stdin.encode())
        return process.returncode, output.decode()

    async def spawn(self, *flags, **changes):
        """Start another gateway on the same database and Redis."""
        port = reserved_port()
        config, log = self._directory / f"{port}.toml", self._directory / f"{port}.log"
        write_settings(config, merged(self.values, changes))
        with log.open("wb") as output:
            command = [*DIALPAY, "serve", "--config", config, "--port", str(port), *flags]
            process = subprocess.Popen(command, stdout=output, stderr=output)
        spawned = Spawned(f"http://127.0.0.1:{port}", process, log)
        self._cleanup.callback(spawned.kill)

        async def ready():
            assert process.poll() is None, log.read_text()
            try:
                return (await Client(self.http, spawned.url).get("/readyz")).status == 200
            except aiohttp.ClientError:
                return False

        await eventually(ready, 90)
        return spawned
