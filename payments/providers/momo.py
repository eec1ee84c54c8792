"""MTN MoMo: Collections for payments and names, Disbursements for refunds and payouts.

Every order is a resource named by our key in X-Reference-Id. A POST only queues it (202), a
repeat is answered 409, and a GET gives its status. Callbacks are unsigned, so they only say when
to ask.
"""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any

from aiohttp import encode_basic_auth
from msgspec import Meta, Struct
from redis.asyncio import Redis

from config.providers import MomoAccount, MomoProduct
from payments.money import format_amount
from payments.providers.base import (
    Callback,
    Capabilities,
    Code,
    Operation,
    Order,
    Provider,
    Report,
    State,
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
from payments.providers.transport import BearerToken, Reply, Transport, minor_units, stored_handle

# MTN does not say how long it remembers a reference.
_REFERENCE_REMEMBERED_S = 3600.0
_SANDBOX_CURRENCY = "EUR"
# These come with HTTP 500 although nothing was queued.
_MISCONFIGURED = frozenset(
    {
        "NOT_ALLOWED",
        "NOT_ALLOWED_TARGET_ENVIRONMENT",
        "INVALID_CALLBACK_URL_HOST",
        "INVALID_CURRENCY",
    }
)
_FAILURES: dict[str, Code] = {
    "NOT_ENOUGH_FUNDS": "insufficient_funds",
    "INTERNAL_PROCESSING_ERROR": "insufficient_funds",  # A catch-all; by MTN, mostly this.
    "LOW_BALANCE_OR_PAYEE_LIMIT_REACHED_OR_NOT_ALLOWED": "insufficient_funds",
    "PAYER_LIMIT_REACHED": "limit_reached",
    "TRANSACTION_CANCELED": "cancelled",
    "EXPIRED": "timed_out",
    "COULD_NOT_PERFORM_TRANSACTION": "timed_out",
    "PAYER_NOT_FOUND": "no_account",
    "PAYEE_NOT_FOUND": "provider_refused",
    "PAYEE_NOT_ALLOWED_TO_RECEIVE": "provider_refused",
    "NOT_ALLOWED": "provider_refused",
}
# When money goes out, the payer is us.
_OUTGOING_FAILURES: dict[str, Code] = {
    "NOT_ENOUGH_FUNDS": "float_exhausted",
    "PAYEE_NOT_FOUND": "no_account",
    "PAYEE_NOT_ALLOWED_TO_RECEIVE": "account_locked",
}


class _Grant(Struct):
    access_token: Annotated[str, Meta(pattern=r"^[!-~]+\Z")]


class _Reason(Struct):
    code: str = ""
    message: str = ""


class _Status(Struct, rename="camel"):
    status: str
    amount: Decimal | None = None
    currency: str | None = None
    financial_transaction_id: str | int | None = None
    reason: _Reason | str | None = None  # An object in the specification, text in MTN's sample.


class _Holder(Struct):
    given_name: str | None = None
    family_name: str | None = None


class _Product:
    """Each product has its own credentials and token."""

    def __init__(self, name: str, keys: MomoProduct, environment: str, http: Transport) -> None:
        self._name = name
        self._http = http
        self._credentials = encode_basic_auth(keys.api_user, keys.api_key.get_secret_value())
        self._headers = {
            "Ocp-Apim-Subscription-Key": keys.subscription_key.get_secret_value(),
            "X-Target-Environment": environment,
        }
        self._token = BearerToken(self._fetch_token)

    async def call(
        self, method: str, path: str, headers: Mapping[str, str] = {}, json: Any = None
    ) -> Reply:
        return await self._token.authorise(
            lambda token: self._http.call(
                method,
                f"/{self._name}/v1_0/{path}",
                json=json,
                headers={**self._headers, **headers, "Authorization": f"Bearer {token}"},
            ),
            lambda reply: reply.status == 401 and b"subscription key" not in reply.body.lower(),
        )

    async def _fetch_token(self, _refused: str | None) -> str:
        headers = self._headers | {"Authorization": self._credentials}
        reply = await self._http.call("POST", f"/{self._name}/token/", headers=headers)
        if reply.status in (401, 403):
            raise CallRefused(f"No {self._name} token (HTTP {reply.status}); check its three keys")
        if reply.status != 200:
            raise CallFailed(f"No {self._name} token (HTTP {reply.status})")
        return reply.read(_Grant).access_token


class Adapter(Provider):
    def __init__(self, name: str, account: MomoAccount, redis: Redis) -> None:
        operations: tuple[Operation, ...] = ("collect",)
        self._http = Transport(account)
        self._sandbox = account.environment == "sandbox"
        self._collection = _Product(
            "collection", account.collection, account.environment, self._http
        )
        self._disbursement = None
        if account.disbursement:
            operations = ("collect", "refund", "payout")
            self._disbursement = _Product(
                "disbursement", account.disbursement, account.environment, self._http
            )
        self.name = name
        self.capabilities = Capabilities(
            method="mobile_money",
            operations=frozenset(operations),
            deduplicates_s=dict.fromkeys(operations, _REFERENCE_REMEMBERED_S),
            partial_refunds=True,
            name_check=True,
            statement=False,
        )

    def check_amount(self, operation: Operation, amount: int, currency: str) -> None:
        """MTN publishes no limits; its own depend on the country and on the payer."""

    @sending
    async def send(self, order: Order) -> Report:
        product, resource = self._resource(order)
        # Punctuation in either note is refused, so a merchant's own text is never sent.
        note = f"{order.operation.replace('collect', 'payment').capitalize()} {order.reference}"
        body: dict[str, object] = {
            "amount": format_amount(order.amount, order.currency),
            "currency": self._wire_currency(order),
            "externalId": order.reference,
            "payerMessage": note,
            "payeeNote": note,
        }
        if resource == "refund" and order.original:
            body["referenceIdToRefund"] = order.original.key
        else:
            party = {"partyIdType": "MSISDN", "partyId": order.msisdn.removeprefix("+")}
            body["payer" if order.operation == "collect" else "payee"] = party
        headers = {"X-Reference-Id": order.key, "X-Callback-Url": order.callback_url}
        reply = await product.call("POST", resource, headers, body)
        is_repeat = reply.read_or(_Reason()).code == "RESOURCE_ALREADY_EXIST"
        if reply.status == 202 or (reply.status == 409 and is_repeat):
            return Report(state=State.PENDING, provider_ref=order.key)
        raise _failure_of(reply)

    @asking
    async def look_up(self, order: Order) -> Report:
        product, resource = self._resource(order)
        reply = await product.call("GET", f"{resource}/{order.key}")
        if reply.status == 404 and order.accepted:
            raise UnlistedAnswer("MTN accepted this reference, and now does not know it")
        if reply.status == 404:
            return Report(state=State.NOT_FOUND)
        if reply.status != 200:
            raise _failure_of(reply)
        return self._outcome(order, reply.read(_Status))

    async def read_callback(
        self, headers: Mapping[str, str], body: bytes, order: Order | None
    ) -> Callback:
        if order is None:
            raise bad_callback("MoMo calls only an attempt's own URL")
        try:
            Reply(200, body).read(_Status)
        except CallFailed:
            raise bad_callback("it is no MoMo status") from None
        return Callback(claim=Report(state=State.PENDING))

    async def name_of(self, msisdn: str) -> str | None:
        with or_unavailable(self):
            path = f"accountholder/MSISDN/{msisdn.removeprefix('+')}/basicuserinfo"
            reply = await self._collection.call("GET", path)
            if reply.status == 404:
                return None
            if reply.status != 200:
                raise _failure_of(reply)
            holder = reply.read(_Holder)
        return " ".join(f"{holder.given_name or ''} {holder.family_name or ''}".split()) or None

    async def close(self) -> None:
        await self._http.close()

    def _resource(self, order: Order) -> tuple[_Product, str]:
        if order.operation == "collect":
            return self._collection, "requesttopay"
        if self._disbursement is None:
            raise CallRefused("Sending money out needs the disbursement settings")
        # MTN does not document refunds in part, so those go as transfers.
        whole = order.original is not None and order.original.amount == order.amount
        return self._disbursement, "refund" if whole else "transfer"

    def _wire_currency(self, order: Order) -> str:
        return _SANDBOX_CURRENCY if self._sandbox else order.currency

    def _outcome(self, order: Order, status: _Status) -> Report:
        if status.status == "PENDING":
            return Report(state=State.PENDING, provider_ref=order.key)
        if status.status == "SUCCESSFUL":
            as_sent = status.currency in (None, self._wire_currency(order))
            currency = order.currency if as_sent else str(status.currency)
            return Report(
                state=State.SUCCEEDED,
                provider_ref=order.key,
                receipt=stored_handle(status.financial_transaction_id),
                amount=None if status.amount is None else minor_units(status.amount, currency),
                currency=currency,
            )
        if status.status != "FAILED":
            raise UnlistedAnswer(f"Status {status.status}")
        reason = status.reason.code if isinstance(status.reason, _Reason) else status.reason or ""
        if order.operation == "collect":
            return failed(_FAILURES.get(reason, "declined"), reason, order.key)
        return failed(_OUTGOING_FAILURES.get(reason, "provider_refused"), reason, order.key)


def _failure_of(reply: Reply) -> CallFailed:
    reason = reply.read_or(_Reason())
    detail = f"HTTP {reply.status} {reason.code} {reason.message}".strip()
    if reply.status in (400, 401, 403) or reason.code in _MISCONFIGURED:
        return CallRefused(detail)
    if reply.status in (429, 500, 502, 503, 504):
        return CallFailed(detail)
    return UnlistedAnswer(detail)
