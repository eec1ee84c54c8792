"""Stripe. A key replays its first answer, even a 500, and a declined intent stays payable."""

import hmac
import json
import time
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from simulators.providers.books import Entry, Operation, Transaction
from simulators.providers.simulator import Simulator
from simulators.providers.stripe import objects
from simulators.providers.stripe.objects import Card, Intent, show_intent, show_movement
from simulators.providers.stripe.protocol import (
    Fields,
    FormHandler,
    Idempotency,
    Refused,
    StoredReply,
    error,
    listing,
    major,
    metadata_in,
    new_id,
)
from simulators.world import World

Form = dict[str, str]

_SECRET_KEY, _PUBLISHABLE_KEY = "sk_test_simulated", "pk_test_simulated"
_WEBHOOK_SECRET = "whsec_simulated"
_SCRIPTS = Path(__file__).with_name("js")
_BRANDS = {"3": "amex", "4": "visa", "5": "mastercard"}


class Stripe(Simulator):
    name = "stripe"
    currency = "USD"
    instant = True

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.intents = self.journal("intents", Intent)
        self._cards = self.journal("cards", Card)
        self._idempotency = Idempotency(self.journal("replies", StoredReply))

    @property
    def settings(self) -> Fields:
        return {
            "base_url": self.url,
            "js_url": f"{self.url}/js",
            "secret_key": _SECRET_KEY,
            "publishable_key": _PUBLISHABLE_KEY,
            "webhook_secrets": [_WEBHOOK_SECRET],
            "currencies": ["USD", "KES", "UGX"],
            "payout_countries": ["US"],
        }

    def new_card(self, number: str = "4242424242424242", month: int = 12, year: int = 2040) -> str:
        needs_challenge = (objects.ALWAYS_AUTHENTICATES, objects.AUTHENTICATES_UNTIL_SAVED)
        card = Card(
            id=new_id("pm"),
            brand=_BRANDS.get(number[:1], "unknown"),
            last4=number[-4:],
            exp_month=month,
            exp_year=year,
            decline=objects.DECLINES.get(number),
            authenticates=number if number in needs_challenge else None,
        )
        self._cards.save(card.id, card)
        return card.id

    def authenticate(self, client_secret: str, passed: bool = True) -> Fields:
        """The payer's answer to their bank's challenge. Returns the intent."""
        intent = _found(self.intents, client_secret.partition("_secret_")[0])
        if client_secret != intent.client_secret or self._status(intent) != "requires_action":
            raise Refused("payment_intent_unexpected_state", "The payment awaits no challenge.")
        charge = self.transactions[intent.id]
        self.settle(charge, None if passed else objects.AUTHENTICATION_FAILED)
        self.spawn(self.notify(charge))
        return show_intent(intent, charge)

    def routes(self) -> Iterable[web.RouteDef]:
        for method, path, handler in (
            ("POST", "customers", self._create_customer),
            ("POST", "payment_intents", self._create_intent),
            ("GET", "payment_intents/{id}", self._fetch_intent),
            ("POST", "payment_intents/{id}/confirm", self._confirm),
            ("POST", "payment_intents/{id}/cancel", self._cancel),
            ("POST", "refunds", self._refund),
            ("GET", "refunds", self._list_refunds),
            ("POST", "transfers", self._transfer),
            ("GET", "transfers", self._list_transfers),
            ("GET", "balance_transactions", self._list_balance),
        ):
            yield web.route(method, f"/v1/{path}", self._endpoint(handler, _SECRET_KEY))
        yield web.post("/v1/payment_methods", self._endpoint(self._create_card, _PUBLISHABLE_KEY))
        yield web.post("/v1/3ds2/authenticate", self._endpoint(self._answer, _PUBLISHABLE_KEY))
        yield web.get(r"/js/{file:(?:card\.html|challenge\.html)?}", _script)

    def busy(self) -> web.Response:
        return error(429, "invalid_request_error", code="rate_limit", message="Too many requests.")

    def server_error(self) -> web.Response:
        return error(500, "api_error", message="An unknown error occurred.")

    def new_receipt(self, transaction: Transaction) -> str:
        return new_id("ch") if transaction.operation == "collect" else transaction.id

    def refusal(self, transaction: Transaction) -> str | None:
        intent = self.intents.get(transaction.id)
        if intent is None:
            return None
        card = self._cards[intent.card]
        # A challenge that was held back is one that the payer was not there to answer.
        if self._challenges(card) and not intent.awaits_authentication:
            return "authentication_required"
        return card.decline

    def on_moved(self, transaction: Transaction) -> None:
        super().on_moved(transaction)
        if (intent := self.intents.get(transaction.id)) and intent.saves_card:
            card = self._cards[intent.card]
            if card.customer is None:
                card.customer = intent.customer
                self._cards.save(card.id, card)

    async def call_back(self, transaction: Transaction, forged: bool) -> None:
        paid = transaction.status == "succeeded"
        if intent := self.intents.get(transaction.id):
            kind = "payment_intent.succeeded" if paid else "payment_intent.payment_failed"
            subject = show_intent(intent, transaction)
        elif transaction.operation == "refund" or paid:
            kind = "refund.updated" if transaction.refund_of else "transfer.created"
            subject = show_movement(transaction)
        else:
            return
        event = {"id": new_id("evt"), "object": "event", "type": kind, "data": {"object": subject}}
        body, now = json.dumps(event), int(time.time())
        secret = "whsec_guessed" if forged else _WEBHOOK_SECRET
        signature = hmac.new(secret.encode(), f"{now}.{body}".encode(), "sha256").hexdigest()
        headers = {
            "Stripe-Signature": f"t={now},v1={signature}",
            "Content-Type": "application/json",
        }
        url = f"{self.world.gateway_url}/callbacks/{self.name}"
        await self.deliver("POST", url, data=body, headers=headers)

    def _endpoint(self, handler: FormHandler, key: str) -> Handler:
        async def serve(request: web.Request) -> web.Response:
            if request.headers.get("Authorization") != f"Bearer {key}":
                return error(401, "invalid_request_error", message="Invalid API Key provided.")
            given = {**request.query, **await request.post()}
            form = {name: str(value) for name, value in given.items()}
            try:
                return await self._idempotency.run(request, lambda: handler(request, form))
            except Refused as refusal:
                return refusal.response

        return serve

    async def _create_card(self, _: web.Request, form: Form) -> web.Response:
        number, month, year = (
            form.get(f"card[{f}]", "") for f in ("number", "exp_month", "exp_year")
        )
        if not (number + month + year).isdecimal() or not _passes_luhn(number):
            raise Refused("incorrect_number", "Your card number is incorrect.", 402)
        card = self._cards[self.new_card(number, int(month or 0), int(year or 0))]
        return web.json_response(objects.show_card(card))

    async def _answer(self, _: web.Request, form: Form) -> web.Response:
        secret, passed = form.get("client_secret", ""), form.get("passed") == "true"
        return web.json_response(self.authenticate(secret, passed))

    async def _create_customer(self, _: web.Request, form: Form) -> web.Response:
        return web.json_response({"id": new_id("cus"), "object": "customer"})

    async def _create_intent(self, _: web.Request, form: Form) -> web.Response:
        currency, given = form.get("currency", "").upper(), form.get("payment_method", "")
        card = _found(self._cards, self.new_card() if given == "pm_card_visa" else given)
        amount, customer = major(form, currency), form.get("customer")
        if currency == "USD" and amount < Decimal("0.50"):
            raise Refused("amount_too_small", "Amount must be at least $0.50 usd.")
        if card.customer not in (None, customer):
            raise Refused("parameter_invalid", "The PaymentMethod belongs to another Customer.")
        if card.spent and card.customer is None:
            raise Refused("parameter_invalid", "The PaymentMethod was used without being saved.")
        intent_id = new_id("pi")
        intent = Intent(
            id=intent_id,
            client_secret=new_id(f"{intent_id}_secret"),
            amount=amount,
            currency=currency,
            card=card.id,
            customer=customer,
            saves_card="setup_future_usage" in form,
            metadata=metadata_in(form),
        )
        self.intents.save(intent.id, intent)
        return self._intent_reply(intent, form)

    async def _fetch_intent(self, request: web.Request, form: Form) -> web.Response:
        return self._intent_reply(_found(self.intents, request.match_info["id"]), form)

    async def _confirm(self, request: web.Request, form: Form) -> web.Response:
        intent = self._intent_in(request, "requires_confirmation")
        card = self._cards[intent.card]
        charge = _transaction(intent.id, "collect", intent.amount, intent.currency, intent.metadata)
        if self._challenges(card) and form.get("off_session") != "true":
            intent.awaits_authentication, charge.faults = True, frozenset({"hold"})
            self.intents.save(intent.id, intent)

        def reply() -> web.Response:
            card.spent = True
            self._cards.save(card.id, card)
            if charge.status != "failed":
                return self._intent_reply(intent, form)
            decline = objects.show_decline(charge) | {"payment_intent": show_intent(intent, charge)}
            return web.json_response({"error": decline}, status=402)

        return await self.execute(request, charge, reply)

    async def _cancel(self, request: web.Request, form: Form) -> web.Response:
        payable = ("requires_confirmation", "requires_action", "requires_payment_method")
        intent = self._intent_in(request, *payable)
        intent.cancelled = True
        self.intents.save(intent.id, intent)
        if charge := self.transactions.get(intent.id):
            self.settle(charge, "cancelled")
        return self._intent_reply(intent, form)

    async def _refund(self, request: web.Request, form: Form) -> web.Response:
        charge = _found(self.transactions, form.get("payment_intent", ""))
        amount = major(form, charge.currency)
        if amount > self.refundable(charge.id):
            raise Refused("charge_already_refunded", "The amount is more than is left to refund.")
        refund = _transaction(new_id("re"), "refund", amount, charge.currency, metadata_in(form))
        refund.refund_of = charge.id
        return await self.execute(request, refund, lambda: web.json_response(show_movement(refund)))

    async def _transfer(self, request: web.Request, form: Form) -> web.Response:
        if not form.get("destination", "").startswith("acct_"):
            raise Refused("resource_missing", "No such destination.")
        currency = form.get("currency", "").upper()
        amount = major(form, currency)
        transfer = _transaction(new_id("tr"), "payout", amount, currency, metadata_in(form))
        transfer.key = form.get("transfer_group")

        def reply() -> web.Response:
            self.settle(transfer)  # A transfer is never pending.
            if transfer.status == "failed":
                return Refused("balance_insufficient", "Your balance is too low.").response
            return web.json_response(show_movement(transfer))

        return await self.execute(request, transfer, reply)

    async def _list_refunds(self, _: web.Request, form: Form) -> web.Response:
        refunds = (t for t in self.transactions.values() if t.refund_of == form["payment_intent"])
        return listing(form, map(show_movement, refunds))

    async def _list_transfers(self, _: web.Request, form: Form) -> web.Response:
        made = (t for t in self.moved() if t.operation == "payout")
        return listing(form, (show_movement(t) for t in made if t.key == form["transfer_group"]))

    async def _list_balance(self, _: web.Request, form: Form) -> web.Response:
        start, end = int(form["created[gte]"]), int(form["created[lt]"])
        moved = (t for t in self.moved() if start <= t.at.timestamp() < end)
        expand = "data.source" in form.values()
        return listing(form, (objects.show_balance_transaction(t, expand) for t in moved))

    def _challenges(self, card: Card) -> bool:
        always = card.authenticates == objects.ALWAYS_AUTHENTICATES
        return always or (card.authenticates is not None and card.customer is None)

    def _status(self, intent: Intent) -> str:
        return objects.status_of(intent, self.transactions.get(intent.id))

    def _intent_in(self, request: web.Request, *statuses: str) -> Intent:
        intent = _found(self.intents, request.match_info["id"])
        if (status := self._status(intent)) not in statuses:
            raise Refused("payment_intent_unexpected_state", f"The PaymentIntent is {status}.")
        return intent

    def _intent_reply(self, intent: Intent, form: Form) -> web.Response:
        shown = show_intent(intent, self.transactions.get(intent.id))
        if form.get("expand[0]") == "payment_method" and shown["payment_method"]:
            shown["payment_method"] = objects.show_card(self._cards[intent.card])
        return web.json_response(shown)


async def _script(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_SCRIPTS / (request.match_info["file"] or "stripe.js"))


def _found(known: dict[str, Entry], name: str) -> Entry:
    if name not in known:
        raise Refused("resource_missing", f"No such object: {name!r}.", 404)
    return known[name]


def _transaction(
    name: str, operation: Operation, amount: Decimal, currency: str, metadata: Form
) -> Transaction:
    return Transaction(
        id=name,
        operation=operation,
        msisdn=metadata.get("msisdn", ""),
        amount=amount,
        currency=currency,
        reference=metadata.get("dialpay_reference", ""),
        key=metadata.get("dialpay_key"),
    )


def _passes_luhn(number: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(number)))
    return len(number) >= 13 and sum(sum(divmod(value, 10)) for value in doubled) % 10 == 0
