"""A whole run: set the scene, play the acts, let things settle, and gather the evidence."""

import asyncio
import gc
import json
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from typing import Any

import asyncpg
from aiohttp import ClientSession, ClientTimeout, DummyCookieJar, TCPConnector
from rich.console import Console

from simulators.chaos import evidence
from simulators.chaos.client import Client, Unanswered
from simulators.chaos.cluster import Cluster, run_cluster
from simulators.chaos.evidence import LIVE, Connection, Evidence
from simulators.chaos.movements import reason_to_wait
from simulators.chaos.nuisances import Outside
from simulators.chaos.plan import Act, Plan
from simulators.chaos.record import Record
from simulators.chaos.rig import Rig
from simulators.chaos.stories import Story
from simulators.chaos.workload import COUNTRIES, PIN, Payment
from simulators.server import loopback_socket, run_world, url_of
from simulators.world import World

_PAYMENTS_AT_ONCE = 150
# An act's payments start over at least this long, in bursts, so that its faults meet them.
_SHORTEST_ACT_S = 1.8
_BURSTS_PER_ACT = 6
_BLOW_AFTER_S = 0.5
_CALL_TIMEOUT_S = 6
_LONGEST_SETTLING_S = 90
_UNDONE = """
    SELECT format('%s of %s is still in the outbox', topic, subject_id) FROM outbox
    UNION ALL SELECT format('a message by %s is unsent after %s tries', lane, tries) FROM deliveries
    UNION ALL SELECT id || ' has not expired' FROM requests
    WHERE status = 'pending' AND expires_at < now()
"""
# A message that was refused twice waits minutes or hours for its next try.
_SKIP_WAITS = "UPDATE deliveries SET due_at = now() WHERE NOT leased AND due_at > now()"


def _settings(world: World, plan: Plan) -> dict[str, Any]:
    """Production's time limits shrunk to seconds, and no cap that the load would reach."""
    ample = {"per_payment": 10**6, "per_day": 10**12}
    wallet = world.services["operator_wallet"].settings | {"currencies": ["TZS"]}
    providers = world.settings["providers"] | {"operator_wallet": wallet}
    return {
        "log_level": "warning",
        "http": {"shutdown_grace_s": 2, "trusted_proxies": ["127.0.0.1/32"]},
        "limits": {
            "amounts": {country.currency: ample for country in COUNTRIES.values()},
            "name_checks_per_person_per_day": 10**6,
        },
        "providers": {name: section | {"timeout_s": 2} for name, section in providers.items()},
        "notify": {"send_timeout_s": 2},
        "settlement": {
            "dialogue_close_s": 0.1,
            "lease_s": 2,
            "escalate_unknown_after_s": 4,
            "cancel_after_s": 8,
            "escalate_after_s": 9,
            "reconcile_every_s": 5 + len(plan.workload.payments) / 200,
        },
    }


