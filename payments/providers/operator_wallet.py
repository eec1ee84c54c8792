"""An operator's own wallet system, over the contract in docs/providers/operator-wallet.md."""

from collections.abc import AsyncIterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from redis.asyncio import Redis

from config.providers import OperatorWalletAccount
from payments.money import format_amount
from payments.providers.base import (
    OPERATIONS,
    Callback,
    Capabilities,
    Code,
    Operation,
    Order,
    PinVerdict,
    Report,
    State,
    StatementLine,
    WalletProvider,
)
from payments.providers.reports import (
    CallFailed,
    CallRefused,
    UnlistedAnswer,
    asking,
    bad_callback,
    failed,
    or_unavailable,
    sending,
)
from payments.providers.transport import Handle, Reply, Transport, minor_units

_KEY_REMEMBERED_S = 30 * 86_400.0
_FAILURES: dict[str | None, Code] = {
    "insufficient_funds": "insufficient_funds",
    "limit_reached": "limit_reached",
    "account_locked": "account_locked",
    "no_account": "no_account",
    "cancelled": "cancelled",
}


class _Transaction(Struct):
    key: Handle
    status: Literal["pending", "succeeded", "failed"]
    reason: str | None = None


class _Posted(Struct):
    """A transaction that has moved money."""

    key: Handle
    type: Literal["debit", "credit"]
    receipt: Handle
    amount: Decimal
    currency: Annotated[str, Meta(pattern=r"^[A-Z]{3}\Z")]
    msisdn: Handle
    completed_at: Annotated[datetime, Meta(tz=True)]
    refund_of: str | None = None


class _Page(Struct):
    data: list[_Posted]
    next_cursor: str | None = None


class _Problem(Struct):
    code: str = ""


class _Holder(Struct):
    name: str | None


class _PinCheck(Struct):
    result: PinVerdict


class Adapter(WalletProvider):
    def __init__(self, name: str, account: OperatorWalletAccount, redis: Redis) -> None:
        self.name = name
        self.capabilities = Capabilities(
            method="operator_wallet",
            operations=OPERATIONS,
            deduplicates_s=dict.fromkeys(OPERATIONS, _KEY_REMEMBERED_S),
            partial_refunds=True,
            name_check=True,
            statement=True,
        )
        self._http = Transport(account)
        self._headers = {"Authorization": f"Bearer {account.token.get_secret_value()}"}

    def check_amount(self, operation: Operation, amount: int, currency: str) -> None:
        """The wallet system applies its own limits, and answers `limit_reached`."""

    async def check_pin(self, msisdn: str, pin: str, operation_id: str) -> PinVerdict:
        question = {"msisdn": msisdn, "pin": pin, "operation_id": operation_id}
        with or_unavailable(self):
            reply = await self._http.call(
                "POST", "/pin-checks", json=question, headers=self._headers
            )
            if reply.status == 200:
                try:
                    return reply.read(_PinCheck).result
                except CallFailed:
                    pass
            # Nothing of the reply is quoted, since it might echo the PIN.
            raise CallFailed(f"The PIN check gave no result (HTTP {reply.status})")

    async def name_of(self, msisdn: str) -> str | None:
        with or_unavailable(self):
            reply = await self._call("POST", "/name-checks", json={"msisdn": msisdn})
            return _accepted(reply).read(_Holder).name

    @sending
    async def send(self, order: Order) -> Report:
        transaction = {
            "key": order.key,
            "type": "debit" if order.operation == "collect" else "credit",
            "msisdn": order.msisdn,
            "amount": format_amount(order.amount, order.currency),
            "currency": order.currency,
            "reference": order.reference,
            "description": order.description,
            "refund_of": order.original.key if order.original else None,
        }
        return _outcome(order, await self._call("POST", "/transactions", json=transaction))

    @asking
    async def look_up(self, order: Order) -> Report:
        reply = await self._call("GET", f"/transactions/{order.key}")
        if reply.status == 404 and reply.read_or(_Problem()).code == "not_found":
            return Report(state=State.NOT_FOUND)
        return _outcome(order, reply)

    @asking
    async def cancel(self, order: Order) -> Report:
        return _outcome(order, await self._call("POST", f"/transactions/{order.key}/cancel"))

    async def read_callback(
        self, headers: Mapping[str, str], body: bytes, order: Order | None
    ) -> Callback:
        raise bad_callback("the wallet contract has no callbacks")

    async def statement(self, start: datetime, end: datetime) -> AsyncIterator[StatementLine]:
        query = {"from": start.isoformat(), "to": end.isoformat()}
        with or_unavailable(self):
            while True:
                page = _accepted(await self._call("GET", "/statement", params=query)).read(_Page)
                for posted in page.data:
                    yield _line(posted)
                if page.next_cursor is None:
                    return
                if page.next_cursor == query.get("cursor"):
                    raise CallFailed("The statement repeats a page")
                query["cursor"] = page.next_cursor

    async def close(self) -> None:
        await self._http.close()

    async def _call(self, method: str, path: str, **options: Any) -> Reply:
        return await self._http.call(method, path, headers=self._headers, **options)


def _accepted(reply: Reply) -> Reply:
    if reply.status in (200, 201):
        return reply
    detail = f"HTTP {reply.status} {reply.read_or(_Problem()).code}".strip()
    if reply.status in (400, 401, 403, 404, 422):
        raise CallRefused(detail)
    if reply.status == 429 or reply.status >= 500:
        raise CallFailed(detail, sent=reply.status != 429)
    raise UnlistedAnswer(detail)


def _outcome(order: Order, reply: Reply) -> Report:
    transaction = _accepted(reply).read(_Transaction)
    if transaction.key != order.key:
        raise UnlistedAnswer("The answer is about another key")
    if transaction.status == "pending":
        return Report(state=State.PENDING, provider_ref=order.key)
    if transaction.status == "failed":
        code = _FAILURES.get(transaction.reason, "declined")
        return failed(code, transaction.reason or "", order.key)
    posted = reply.read(_Posted)
    return Report(
        state=State.SUCCEEDED,
        provider_ref=order.key,
        receipt=posted.receipt,
        amount=minor_units(posted.amount, posted.currency),
        currency=posted.currency,
        msisdn=posted.msisdn,
    )


def _line(posted: _Posted) -> StatementLine:
    amount = minor_units(posted.amount, posted.currency)
    outgoing: Operation = "refund" if posted.refund_of else "payout"
    return StatementLine(
        kind="collect" if posted.type == "debit" else outgoing,
        receipt=posted.receipt,
        amount=amount if posted.type == "debit" else -amount,
        currency=posted.currency,
        at=posted.completed_at,
        key=posted.key,
        provider_ref=posted.key,
        msisdn=posted.msisdn,
    )
