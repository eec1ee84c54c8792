"""STK push: the PIN prompt on the payer's phone, its callback and its query.

A push has no idempotency key, and can be queried only by the CheckoutRequestID in its reply.
When that reply is lost, the id may still come in the callback, and our reference in Pull.
"""

import base64
from contextlib import aclosing, suppress
from datetime import UTC, datetime, timedelta

from msgspec import Struct, field, json
from msgspec.structs import replace
from redis.asyncio import Redis
from redis.exceptions import RedisError

from config.providers import MpesaAccount
from payments.providers.base import Code, Order, Report, State
from payments.providers.mpesa import pull
from payments.providers.mpesa.daraja import (
    CENTS,
    CURRENCY,
    NAIROBI,
    Daraja,
    Fault,
    failure_of,
    payer_number,
)
from payments.providers.reports import UnlistedAnswer, failed
from payments.providers.transport import Handle, Reply, minor_units, stored_handle

_STILL_PROCESSING = "4999"
_CLAIM_KEPT_S = 6 * 3600
_FAILURES: dict[str, Code] = {
    "1": "insufficient_funds",
    "2": "amount_refused",
    "3": "amount_refused",
    "4": "limit_reached",
    "8": "provider_refused",
    "17": "phone_busy",
    "26": "phone_busy",
    "1001": "phone_busy",
    "1019": "timed_out",
    "1025": "provider_refused",
    "1032": "declined",
    "1037": "phone_unreachable",
    "2001": "wrong_pin",
    "2028": "provider_refused",
    "8006": "account_locked",
    "9999": "phone_unreachable",
    "SFC_IC0003": "provider_refused",
}
# Around an attempt's creation: room for clocks that differ, for retries and for the prompt.
_SEARCH_BEFORE = timedelta(minutes=5)
_SEARCH_AFTER = timedelta(hours=1)


class _Acceptance(Struct):
    code: int = field(name="ResponseCode")
    checkout_id: Handle = field(name="CheckoutRequestID")


class _Item(Struct, rename="pascal"):
    name: str
    value: str | int | float | None = None


class _Metadata(Struct, rename="pascal"):
    item: list[_Item] = []


class _Result(Struct):
    code: str | int = field(name="ResultCode")
    checkout_id: Handle = field(name="CheckoutRequestID")
    description: str = field(default="", name="ResultDesc")
    metadata: _Metadata = field(default_factory=_Metadata, name="CallbackMetadata")


class _Body(Struct, rename="camel"):
    stk_callback: _Result


class _Envelope(Struct, rename="pascal"):
    body: _Body


