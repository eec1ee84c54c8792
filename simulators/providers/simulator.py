"""What all simulated providers share: a transaction's life, and the faults along it."""

import asyncio
import csv
import io
import secrets
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, ClassVar

from aiohttp import ClientError, web
from aiohttp.typedefs import Handler

from simulators.inbox import e164
from simulators.providers.books import Entry, Journal, Transaction
from simulators.providers.faults import Faults
from simulators.world import World

_LONGEST_HANG_S = 120
_HANG = web.RequestKey("hang", bool)
_REASONS = {
    "decline": "declined",
    "forged_callback": "declined",
    "insufficient_funds": "insufficient_funds",
    "no_answer": "no_answer",
}


class Simulator(ABC):
    name: ClassVar[str]
    currency: ClassVar[str]  # Of a direct payment that names none.
    # Whether the outcome is in the reply, rather than found out later.
    instant: ClassVar[bool] = False

    def __init__(self, world: World) -> None:
        self.world = world
        self.url = f"{world.url}/providers/{self.name}/api"
        self.faults = Faults()
        self.transactions = self.journal("transactions", Transaction)
        self.calls: Counter[str] = Counter()  # By path below `url`.
        self.api = web.Application(middlewares=[self._outage])
        self.api.add_routes(self.routes())
        self.api.on_startup.append(self._resume)
        self.api.on_shutdown.append(self._stop)
        self._scripted: list[tuple[str, web.Response]] = []
        self._refunded: defaultdict[str, Decimal] = defaultdict(Decimal)
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopping = asyncio.Event()

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The gateway's section for this provider."""

    @abstractmethod
    def routes(self) -> Iterable[web.RouteDef]: ...

    @abstractmethod
    def busy(self) -> web.Response:
        """The provider's own refusal of a call that may be made again."""

    @abstractmethod
    def server_error(self) -> web.Response: ...

    def prompt(self, transaction: Transaction) -> str | None:
        return None

    def refusal(self, transaction: Transaction) -> str | None:
        """A reason of the provider's own why this cannot succeed."""
        return None

    def new_receipt(self, transaction: Transaction) -> str:
        return str(10**11 + secrets.randbelow(9 * 10**11))

    async def call_back(self, transaction: Transaction, forged: bool) -> None:  # noqa: B027
        """Tell the gateway, if this provider does."""

    def statement_rows(self) -> Iterator[list[str]]:
        yield ["Receipt", "Date", "Type", "Amount", "Currency", "Reference", "Phone"]
        for moved in self.moved():
            signed = moved.amount if moved.operation == "collect" else -moved.amount
            for kind, amount in ((moved.operation, signed), ("fee", -moved.fee)):
                if amount:
                    head = [str(moved.receipt), moved.at.isoformat(timespec="seconds"), kind]
                    yield [*head, moved.text(amount), moved.currency, moved.reference, moved.msisdn]

    # For tests and fault runs.

    def moved(self) -> list[Transaction]:
        done = (t for t in self.transactions.values() if t.status == "succeeded")
        return sorted(done, key=lambda transaction: transaction.at)

    def charges(self) -> list[dict[str, Any]]:
        return [t.summary() for t in self.moved() if t.operation == "collect"]

    def sent_out(self) -> list[dict[str, Any]]:
        return [t.summary() for t in self.moved() if t.operation != "collect"]

    def pending(self) -> list[Transaction]:
        return [t for t in self.transactions.values() if t.status == "pending"]

    def statement_file(self) -> str:
        file = io.StringIO()
        csv.writer(file).writerows(self.statement_rows())
        return file.getvalue()

    def script(self, path_part: str, response: web.Response) -> None:
        """Give this answer, and do nothing else, to the next call whose path has `path_part`."""
        self._scripted.append((path_part, response))

    async def release(self, reason: str | None = None) -> None:
        """Finish all that is held: as paid, or as failed for `reason`."""
        for transaction in self.pending():
            if "hold" in transaction.faults:
                self.settle(transaction, reason)
                await self.notify(transaction)

    def pay_directly(self, msisdn: str, amount: str | Decimal, reference: str) -> Transaction:
        """Money that a payer sends from the provider's own menu, with no request from us."""
        transaction = Transaction(
            id=secrets.token_hex(12),
            operation="collect",
            msisdn=e164(msisdn),
            amount=Decimal(amount),
            currency=self.currency,
            reference=reference,
        )
        self.settle(transaction)
        return transaction

    # For each provider's handlers.

    def journal(self, subject: str, shape: type[Entry]) -> Journal[Entry]:
        journal = Journal(self.world.state_dir / f"{self.name}-{subject}.jsonl", shape)
        self.world.cleanup.callback(journal.close)
        return journal

    async def execute(
        self, request: web.Request, transaction: Transaction, reply: Callable[[], web.Response]
    ) -> web.Response:
        """Take a new transaction through whatever faults it draws."""
        faults = self.faults.draw(transaction.msisdn, transaction.operation != "collect")
        if faults & {"busy", "drop_request"}:
            return self.busy() if "busy" in faults else _cut(request, self.busy())
        transaction.faults |= faults
        self.transactions.save(transaction.id, transaction)
        if transaction.operation == "collect" and (text := self.prompt(transaction)):
            self.world.inbox.deliver(transaction.msisdn, "ussd", text, provider=self.name)
        if "hold" not in transaction.faults:
            await self._proceed(transaction)
        response = self.server_error() if "server_error" in faults else reply()
        if "drop_reply" in faults:
            _cut(request, response)
        request[_HANG] = "hang" in faults
        return response

    def settle(self, transaction: Transaction, reason: str | None = None) -> None:
        if transaction.status != "pending":
            return
        drawn = (_REASONS[fault] for fault in _REASONS if fault in transaction.faults)
        transaction.reason = reason or next(drawn, None) or self.refusal(transaction)
        transaction.status = "failed" if transaction.reason else "succeeded"
        transaction.at = datetime.now(UTC)
        if not transaction.reason:
            transaction.receipt = self.new_receipt(transaction)
            if transaction.operation == "collect":
                fee = transaction.amount * self.faults.plan.fee_basis_points / 10_000
                transaction.fee = Decimal(transaction.text(fee))
            self.on_moved(transaction)
        self.transactions.save(transaction.id, transaction)

    def on_moved(self, transaction: Transaction) -> None:
        """Also called for each transaction in the record when the simulator starts."""
        if transaction.refund_of:
            self._refunded[transaction.refund_of] += transaction.amount

    def refundable(self, transaction_id: str | None) -> Decimal:
        original = self.transactions.get(transaction_id or "")
        if original is None or original.status != "succeeded" or original.operation != "collect":
            return Decimal(0)
        return original.amount - self._refunded[original.id]

    async def notify(self, transaction: Transaction) -> None:
        faults = transaction.faults
        if "lose_callback" in faults:
            return
        if "late_callback" in faults:
            await asyncio.sleep(self.faults.plan.late_s)
        told = copy(transaction)
        if "forged_callback" in faults:
            told.status, told.reason, told.receipt = "succeeded", None, self.new_receipt(told)
        if "wrong_amount_callback" in faults:
            told.amount *= 10
        for _ in range(2 if "duplicate_callback" in faults else 1):
            await self.call_back(told, forged="forged_callback" in faults)

    async def deliver(self, method: str, url: str | None, **options: Any) -> None:
        """One try: the gateway must not count on a second."""
        if url:
            with suppress(ClientError, TimeoutError):
                async with self.world.client.request(method, url, **options) as response:
                    await response.read()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _proceed(self, transaction: Transaction) -> None:
        if "early_callback" in transaction.faults:
            self.settle(transaction)
            await self.notify(transaction)
        elif self.instant:
            self.settle(transaction)
            self.spawn(self.notify(transaction))
        else:
            self.spawn(self._finish_later(transaction))

    async def _finish_later(self, transaction: Transaction) -> None:
        await asyncio.sleep(self.faults.plan.approve_after_s)
        self.settle(transaction)
        await self.notify(transaction)

    @web.middleware
    async def _outage(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        plan, path = self.faults.plan, request.path.partition("/api")[2]
        self.calls[path] += 1
        await request.read()  # So that a call goes ahead even if its sender dies meanwhile.
        if plan.slow_s:
            await asyncio.sleep(plan.slow_s)
        for scripted in self._scripted:
            if scripted[0] in path:
                self._scripted.remove(scripted)
                return scripted[1]
        if plan.outage == "busy":
            return self.busy()
        unavailable = web.Response(status=503, text="Service Unavailable")
        response = unavailable if plan.outage else await handler(request)
        if plan.outage == "hang" or request.get(_HANG):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _LONGEST_HANG_S)
            _cut(request, unavailable)
        return response

    async def _resume(self, _: web.Application) -> None:
        for transaction in self.transactions.values():
            if transaction.status == "succeeded":
                self.on_moved(transaction)
            elif transaction.status == "pending" and "hold" not in transaction.faults:
                self.spawn(self._finish_later(transaction))

    async def _stop(self, _: web.Application) -> None:
        self._stopping.set()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _cut(request: web.Request, unsent: web.Response) -> web.Response:
    if request.transport:
        request.transport.abort()
    return unsent
