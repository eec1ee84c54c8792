"""Holds the payments core to a model that is small enough to be read as the specification."""

import asyncio
import itertools
import uuid
from contextlib import AsyncExitStack
from dataclasses import dataclass

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from config.settings import exact_settings
from gateway.cli.redis import connect_redis
from payments import accounts, ledger, merchants, paying, requests
from payments.core import open_core
from payments.errors import Refusal
from payments.settlement import refunds
from payments.transition import Move
from payments.verify import verify

PIN, WRONG_PINS, TRIES, PER_DAY, OPENING = "4826", ("1111", "2222"), 3, 25_000, 10_000
NUMBERS = itertools.count(254_711_000_001)
ACTIONS = ("pay", "pay", "pay", "claim", "claim", "settle", "release", "abandon")
MOVES = st.tuples(
    st.integers(0, 7),
    st.sampled_from((*ACTIONS, "decline", "cancel", "expire")),
    st.sampled_from((PIN, PIN, PIN, *WRONG_PINS)),
)


@dataclass
class Payer:
    id: str
    msisdn: str
    misses: set
    balance: int = OPENING
    spent: int = 0


@dataclass
class Request:
    id: str
    payer: Payer
    amount: int
    status: str = "pending"
    overdue: bool = False
    cancel_requested: bool = False
    attempt_id: str | None = None
    from_wallet: bool = False
    refunded: int = 0


def confirm(request, action, pin):
    payer = request.payer
    if action == "pay":
        if len(payer.misses) < TRIES and pin != PIN:
            payer.misses.add((request.id, pin))
        if len(payer.misses) == TRIES:
            return "pin_locked"
        if pin != PIN:
            return "wrong_pin"
        payer.misses.clear()
        if payer.balance < request.amount:
            return "insufficient_funds"
    if payer.spent + request.amount > PER_DAY:
        return "daily_limit"
    payer.spent += request.amount
    if action == "claim":
        request.status = "processing"
        return "claimed"
    payer.balance -= request.amount
    request.status, request.from_wallet = "paid", True
    return "paid"


def end_attempt(request, action):
    if action == "settle":
        request.status = "paid"
        return "paid"
    if action == "release":
        request.payer.spent -= request.amount
    late = "expired" if request.overdue else "pending"
    request.status = "cancelled" if request.cancel_requested else late
    return "released"


def expected(request, action, pin, attempt_id):
    if action in ("settle", "release", "abandon"):
        current = request.status == "processing" and attempt_id == request.attempt_id
        return end_attempt(request, action) if current else "stale"
    if request.status == "processing":
        request.cancel_requested |= action == "cancel"
    if request.status != "pending":
        return "already_paid" if request.status == "paid" else request.status
    if request.overdue:
        request.status = "expired"
    elif action in ("pay", "claim"):
        return confirm(request, action, pin)
    else:
        request.status = {"decline": "declined", "cancel": "cancelled"}.get(action, "pending")
    return request.status


class Payments(RuleBasedStateMachine):
    def __init__(self, run, core, seen):
        super().__init__()
        self.run, self.core, self.seen = run, core, seen
        self.requests = []

    @initialize()
    def open_accounts(self):
        self.shop = self.run(merchants.create(self.core, "Shop", "KE", actor="test")).id
        self.run(merchants.set_approved(self.core, self.shop, True, "test"))
        self.payers = []
        for msisdn in (f"+{next(NUMBERS)}" for _ in range(2)):
            account = self.run(accounts.register(self.core, msisdn, "Amina", PIN))
            self.run(ledger.credit_wallet(self.core, account.id, OPENING, "opening", "test"))
            self.payers.append(Payer(account.id, msisdn, set()))

    def recent(self, index):
        return self.requests[-1 - index % len(self.requests)]

    @rule(asked=st.lists(st.tuples(st.booleans(), st.sampled_from([1, 4000, 9999])), max_size=4))
    def ask(self, asked):
        for which, amount in asked:
            payer = self.payers[which]
            draft = requests.Draft(
                payee_id=self.shop, msisdn=payer.msisdn, amount=amount, currency="KES"
            )
            made = self.run(requests.create(self.core, draft))
            self.requests.append(Request(made.id, payer, amount))

    @precondition(lambda self: self.requests)
    @rule(index=st.integers(0, 7))
    def let_time_run_out(self, index):
        request = self.recent(index)
        request.overdue = True
        self.run(
            self.core.db.value("UPDATE requests SET expires_at = now() WHERE id = $1", request.id)
        )

    @precondition(lambda self: self.requests)
    @rule(batch=st.lists(MOVES, min_size=2, max_size=8))
    def commit_together(self, batch):
        picked = [(self.recent(index), action, pin) for index, action, pin in batch]
        moves = [self.move(*item) for item in picked]
        outcomes = self.run(self.core.transition.run(self.core.db, moves))
        for (request, action, pin), move, outcome in zip(picked, moves, outcomes, strict=True):
            assert outcome.verdict == expected(request, action, pin, move.attempt_id)
            assert outcome.status == request.status
            if outcome.verdict == "claimed":
                request.attempt_id = outcome.attempt_id
            self.seen.add(outcome.verdict)

    def move(self, request, action, pin):
        actor = self.shop if action == "cancel" else request.payer.id
        move = Move(request.id, action, actor, "app", provider="outside")
        move.attempt_id = request.attempt_id or "att_none"
        if action == "pay":
            move.pin_proof = paying.pin_argument(self.core, actor, pin)
        return move

    @precondition(lambda self: any(request.from_wallet for request in self.requests))
    @rule(index=st.integers(0, 7), amount=st.sampled_from([1, 3000, 4000]))
    def refund(self, index, amount):
        paid = [request for request in self.requests if request.from_wallet]
        request = paid[index % len(paid)]
        key = requests.operation_key(self.shop, uuid.uuid4().hex, amount)
        try:
            for _ in range(2):
                self.run(refunds.refund(self.core, self.shop, request.id, amount, key))
        except Refusal:
            assert request.refunded + amount > request.amount
        else:
            request.refunded += amount
            request.payer.balance += amount
            assert request.refunded <= request.amount

    @invariant()
    def balances_match(self):
        taken = sum(r.amount - r.refunded for r in self.requests if r.status == "paid")
        for account, amount in [(self.shop, taken), *((p.id, p.balance) for p in self.payers)]:
            assert self.run(ledger.balance(self.core, account)).amount == amount


async def test_the_core_agrees_with_its_model(servers, database_url):
    loop, seen = asyncio.get_running_loop(), set()
    values = {
        "database_url": database_url,
        "redis_url": servers.redis_url,
        "public_url": "http://127.0.0.1",
        "keys": {1: "k" * 32},
        "limits": {"amounts": {"KES": {"per_payment": 100, "per_day": PER_DAY // 100}}},
    }

    def run(work):
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    async with AsyncExitStack() as cleanup:
        redis = await cleanup.enter_async_context(connect_redis(exact_settings(values)))
        core = await cleanup.enter_async_context(open_core(exact_settings(values), redis))
        await asyncio.to_thread(
            run_state_machine_as_test,
            lambda: Payments(run, core, seen),
            settings=settings(
                settings.get_profile("seeded"), max_examples=40, stateful_step_count=40
            ),
        )
        assert [finding async for finding in verify(core.db) if finding.breaches] == []
    hard_to_reach = {"pin_locked", "daily_limit", "insufficient_funds", "released", "stale"}
    assert seen >= hard_to_reach
