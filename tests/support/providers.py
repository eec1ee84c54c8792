"""Payments through each simulated provider, set up the same way."""

import itertools
from dataclasses import dataclass

from payments import paying, requests
from payments.settlement.runner import Runner
from tests.support.stack import Merchant, eventually

NAMES = ("mpesa", "momo", "stripe", "operator_wallet")
BRISK = {
    "dialogue_close_s": 0,
    "first_retry_s": 0.02,
    "first_poll_s": 0.1,
    "slowest_poll_s": 0.3,
    "polls_per_s": 500,
}
# The merchant's country, the start of a payer's number, and a sum.
_PLACES = {
    "mpesa": ("KE", "+254722", "150.00"),
    "momo": ("UG", "+256772", "5000"),
    "stripe": ("US", "+12025", "15.00"),
    "operator_wallet": ("KE", "+254733", "150.00"),
}
_numbers = itertools.count(550_100)


@dataclass
class Scene:
    stack: object
    name: str
    sim: object
    merchant: Merchant
    amount: str

    def phone(self):
        msisdn = f"{_PLACES[self.name][1]}{next(_numbers)}"
        if self.name == "operator_wallet":
            self.sim.open_account(msisdn)
        return msisdn

    async def collect(self, fault=None, card="4242424242424242", **more):
        """A new payer's request, claimed for this provider. Returns its id."""
        core, msisdn = self.stack.core, self.phone()
        if fault:
            self.sim.faults.set(phones={msisdn: [fault]})
        request_id = await self.merchant.ask(msisdn, self.amount, **more)
        method = core.providers.get(self.name).capabilities.method
        if method != "mobile_money":
            instrument = {"payment_method": self.sim.new_card(card)} if method == "card" else None
            request = await requests.get(core, request_id)
            outcome = await paying.claim(
                core, request, self.name, "web", method=method, instrument=instrument
            )
            assert outcome.verdict == "claimed"
        return request_id

    async def paid(self, fault=None, **more):
        request_id = await self.collect(fault, **more)
        await self.merchant.until(request_id, "paid")
        return request_id

    async def attempt(self, request_id, condition="true"):
        """The request's first attempt, once the SQL condition holds for it."""
        query = (
            "SELECT * FROM (SELECT * FROM attempts WHERE request_id = $1 ORDER BY id LIMIT 1) a"
            f" WHERE {condition}"
        )
        return (await eventually(lambda: self.stack.db.rows(query, request_id)))[0]

    async def case(self, kind):
        query = "SELECT * FROM cases WHERE kind = $1 AND resolved_at IS NULL"
        return (await eventually(lambda: self.stack.db.rows(query, kind)))[0]

    async def holds(self, kind):
        """The balance of this provider's clearing, reserve or suspense account."""
        return await self.stack.db.value(
            "SELECT coalesce(sum(balance), 0)::bigint FROM ledger_accounts"
            " WHERE kind = $1 AND owner = $2",
            kind,
            self.name,
        )

    async def work_once(self):
        """One pass of a worker, for a stack that runs none."""
        runner = Runner(self.stack.core, self.stack.core.providers.get(self.name))
        await runner.run_once()
        await runner.drain()


async def set_scene(start, world, name, settlement=None, fee_basis_points=0, **changes):
    sim = world.services[name]
    sim.faults.set(approve_after_s=0.02, late_s=1)
    providers = changes.pop("providers", {})
    if name == "operator_wallet":
        providers = {name: sim.settings | providers.get(name, {})}
    stack = await start(settlement=BRISK | (settlement or {}), providers=providers, **changes)
    country, _, amount = _PLACES[name]
    scene = Scene(stack, name, sim, None, amount)
    scene.merchant = await stack.merchant(
        country=country, msisdn=scene.phone(), fee_basis_points=fee_basis_points
    )
    return scene
