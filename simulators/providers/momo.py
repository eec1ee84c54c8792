"""MTN MoMo in Uganda. A reused reference gets 409, and a failed payment is a 200."""

import re
import secrets
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from aiohttp import encode_basic_auth, web

from simulators.providers.books import Operation, Transaction
from simulators.providers.controls import read_json
from simulators.providers.simulator import Simulator
from simulators.world import World

_PRODUCTS = ("collection", "disbursement")
_CURRENCIES = {"mtnuganda": "UGX", "sandbox": "EUR"}
_OPERATIONS: dict[tuple[str, str], Operation] = {
    ("collection", "requesttopay"): "collect",
    ("disbursement", "refund"): "refund",
    ("disbursement", "transfer"): "payout",
}
_UUID4 = r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
_NOTE = r"[^'&]{1,160}"
_STATUSES = {"pending": "PENDING", "succeeded": "SUCCESSFUL", "failed": "FAILED"}
_REASONS = {
    "declined": "APPROVAL_REJECTED",
    "insufficient_funds": "NOT_ENOUGH_FUNDS",
    "no_answer": "COULD_NOT_PERFORM_TRANSACTION",
}
_GIVEN_NAMES = ("Akello", "Mukasa", "Nakato", "Okello", "Namutebi")
_FAMILY_NAMES = ("Ssemanda", "Achieng", "Byaruhanga", "Kato", "Nansubuga", "Opio", "Tumusiime")


def refuse(status: int, code: str) -> web.Response:
    return web.json_response({"code": code, "message": code.replace("_", " ")}, status=status)