class Collections:
    def __init__(self, account: MpesaAccount, daraja: Daraja, redis: Redis) -> None:
        self._account = account
        self._redis = redis
        self._daraja = daraja

    async def send(self, order: Order) -> Report:
        account, phone = self._account, order.msisdn.removeprefix("+")
        kind = "CustomerBuyGoodsOnline" if account.till else "CustomerPayBillOnline"
        push = self._signature() | {
            "TransactionType": kind,
            "Amount": order.amount // CENTS,
            "PartyA": phone,
            "PartyB": account.till or account.shortcode,
            "PhoneNumber": phone,
            "CallBackURL": order.callback_url,
            "AccountReference": order.reference,
            "TransactionDesc": "Payment",
        }
        reply = await self._daraja.post("/mpesa/stkpush/v1/processrequest", push)
        if reply.status != 200 or (acceptance := reply.read(_Acceptance)).code != 0:
            raise failure_of(reply)
        return Report(state=State.PENDING, provider_ref=acceptance.checkout_id)

    async def keep_claim(self, order: Order, body: bytes) -> Report:
        """The query can lag behind the callback, which alone has the receipt and comes once."""
        claim = _read_claim(body)
        if _fits(order, claim):
            with suppress(RedisError):
                await self._redis.set(_claim_key(order), json.encode(claim), ex=_CLAIM_KEPT_S)
        return claim

    async def look_up(self, order: Order, claim: Report | None = None) -> Report:
        if claim is None or not _fits(order, claim):
            claim = await self._kept_claim(order)
        checkout_id = claim.provider_ref if claim else order.provider_ref
        if checkout_id is None:
            return await self._find_by_reference(order)
        report = await self._query(checkout_id)
        if claim and claim.state is report.state:
            return replace(report, receipt=claim.receipt)
        if order.provider_ref is None and report.state is not State.FAILED:
            # An id that Daraja has not vouched for must not become the attempt's own.
            return await self._find_by_reference(order)
        return report

    async def _kept_claim(self, order: Order) -> Report | None:
        with suppress(RedisError):  # Only a hint is lost: statements have the receipt too.
            if stored := await self._redis.get(_claim_key(order)):
                claim = json.decode(stored, type=Report)
                return claim if _fits(order, claim) else None
        return None

    async def _query(self, checkout_id: str) -> Report:
        question = self._signature() | {"CheckoutRequestID": checkout_id}
        reply = await self._daraja.post("/mpesa/stkpushquery/v1/query", question)
        if reply.status == 200:
            return _outcome(reply.read(_Result), checkout_id)
        fault = reply.read_or(Fault())
        if fault.says("500.001.1001", "being processed", "transaction does not exist"):
            return Report(state=State.PENDING, provider_ref=checkout_id)
        raise failure_of(reply)

    async def _find_by_reference(self, order: Order) -> Report:
        account, now = self._account, datetime.now(UTC)
        start = order.created_at - _SEARCH_BEFORE
        # A till's payments carry no reference.
        if account.pull_transactions and not account.till and start > now - pull.REACH:
            end = order.created_at + _SEARCH_AFTER
            async with aclosing(pull.lines(self._daraja, start, end)) as lines:
                async for line in lines:
                    # The prompt shows the reference, so a payer may also use it for another sum.
                    if (line.reference, line.amount) == (order.reference, order.amount):
                        return Report(
                            state=State.SUCCEEDED,
                            receipt=line.receipt,
                            amount=line.amount,
                            currency=CURRENCY,
                        )
        return Report(state=State.NOT_FOUND, detail="The push has no CheckoutRequestID to query")

    def _signature(self) -> dict[str, object]:
        account = self._account
        timestamp = datetime.now(NAIROBI).strftime("%Y%m%d%H%M%S")
        password = account.shortcode + account.passkey.get_secret_value() + timestamp
        return {
            "BusinessShortCode": account.shortcode,
            "Password": base64.b64encode(password.encode()).decode(),
            "Timestamp": timestamp,
        }


def _claim_key(order: Order) -> str:
    return f"mpesa:claim:{order.key}"


def _fits(order: Order, claim: Report) -> bool:
    return (
        claim.amount in (None, order.amount)
        and claim.msisdn in (None, order.msisdn)
        and order.provider_ref in (None, claim.provider_ref)
    )


def _read_claim(body: bytes) -> Report:
    result = Reply(200, body).read(_Envelope).body.stk_callback
    if str(result.code) != "0":
        return Report(state=State.FAILED, provider_ref=result.checkout_id)
    items = {item.name: item.value for item in result.metadata.item}
    return Report(
        state=State.SUCCEEDED,
        provider_ref=result.checkout_id,
        receipt=stored_handle(items.get("MpesaReceiptNumber")),
        amount=minor_units(items.get("Amount"), CURRENCY),
        currency=CURRENCY,
        msisdn=payer_number(items.get("PhoneNumber")),
    )


def _outcome(result: _Result, checkout_id: str) -> Report:
    code = str(result.code)
    detail = f"Result {code}: {result.description}"
    if result.checkout_id != checkout_id:
        raise UnlistedAnswer("The query's answer is about another push")
    if code == "0":
        return Report(state=State.SUCCEEDED, provider_ref=checkout_id)
    if code == _STILL_PROCESSING:
        return Report(state=State.PENDING, provider_ref=checkout_id)
    if code in _FAILURES:
        return failed(_FAILURES[code], detail, checkout_id)
    raise UnlistedAnswer(detail)
