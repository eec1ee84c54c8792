"""M-Pesa's separate products behind the one provider interface."""

from collections.abc import AsyncIterator, Mapping
from datetime import UTC, datetime, timedelta

from redis.asyncio import Redis

from config.providers import MpesaAccount
from payments.errors import Invalid
from payments.providers.amounts import check_range, check_whole
from payments.providers.base import (
    Callback,
    Capabilities,
    Operation,
    Order,
    Provider,
    Report,
    StatementLine,
)
from payments.providers.mpesa import pull
from payments.providers.mpesa.collections import Collections
from payments.providers.mpesa.daraja import CENTS, Daraja
from payments.providers.mpesa.disbursements import Disbursements, Sender
from payments.providers.reports import CallFailed, asking, bad_callback, or_unavailable, sending

_MOST_SHILLINGS = 250_000
_LEAST_B2C_SHILLINGS = 10
# Safaricom does not say how long it remembers a B2C conversation id.
_B2C_REMEMBERED_S = 3600.0


class Adapter(Provider):
    def __init__(self, name: str, account: MpesaAccount, redis: Redis) -> None:
        operations: set[Operation] = {"collect"}
        if account.initiator or account.b2c:
            operations.add("refund")
        if account.b2c:
            operations.add("payout")
        self.name = name
        self.capabilities = Capabilities(
            method="mobile_money",
            operations=frozenset(operations),
            deduplicates_s={"payout": _B2C_REMEMBERED_S},
            partial_refunds=account.b2c is not None,
            name_check=False,
            statement=account.pull_transactions,
            # An hour short, so that a run which starts at the limit can finish.
            statement_reach_s=(pull.REACH - timedelta(hours=1)).total_seconds(),
            statement_lists_outgoing=False,
        )
        self._daraja = Daraja(account, account, redis)
        self._collections = Collections(account, self._daraja, redis)
        reversals = Sender(self._daraja, account.initiator) if account.initiator else None
        b2c = account.b2c
        self._b2c = Sender(Daraja(account, b2c, redis), b2c.initiator) if b2c else None
        self._disbursements = Disbursements(reversals, self._b2c, redis)

    def check_amount(self, operation: Operation, amount: int, currency: str) -> None:
        check_whole("M-Pesa", amount, currency)
        least = _LEAST_B2C_SHILLINGS if operation == "payout" else 1
        check_range("M-Pesa", amount, currency, least * CENTS, _MOST_SHILLINGS * CENTS)

    async def prepare(self, order: Order) -> Report | None:
        return self._disbursements.prepare(order) if order.operation == "refund" else None

    @sending
    async def send(self, order: Order) -> Report:
        if order.operation == "collect":
            return await self._collections.send(order)
        return await self._disbursements.send(order)

    @asking
    async def look_up(self, order: Order) -> Report:
        if order.operation == "collect":
            return await self._collections.look_up(order)
        return await self._disbursements.look_up(order)

    @asking
    async def confirm(self, order: Order, claim: Report) -> Report:
        if order.operation == "collect":
            return await self._collections.look_up(order, claim)
        return await self._disbursements.look_up(order, claim.provider_ref)

    async def read_callback(
        self, headers: Mapping[str, str], body: bytes, order: Order | None
    ) -> Callback:
        if order is None:
            raise bad_callback("M-Pesa calls only an attempt's own URL")
        try:
            if order.operation == "collect":
                return Callback(claim=await self._collections.keep_claim(order, body))
            return Callback(claim=await self._disbursements.keep_result(order, body))
        except CallFailed:
            raise bad_callback("it is no Daraja result") from None

    async def statement(self, start: datetime, end: datetime) -> AsyncIterator[StatementLine]:
        if start < datetime.now(UTC) - pull.REACH:
            raise Invalid(
                "period_out_of_reach",
                "M-Pesa lists only the last 48 hours. Reconcile against a statement file instead.",
            )
        with or_unavailable(self):
            async for line in pull.lines(self._daraja, start, end):
                yield line

    async def close(self) -> None:
        await self._daraja.close()
        if self._b2c:
            await self._b2c.daraja.close()