class Momo(Simulator):
    name = "momo"
    currency = "UGX"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.tokens: dict[str, str] = {}  # The product that each is good for.
        self.unregistered: set[str] = set()  # Numbers with no MoMo account.

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "base_url": self.url,
            "environment": "mtnuganda",
            "countries": ["UG"],
            "currencies": ["UGX"],
            **{product: _keys(product) for product in _PRODUCTS},
        }

    def routes(self) -> Iterable[web.RouteDef]:
        product = "/{product:collection|disbursement}"
        resource = product + "/v1_0/{resource:requesttopay|refund|transfer}"
        return [
            web.post(product + "/token/", self._grant_token),
            web.post(resource, self._create),
            web.get(resource + "/{reference}", self._status),
            web.get(
                product + "/v1_0/accountholder/MSISDN/{phone:[0-9]+}/basicuserinfo", self._name
            ),
        ]

    def busy(self) -> web.Response:
        return refuse(503, "SERVICE_UNAVAILABLE")

    def server_error(self) -> web.Response:
        return refuse(500, "INTERNAL_PROCESSING_ERROR")

    def prompt(self, transaction: Transaction) -> str:
        return (
            f"MTN MoMo: Authorise payment of {transaction.currency} {transaction.amount:,} "
            "from your account. Enter MoMo PIN to continue."
        )

    def refusal(self, transaction: Transaction) -> str | None:
        if transaction.operation == "refund":
            too_much = transaction.amount > self.refundable(transaction.refund_of)
            return "NOT_ALLOWED" if too_much else None
        if transaction.msisdn in self.unregistered:
            return "PAYER_NOT_FOUND" if transaction.operation == "collect" else "PAYEE_NOT_FOUND"
        return None

    async def call_back(self, transaction: Transaction, forged: bool) -> None:
        # MTN's pages name both methods.
        method = "PUT" if int(transaction.id[-1], 16) % 2 else "POST"
        await self.deliver(method, transaction.callback_url, json=_status_of(transaction))

    async def _grant_token(self, request: web.Request) -> web.Response:
        product = _subscribed_product(request)
        keys = _keys(product)
        if request.headers.get("Authorization") != encode_basic_auth(
            keys["api_user"], keys["api_key"]
        ):
            return web.json_response({"error": "login_failed"}, status=401)
        token = secrets.token_urlsafe(300)
        self.tokens[token] = product
        return web.json_response(
            {"access_token": token, "token_type": "access_token", "expires_in": 3600}
        )

    def _admit(self, request: web.Request) -> str:
        product = _subscribed_product(request)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.tokens.get(token) != product:
            raise web.HTTPUnauthorized
        return product

    def _operation(self, request: web.Request) -> Operation:
        operation = _OPERATIONS.get((self._admit(request), request.match_info["resource"]))
        if operation is None:
            raise web.HTTPNotFound
        return operation

    async def _create(self, request: web.Request) -> web.Response:
        operation, fields = self._operation(request), await read_json(request, dict[str, Any])
        reference = request.headers.get("X-Reference-Id", "")
        currency = _CURRENCIES.get(request.headers.get("X-Target-Environment", ""))
        original = self.transactions.get(fields.get("referenceIdToRefund", ""))
        party = fields.get("payer" if operation == "collect" else "payee", {})
        phone = original.msisdn[1:] if original else party.get("partyId")
        rules = [
            (_UUID4, reference),
            ("[1-9][0-9]*", fields.get("amount")),
            ("[0-9]{11,15}", phone),
            (_NOTE, fields.get("payerMessage")),
            (_NOTE, fields.get("payeeNote")),
        ]
        if not all(isinstance(value, str) and re.fullmatch(rule, value) for rule, value in rules):
            return web.Response(status=400)
        if currency is None:
            return refuse(500, "NOT_ALLOWED_TARGET_ENVIRONMENT")
        if fields.get("currency") != currency:
            return refuse(500, "INVALID_CURRENCY")
        if reference in self.transactions:
            return refuse(409, "RESOURCE_ALREADY_EXIST")
        transaction = Transaction(
            id=reference,
            key=reference,
            operation=operation,
            msisdn=f"+{phone}",
            amount=Decimal(fields["amount"]),
            currency=currency,
            reference=fields.get("externalId", ""),
            callback_url=request.headers.get("X-Callback-Url"),
            refund_of=original.id if original else None,
        )
        return await self.execute(request, transaction, lambda: web.Response(status=202))

    async def _status(self, request: web.Request) -> web.Response:
        operation = self._operation(request)
        transaction = self.transactions.get(request.match_info["reference"])
        if transaction is None or transaction.operation != operation:
            return refuse(404, "RESOURCE_NOT_FOUND")
        return web.json_response(_status_of(transaction))

    async def _name(self, request: web.Request) -> web.Response:
        self._admit(request)
        phone = request.match_info["phone"]
        if f"+{phone}" in self.unregistered:
            return refuse(404, "RESOURCE_NOT_FOUND")
        given, family = (names[int(phone) % len(names)] for names in (_GIVEN_NAMES, _FAMILY_NAMES))
        return web.json_response({"given_name": given, "family_name": family, "locale": "en_UG"})


def _keys(product: str) -> dict[str, str]:
    names = ("subscription_key", "api_user", "api_key")
    return {name: f"simulated-{product}-{name}" for name in names}


def _subscribed_product(request: web.Request) -> str:
    product = request.match_info["product"]
    if request.headers.get("Ocp-Apim-Subscription-Key") != _keys(product)["subscription_key"]:
        raise web.HTTPUnauthorized(text="Access denied due to invalid subscription key.")
    return product


def _status_of(transaction: Transaction) -> dict[str, Any]:
    party = {"partyIdType": "MSISDN", "partyId": transaction.msisdn[1:]}
    status = {
        "amount": str(transaction.amount),
        "currency": transaction.currency,
        "externalId": transaction.reference,
        "payer" if transaction.operation == "collect" else "payee": party,
        "status": _STATUSES[transaction.status],
    }
    if transaction.receipt:
        status["financialTransactionId"] = transaction.receipt
    if transaction.reason:
        status["reason"] = _REASONS.get(transaction.reason, transaction.reason)
    return status