class _Stage:
    def __init__(
        self, plan: Plan, world: World, cluster: Cluster, outside: Outside, record: Record
    ) -> None:
        self._plan = plan
        self._world = world
        self._cluster = cluster
        self._outside = outside
        self._record = record
        self._urls = [f"http://127.0.0.1:{gateway.port}" for gateway in cluster.gateways]
        self._calls = _session(TCPConnector(limit=0))
        # A connection for each hop, so that the balancer spreads a dialogue over the gateways.
        self._hops = _session(TCPConnector(limit=0, force_close=True))
        self._places = asyncio.Semaphore(_PAYMENTS_AT_ONCE)
        self._phones: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def play(self) -> None:
        async with self._calls, self._hops:
            await self._add_webhooks()
            self._cluster.cut_connections(True)
            async with asyncio.TaskGroup() as stories:
                for act in self._plan.acts:
                    await self._play_act(act, stories)
                    if self._record.stalls:
                        break
                self._cluster.cut_connections(False)
                self._outside.calm()

    async def _add_webhooks(self) -> None:
        for merchant in self._plan.workload.merchants:
            await self._calls.post(
                f"{self._urls[0]}/v1/webhook-endpoints",
                json={"url": f"{self._world.url}/shops/{merchant.id}/webhooks"},
                headers={"Authorization": f"Bearer {merchant.token}", "Idempotency-Key": "hook"},
                raise_for_status=True,
            )

    async def _play_act(self, act: Act, stories: asyncio.TaskGroup) -> None:
        async with asyncio.TaskGroup() as faults:
            faults.create_task(self._strike(act))
            for nuisance, after_s in act.nuisances:
                faults.create_task(self._outside.disturb(nuisance, after_s, act.provider))
            burst = -(-len(act.payments) // _BURSTS_PER_ACT)
            for first in range(0, len(act.payments), burst):
                next_burst = time.monotonic() + _SHORTEST_ACT_S / _BURSTS_PER_ACT
                for payment in act.payments[first : first + burst]:
                    await self._places.acquire()
                    stories.create_task(self._play_payment(payment))
                await asyncio.sleep(next_burst - time.monotonic())

    async def _strike(self, act: Act) -> None:
        if act.blow:
            await asyncio.sleep(_BLOW_AFTER_S)
            await self._cluster.strike(act.blow, act.gateway)

    async def _play_payment(self, payment: Payment) -> None:
        dice = random.Random(f"{self._plan.seed} {payment.number}")
        client = Client(self._calls, self._urls, self._record, payment, dice)
        try:
            # Once service has failed to recover, the rest would only wait as long again.
            if not self._record.stalls:
                self._record.begun += 1
                await Story(
                    client, self._world, self._hops, self._phones[payment.payer.msisdn]
                ).play()
        except Unanswered as silence:
            self._record.stalls.append((payment.number, str(silence)))
        finally:
            self._record.finished += 1
            self._places.release()


def _session(connector: TCPConnector) -> ClientSession:
    timeout = ClientTimeout(total=_CALL_TIMEOUT_S)
    return ClientSession(connector=connector, timeout=timeout, cookie_jar=DummyCookieJar())


async def _settle(db: Connection, world: World, record: Record) -> None:
    """Wait until all that can settle has. The checker names any attempt that never does."""
    deadline = time.monotonic() + _LONGEST_SETTLING_S
    while True:
        await asyncio.sleep(0.25)
        await db.execute(_SKIP_WAITS)
        live = await db.fetch(f"{evidence.ATTEMPTS} WHERE status = ANY ($1)", LIVE)
        records = {moved.reference: moved for _, moved in evidence.provider_records(world)}
        settled = all(
            row["queued_because"] and reason_to_wait(dict(row), records.get(row["reference"]))
            for row in live
        )
        undone = await db.fetch(_UNDONE)
        if (settled and not undone) or time.monotonic() > deadline:
            record.stalls += ((None, row[0]) for row in undone)
            return


async def _show_progress(console: Console, plan: Plan, record: Record) -> None:
    total, started = len(plan.workload.payments), time.monotonic()
    while True:
        await asyncio.sleep(5)
        doing = "letting the rest settle" if record.finished == total else "under way"
        console.print(
            f"{time.monotonic() - started:4.0f} s  {record.finished:,} of {total:,} payments,"
            f" {record.faults.total():,} faults, {doing}"
        )


def _logged_errors(cluster: Cluster) -> Iterator[str]:
    for gateway in cluster.gateways:
        for line in gateway.log.read_text(errors="replace").splitlines():
            if '"level": "error"' in line and line.endswith("}"):
                entry = json.loads(line)
                cause = entry.get("exception", "").rpartition("\n")[2] or entry.get("error", "")
                yield f"{entry['event'].splitlines()[0]} {cause}"[:160]


async def run(rig: Rig, plan: Plan) -> Evidence:
    record, console = Record(), Console(stderr=True, highlight=False)
    console.print("Starting three gateways, PostgreSQL, Valkey and the simulators on loopback")
    async with AsyncExitStack() as cleanup:
        cleanup.callback(asyncio.create_task(_show_progress(console, plan, record)).cancel)
        front = cleanup.enter_context(loopback_socket())
        world = await cleanup.enter_async_context(
            run_world(loopback_socket(), url_of(front), rig.directory / "world")
        )
        await rig.prepare(world, _settings(world, plan), plan.workload)
        for party in (*plan.workload.people, *plan.workload.merchants):
            if party.country == COUNTRIES["operator_wallet"]:
                world.services["operator_wallet"].open_account(
                    party.msisdn, party.name, PIN, str(party.balance), party.country.currency
                )
        outside = Outside(world, plan, rig.redis_url, record)
        cluster = await cleanup.enter_async_context(run_cluster(rig, plan, front, record))
        gc.freeze()
        started_at = datetime.now(UTC)
        await _Stage(plan, world, cluster, outside, record).play()
        load_s = (datetime.now(UTC) - started_at).total_seconds()
        db = await asyncpg.connect(rig.database_url)
        cleanup.push_async_callback(db.close)
        await _settle(db, world, record)
        cluster.notice_deaths()
        found = await evidence.gather(db, world, plan, record, started_at)
        return Evidence(plan, record, *found, list(_logged_errors(cluster)), started_at, load_s)
