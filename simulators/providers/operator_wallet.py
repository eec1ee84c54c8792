"""An operator's wallet system that keeps the contract in docs/providers/operator-wallet.md."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from simulators.providers.books import Operation, Transaction
from simulators.providers.controls import read_json
from simulators.providers.simulator import Simulator
from simulators.world import World

_TOKEN = "simulated-wallet-token"
_PIN_TRIES = 3
_LINES_PER_PAGE = 200


class Wallet(msgspec.Struct, forbid_unknown_fields=True):
    msisdn: str
    name: str
    pin: str
    balance: Decimal  # When it was opened. Transactions since are added to it.
    currency: str = "KES"


class _Order(msgspec.Struct):
    key: str
    type: Literal["debit", "credit"]
    msisdn: str
    amount: Decimal
    currency: str
    reference: str
    refund_of: str | None = None


class OperatorWallet(Simulator):
    name = "operator_wallet"
    currency = "KES"
    instant = True

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.api.middlewares.append(_require_token)
        self._wallets = self.journal("wallets", Wallet)
        self._movements: defaultdict[str, Decimal] = defaultdict(Decimal)
        self._wrong_pins: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        world.app.router.add_post(f"/providers/{self.name}/accounts", self._open_account)

    @property
    def settings(self) -> dict[str, Any]:
        return {"base_url": self.url, "token": _TOKEN, "currencies": ["KES", "UGX", "USD"]}

    def open_account(
        self,
        msisdn: str,
        name: str = "Wanjiru Kamau",
        pin: str = "2580",
        balance: str = "10000",
        currency: str = "KES",
    ) -> None:
        self._wallets.save(msisdn, Wallet(msisdn, name, pin, Decimal(balance), currency))

    def balance(self, msisdn: str) -> Decimal:
        return self._wallets[msisdn].balance + self._movements[msisdn]

    def routes(self) -> Iterable[web.RouteDef]:
        return [
            web.post("/name-checks", self._name),
            web.post("/pin-checks", self._check_pin),
            web.post("/transactions", self._create),
            web.get("/transactions/{key}", self._look_up),
            web.post("/transactions/{key}/cancel", self._cancel),
            web.get("/statement", self._statement),
        ]

    def busy(self) -> web.Response:
        return _problem(429, "busy")

    def server_error(self) -> web.Response:
        return _problem(500, "internal_error")

    def refusal(self, transaction: Transaction) -> str | None:
        wallet = self._wallets.get(transaction.msisdn)
        if wallet is None or wallet.currency != transaction.currency:
            return "no_account"
        if transaction.operation == "collect" and transaction.amount > self.balance(wallet.msisdn):
            return "insufficient_funds"
        return None

    def on_moved(self, transaction: Transaction) -> None:
        sign = -1 if transaction.operation == "collect" else 1
        self._movements[transaction.msisdn] += sign * transaction.amount

    async def _open_account(self, request: web.Request) -> web.Response:
        wallet = await read_json(request, Wallet)
        self._wallets.save(wallet.msisdn, wallet)
        return web.Response(status=201)

    async def _name(self, request: web.Request) -> web.Response:
        wallet = self._wallets.get((await read_json(request, dict[str, str]))["msisdn"])
        return web.json_response({"name": wallet.name if wallet else None})

    async def _check_pin(self, request: web.Request) -> web.Response:
        question = await read_json(request, dict[str, str])
        wallet, wrong = self._wallets.get(question["msisdn"]), self._wrong_pins[question["msisdn"]]
        if wallet is None:
            result = "no_account"
        elif len(wrong) < _PIN_TRIES and question["pin"] == wallet.pin:
            wrong.clear()
            result = "ok"
        else:
            wrong.add((question["operation_id"], question["pin"]))
            result = "wrong_pin" if len(wrong) < _PIN_TRIES else "pin_locked"
        return web.json_response({"result": result})

    async def _create(self, request: web.Request) -> web.Response:
        order = await read_json(request, _Order)
        if earlier := self.transactions.get(order.key):
            same = (earlier.msisdn, earlier.amount) == (order.msisdn, order.amount)
            if same or earlier.reason == "cancelled":
                return web.json_response(_shown(earlier))
            return _problem(409, "key_reused")
        outgoing: Operation = "refund" if order.refund_of else "payout"
        transaction = Transaction(
            id=order.key,
            key=order.key,
            operation="collect" if order.type == "debit" else outgoing,
            msisdn=order.msisdn,
            amount=order.amount,
            currency=order.currency,
            reference=order.reference,
            refund_of=order.refund_of,
        )
        return await self.execute(
            request, transaction, lambda: web.json_response(_shown(transaction), status=201)
        )

    async def _look_up(self, request: web.Request) -> web.Response:
        transaction = self.transactions.get(request.match_info["key"])
        return web.json_response(_shown(transaction)) if transaction else _problem(404, "not_found")

    async def _cancel(self, request: web.Request) -> web.Response:
        key = request.match_info["key"]
        # An unseen key is recorded as failed, so that a send still on its way cannot use it.
        transaction = self.transactions.get(key) or Transaction(
            id=key, operation="collect", msisdn="", amount=Decimal(0), currency=self.currency
        )
        self.settle(transaction, "cancelled")
        return web.json_response(_shown(transaction))

    async def _statement(self, request: web.Request) -> web.Response:
        start, end = (datetime.fromisoformat(request.query[edge]) for edge in ("from", "to"))
        posted = [t for t in self.moved() if start <= t.at < end]
        first = int(request.query.get("cursor", 0))
        last = first + _LINES_PER_PAGE
        cursor = str(last) if last < len(posted) else None
        return web.json_response(
            {"data": [_shown(t) for t in posted[first:last]], "next_cursor": cursor}
        )


@web.middleware
async def _require_token(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.headers.get("Authorization") != f"Bearer {_TOKEN}":
        return _problem(401, "bad_token")
    return await handler(request)


def _problem(status: int, code: str) -> web.Response:
    return web.json_response({"code": code}, status=status)


def _shown(transaction: Transaction) -> dict[str, Any]:
    shown = {"key": transaction.id, "status": transaction.status, "reason": transaction.reason}
    if transaction.status != "succeeded":
        return shown
    return shown | {
        "type": "debit" if transaction.operation == "collect" else "credit",
        "receipt": transaction.receipt,
        "msisdn": transaction.msisdn,
        "amount": transaction.text(),
        "currency": transaction.currency,
        "refund_of": transaction.refund_of,
        "completed_at": transaction.at.isoformat(),
    }
