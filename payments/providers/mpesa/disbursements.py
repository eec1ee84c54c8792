"""Money going out, by reversal or B2C, and finding out what became of it.

Daraja answers both later, unsigned, at the attempt's URL; and answers Transaction Status, the
only way to check, in the same way. That answer is believed because it bears an id which Daraja
has just given us over TLS. It may reach any process, so it is handed over through Redis.
"""

import asyncio

import msgspec
from msgspec import Struct, field
from redis.asyncio import Redis
from redis.exceptions import RedisError

from config.providers import MpesaInitiator
from payments.providers.base import Code, Order, Report, State
from payments.providers.mpesa.daraja import CENTS, CURRENCY, Daraja, Fault, failure_of
from payments.providers.reports import CallFailed, CallRefused, UnlistedAnswer, failed
from payments.providers.transport import Handle, Reply, minor_units, stored_handle

_NO_SUCH_TRANSACTION = "2032"
_FAILURES: dict[str, Code] = {
    "1": "float_exhausted",
    "2": "amount_refused",
    "3": "amount_refused",
    "4": "limit_reached",
    "8": "limit_reached",
    "11": "provider_refused",
    "21": "provider_refused",
    "2001": "provider_refused",
    "2006": "provider_refused",
    "2028": "provider_refused",
    "2040": "no_account",
    "8006": "provider_refused",
    "R000002": "provider_refused",
    "SFC_IC0003": "no_account",
    # Not R000001, "already reversed": the payer has the money, so the reserve must stay.
}
_RESULT_KEPT_S = 2 * 86_400
# An answer can take over a minute. A later look-up collects it rather than asking again.
_QUESTION_OPEN_S = 120
_ANSWER_PAUSES_S = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.5)


class _Acceptance(Struct):
    code: int = field(name="ResponseCode")
    conversation: Handle = field(name="OriginatorConversationID")


class _Parameter(Struct, rename="pascal"):
    key: str
    value: str | int | float | None = None


class _Parameters(Struct, rename="pascal"):
    result_parameter: list[_Parameter] | _Parameter = []


class _Result(Struct):
    code: str | int = field(name="ResultCode")
    conversation: Handle = field(name="OriginatorConversationID")
    description: str = field(default="", name="ResultDesc")
    parameters: _Parameters = field(default_factory=_Parameters, name="ResultParameters")


class _Envelope(Struct, rename="pascal"):
    result: _Result


class _Kept(Struct):
    """What we need of a result. The rest names people and balances."""

    code: str
    detail: str
    status: str | None
    receipt: str | None
    amount: str | None


class Sender(Struct, frozen=True):
    """A shortcode that money leaves, and the API user that may send it."""

    daraja: Daraja
    initiator: MpesaInitiator

    def fields(self, order: Order) -> dict[str, object]:
        return {
            "SecurityCredential": self.initiator.security_credential.get_secret_value(),
            "Remarks": order.reference,
            "ResultURL": order.callback_url,
            "QueueTimeOutURL": order.callback_url,
        }


