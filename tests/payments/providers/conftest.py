import asyncio
import secrets
import uuid
from datetime import UTC, datetime

import pytest
from aiohttp import web
from msgspec.structs import replace
from redis.asyncio import Redis

from config.providers import ProviderSettings
from payments.errors import Invalid
from payments.providers.base import Order, State
from payments.providers.registry import Providers

PAYERS = {
    "mpesa": ("+254722000001", "KES", 150_00),
    "momo": ("+256772000001", "UGX", 5_000),
    "stripe": ("+12025550143", "USD", 15_00),
    "operator_wallet": ("+254711000900", "KES", 150_50),
}
INSTRUMENTS = {
    ("stripe", "collect"): {"payment_method": "pm_card_visa"},
    ("stripe", "payout"): {"account": "acct_1Simulated"},
}


class Rig:
    """One adapter, its simulator, and a stand-in for the gateway's callback routes."""

    def __init__(self, name, world, redis):
        self.name, self.world, self.redis = name, world, redis
        self.simulator = world.services[name]
        self.simulator.faults.set(approve_after_s=0, late_s=0.05)
        self.msisdn, self.currency, self.amount = PAYERS[name]
        self.orders = {}
        self.claims = asyncio.Queue()
        self.refused_callbacks = asyncio.Queue()
        self.opened = []
        self.provider = self.configure()

    def configure(self, **changes):
        settings = ProviderSettings({self.name: self.simulator.settings | changes})
        self.opened.append(Providers(settings, self.redis))
        return self.opened[-1].get(self.name)

    def order(self, operation="collect", **changes):
        key = str(uuid.uuid4())
        order = Order(
            operation=operation,
            key=key,
            reference=secrets.token_hex(6).upper(),
            amount=self.amount,
            currency=self.currency,
            msisdn=self.msisdn,
            description="Mama's tea & buns",
            callback_url=f"{self.world.gateway_url}/callbacks/attempts/{key}",
            created_at=datetime.now(UTC),
            instrument=INSTRUMENTS.get((self.name, operation), {}),
        )
        self.orders[key] = replace(order, **changes)
        return self.orders[key]

    def learn(self, order, report):
        if report is not None and report.provider_ref:
            self.orders[order.key] = replace(order, provider_ref=report.provider_ref)
        return self.orders[order.key]

    async def prepared(self, operation="collect", **changes):
        order = self.order(operation, **changes)
        return self.learn(order, await self.provider.prepare(order))

    async def send(self, operation="collect", fault="none", **changes):
        order = await self.prepared(operation, **changes)
        self.simulator.faults.set(**{"next" if operation == "collect" else "next_out": [fault]})
        report = await self.provider.send(order)
        return self.learn(order, report), report

    async def outcome(self, order):
        async with asyncio.timeout(30):
            while (report := await self.provider.look_up(order)).state not in (
                State.SUCCEEDED,
                State.FAILED,
            ):
                await asyncio.sleep(0.01)
        return report

    async def claim(self):
        return await asyncio.wait_for(self.claims.get(), 30)

    async def paid(self, **changes):
        """The fields with which to refund a payment that has just been made."""
        order, _ = await self.send(**changes)
        assert (await self.outcome(order)).state is State.SUCCEEDED
        receipt = self.simulator.charges()[-1]["receipt"]
        return {"original": order, "receipt": receipt, "currency": order.currency}

    def script(self, path_part, status, body=None, headers=None):
        if isinstance(body, dict):
            response = web.json_response(body, status=status, headers=headers)
        else:
            response = web.Response(status=status, text=body, headers=headers)
        self.simulator.script(path_part, response)

    async def on_callback(self, request):
        order = self.orders.get(request.path.rpartition("/")[2])
        try:
            callback = await self.provider.read_callback(
                request.headers, await request.read(), order
            )
        except Invalid as refusal:
            self.refused_callbacks.put_nowait(refusal)
            return web.Response(status=400)
        if callback.claim:
            self.claims.put_nowait(callback)
        return web.Response()


async def empty_page(_):
    return web.Response(text="<!doctype html><main></main>", content_type="text/html")


@pytest.fixture
async def rig(name, world, servers, gateway_socket):
    async with Redis.from_url(servers.redis_url) as redis:
        rig = Rig(name, world, redis)
        if name == "operator_wallet":
            rig.simulator.open_account(rig.msisdn)
        app = web.Application()
        app.router.add_route("*", "/callbacks/{rest:.+}", rig.on_callback)
        app.router.add_get("/checkout", empty_page)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.SockSite(runner, gateway_socket).start()
        yield rig
        await runner.cleanup()
        for providers in rig.opened:
            await providers.close()
