"""The three accounts of a run, payment by payment: the clients', the database's and the providers'.

The SQL here reads tables only. It calls none of the functions that it is there to check.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import asyncpg
from babel.numbers import get_currency_precision

from simulators.chaos import meanings
from simulators.chaos.plan import PROVIDERS, Plan
from simulators.chaos.record import Record, Told
from simulators.chaos.workload import Payment, number_of
from simulators.providers.books import Transaction
from simulators.world import World

Row = dict[str, Any]
Connection: TypeAlias = "asyncpg.Connection[asyncpg.Record]"

LIVE = ("queued", "sent", "pending", "unknown")
# Standard Webhooks' libraries refuse a signature that is further from their own clock.
_WEBHOOK_TOLERANCE_S = 300
ATTEMPTS = """
    SELECT id, operation, provider, reference, provider_ref, status, code, detail, sends, amount,
        currency, created_at, finished_at, (
            SELECT c.detail FROM cases c
            WHERE c.attempt_id = a.id AND c.kind = 'unknown_outcome' AND c.resolved_at IS NULL
        ) AS queued_because
    FROM attempts a
"""
_BY_PAYMENT = {
    "requests": """
        SELECT id, kind, status, msisdn, provider, channel, receipt, amount, currency, created_at,
            settled_at
        FROM requests ORDER BY id
    """,
    "attempts": f"{ATTEMPTS} ORDER BY id",
    "disbursements": """
        SELECT id, kind, status, provider, amount, currency, created_at, finished_at
        FROM disbursements ORDER BY id
    """,
    "entries": """
        SELECT p.id AS posting_id, p.kind, p.created_at, e.account_id, e.amount AS change,
            s.amount, s.currency
        FROM entries e JOIN postings p ON p.id = e.posting_id JOIN (
            SELECT id, amount, currency FROM requests
            UNION ALL SELECT id, amount, currency FROM disbursements
        ) s ON s.id = p.subject_id ORDER BY p.id
    """,
}
_BALANCES = """
    SELECT a.id, a.kind, a.balance, coalesce(sum(amount), 0) AS entered,
        coalesce(min(running), 0) AS lowest
    FROM ledger_accounts a LEFT JOIN (
        SELECT account_id, amount,
            sum(amount) OVER (PARTITION BY account_id ORDER BY posting_id) AS running
        FROM entries
    ) e ON e.account_id = a.id GROUP BY a.id
"""
_OTHER_CASES = """
    SELECT kind, provider, abs(amount) AS amount, currency, detail FROM cases
    WHERE resolved_at IS NULL AND kind <> 'unknown_outcome'
"""


class AtProvider(NamedTuple):
    provider: str
    transaction: Transaction


@dataclass
class History:
    payment: Payment
    told: list[Told]
    requests: list[Row] = field(default_factory=list)
    attempts: list[Row] = field(default_factory=list)
    disbursements: list[Row] = field(default_factory=list)
    entries: list[Row] = field(default_factory=list)
    cases: list[Row] = field(default_factory=list)
    at_providers: list[AtProvider] = field(default_factory=list)
    # Of the webhooks that the merchant could verify: each type, with its subject's id.
    webhooks: set[tuple[str, str]] = field(default_factory=set)


@dataclass
class Evidence:
    plan: Plan
    record: Record
    histories: list[History]
    balances: list[Row]
    # Rows and records whose amount is that of no payment.
    strays: list[str]
    logged_errors: list[str]
    started_at: datetime
    load_s: float


@cache
def minor_per_major(currency: str) -> int:
    return int(10 ** get_currency_precision(currency))


def provider_records(world: World) -> Iterator[AtProvider]:
    for name in PROVIDERS:
        # A key that was cancelled before it was seen is kept with no amount.
        kept = (t for t in world.services[name].transactions.values() if t.amount)
        yield from (AtProvider(name, transaction) for transaction in kept)


async def gather(
    db: Connection, world: World, plan: Plan, record: Record, started_at: datetime
) -> tuple[list[History], list[Row], list[str]]:
    histories = [History(p, record.told[p.number]) for p in plan.workload.payments]
    strays: list[str] = []

    def history_of(number: int, what: object) -> History:
        if 0 <= number < len(histories):
            return histories[number]
        strays.append(str(what))
        return History(histories[0].payment, [])

    async with db.transaction(isolation="repeatable_read", readonly=True):
        for table, query in (*_BY_PAYMENT.items(), ("cases", _OTHER_CASES)):
            for row in map(dict, await db.fetch(query)):
                number = number_of(row["amount"] // minor_per_major(row["currency"]))
                getattr(history_of(number, row), table).append(row)
        balances = [dict(row) for row in await db.fetch(_BALANCES)]
    for found in provider_records(world):
        history_of(number_of(int(found.transaction.amount)), found).at_providers.append(found)
    for number, told in _texts(world, plan):
        history_of(number, told).told.append(told)
    for event in _events(world, plan, started_at):
        history = history_of(number_of(int(event["data"]["amount"].partition(".")[0])), event)
        history.webhooks.add((event["type"], event["data"]["id"]))
        at = datetime.fromisoformat(event["timestamp"])
        said = meanings.of_object("webhook", f"{event['type']}:", event["data"])
        history.told += (replace(told, at=at) for told in said)
    return histories, balances, strays


def _texts(world: World, plan: Plan) -> Iterator[tuple[int, Told]]:
    workload = plan.workload
    phones = [party.msisdn for party in (*workload.people, *workload.merchants)]
    for msisdn in (*phones, *(n for payment in workload.payments for n in payment.strangers)):
        for message in world.inbox.messages(msisdn):
            number = meanings.payment_named(message["text"])
            if message["channel"] == "sms" and number is not None:
                told = meanings.of_words("SMS", message["text"], "nothing", msisdn)
                yield number, replace(told, at=datetime.fromisoformat(message["at"]))


def _events(world: World, plan: Plan, started_at: datetime) -> Iterator[Row]:
    earliest = started_at.timestamp() - _WEBHOOK_TOLERANCE_S
    latest = datetime.now(UTC).timestamp() + _WEBHOOK_TOLERANCE_S
    for merchant in plan.workload.merchants:
        for call in world.services["shops"].received[merchant.id]:
            event = json.loads(call["body"])
            timely = earliest <= int(call["headers"]["webhook-timestamp"]) <= latest
            if timely and not event["type"].startswith("schedule."):
                yield event