class Disbursements:
    def __init__(self, reversals: Sender | None, b2c: Sender | None, redis: Redis) -> None:
        self._reversals = reversals
        self._b2c = b2c
        self._redis = redis

    def prepare(self, order: Order) -> Report | None:
        """Fix B2C as the way, since a receipt that attaches later must not change it."""
        if order.provider_ref is None and self._is_b2c(order):
            return Report(state=State.PENDING, provider_ref=order.key)
        return None

    async def send(self, order: Order) -> Report:
        sender = self._sender(order)
        request = sender.fields(order) | {"Amount": order.amount // CENTS}
        if self._is_b2c(order):
            request |= {
                "OriginatorConversationID": order.key,
                "InitiatorName": sender.initiator.name,
                "CommandID": "BusinessPayment",
                "PartyA": sender.daraja.shortcode,
                "PartyB": order.msisdn.removeprefix("+"),
            }
            reply = await sender.daraja.post("/mpesa/b2c/v3/paymentrequest", request)
            if not reply.read_or(Fault()).says("500.002.1001", "duplicate"):
                _conversation_of(reply)
            return Report(state=State.PENDING, provider_ref=order.key)
        request |= {
            "Initiator": sender.initiator.name,
            "CommandID": "TransactionReversal",
            "TransactionID": order.receipt,
            "ReceiverParty": sender.daraja.shortcode,
            "RecieverIdentifierType": "11",  # Misspelt on the wire.
        }
        reply = await sender.daraja.post("/mpesa/reversal/v1/request", request)
        return Report(state=State.PENDING, provider_ref=_conversation_of(reply))

    async def keep_result(self, order: Order, body: bytes) -> Report | None:
        """Returns a claim for the order's own result, and none for an answer to our question."""
        result = Reply(200, body).read(_Envelope).result
        listed = result.parameters.result_parameter
        values = {p.key: p.value for p in (listed if isinstance(listed, list) else [listed])}
        kept = _Kept(
            code=str(result.code),
            detail=f"Result {result.code}: {result.description}"[:200],
            status=stored_handle(values.get("TransactionStatus")),
            receipt=stored_handle(values.get("ReceiptNo")),
            amount=stored_handle(values.get("Amount")),
        )
        is_own = result.conversation in (order.key, order.provider_ref) or (
            order.receipt is not None and values.get("OriginalTransactionID") == order.receipt
        )
        try:
            encoded = msgspec.json.encode(kept)
            await self._redis.set(_key(order, result.conversation), encoded, ex=_RESULT_KEPT_S)
            if is_own:  # A question asked before this result would get a stale answer.
                await self._redis.delete(_question_key(order, result.conversation))
        except RedisError:
            pass  # Transaction Status is asked again once Redis is back.
        return Report(state=State.PENDING, provider_ref=result.conversation) if is_own else None

    async def look_up(self, order: Order, claimed: str | None = None) -> Report:
        known = order.key if self._is_b2c(order) else order.provider_ref
        conversation = known or claimed
        if conversation is None:
            return Report(state=State.NOT_FOUND, detail="The reversal has no conversation id")
        try:
            answer = await self._status(order, conversation)
            report = _outcome(answer, await self._kept(order, conversation), conversation)
        except RedisError as error:
            raise CallFailed(f"Cannot collect Daraja's answer from Redis: {error}") from None
        if known is None and report.state is not State.SUCCEEDED:
            # An id that only a callback has named may be made up, and so may its failure.
            return Report(state=State.NOT_FOUND, detail=report.detail)
        return report

    async def _status(self, order: Order, conversation: str) -> _Kept:
        question_key = _question_key(order, conversation)
        if asked := await self._redis.get(question_key):
            question = msgspec.json.decode(asked, type=str)
        else:
            question = await self._ask(order, conversation)
            await self._redis.set(question_key, msgspec.json.encode(question), ex=_QUESTION_OPEN_S)
        for pause_s in _ANSWER_PAUSES_S:
            await asyncio.sleep(pause_s)
            if answer := await self._kept(order, question):
                await self._redis.delete(question_key)
                return answer
        raise CallFailed("Transaction Status has not answered yet")

    async def _ask(self, order: Order, conversation: str) -> str:
        sender = self._sender(order)
        question = sender.fields(order) | {
            "Initiator": sender.initiator.name,
            "CommandID": "TransactionStatusQuery",
            "OriginalConversationID": conversation,
            "PartyA": sender.daraja.shortcode,
            "IdentifierType": "4",
        }
        reply = await sender.daraja.post("/mpesa/transactionstatus/v1/query", question)
        return _conversation_of(reply)

    async def _kept(self, order: Order, conversation: str) -> _Kept | None:
        stored = await self._redis.get(_key(order, conversation))
        return msgspec.json.decode(stored, type=_Kept) if stored else None

    def _is_b2c(self, order: Order) -> bool:
        if order.provider_ref is not None:
            return order.provider_ref == order.key
        whole = order.original is not None and order.original.amount == order.amount
        return not (whole and order.receipt and self._reversals)

    def _sender(self, order: Order) -> Sender:
        sender = self._b2c if self._is_b2c(order) else self._reversals
        if sender is None:
            raise CallRefused(
                "A reversal needs `initiator`, the whole sum and a receipt; all else needs `b2c`"
            )
        return sender


def _conversation_of(reply: Reply) -> str:
    if reply.status != 200 or (acceptance := reply.read(_Acceptance)).code != 0:
        raise failure_of(reply)
    return acceptance.conversation


def _outcome(answer: _Kept, own_result: _Kept | None, conversation: str) -> Report:
    if answer.code == "0" and answer.status == "Completed":
        return Report(
            state=State.SUCCEEDED,
            provider_ref=conversation,
            receipt=answer.receipt,
            amount=minor_units(answer.amount, CURRENCY),
            currency=CURRENCY,
        )
    reason = _FAILURES.get(own_result.code) if own_result else None
    detail = own_result.detail if own_result else answer.detail
    if answer.code == "0" and answer.status in ("Cancelled", "Declined", "Expired"):
        return failed(reason or "provider_refused", f"{answer.status}. {detail}", conversation)
    if answer.code == "0":
        return Report(state=State.PENDING, provider_ref=conversation)
    if answer.code != _NO_SUCH_TRANSACTION:
        raise UnlistedAnswer(f"Transaction Status refused. {answer.detail}")
    # Neither an unsigned failure nor "no such transaction" is proof alone. Together they are.
    if reason:
        return failed(reason, detail, conversation)
    return Report(state=State.NOT_FOUND, detail=detail)


def _key(order: Order, conversation: str) -> str:
    return f"mpesa:result:{order.key}:{conversation}"


def _question_key(order: Order, conversation: str) -> str:
    return f"mpesa:question:{order.key}:{conversation}"
