"""Stripe's intents, refunds, transfers and webhooks behind the one provider interface."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from urllib.parse import urlsplit

import stripe
from msgspec import Struct
from redis.asyncio import Redis

from config.providers import StripeAccount
from payments.providers.amounts import check_range
from payments.providers.base import (
    OPERATIONS,
    Callback,
    Capabilities,
    CardProvider,
    Operation,
    Order,
    Report,
    State,
    StatementLine,
)
from payments.providers.reports import CallFailed, asking, bad_callback, or_unavailable, sending
from payments.providers.stripe import statement
from payments.providers.stripe.calls import KEY_FIELD
from payments.providers.stripe.intents import Intents
from payments.providers.stripe.outgoing import Outgoing
from payments.providers.stripe.units import largest_amount
from payments.providers.transport import Reply, Transport, stored_handle

API_VERSION = "2026-12-16.endive"
# Stripe keeps a key for 24 hours, and then runs the same key as a new request.
_KEY_REMEMBERED_S = 23 * 3600.0
_WEBHOOK_TOLERANCE_S = 300
# Elsewhere the least charge follows the exchange rate, so only Stripe can say.
_LEAST_CHARGE = {"USD": 50, "EUR": 50, "GBP": 30}
# Others, such as an intent's creation, would have us ask before the send is made.
_EVENTS = frozenset(
    {
        "payment_intent.succeeded",
        "payment_intent.payment_failed",
        "payment_intent.canceled",
        "refund.created",
        "refund.updated",
        "refund.failed",
        "transfer.created",
    }
)

# The SDK has no per-client switch for either. Its debug log holds whole replies, with the secrets
# that let a browser pay an intent, and its telemetry keeps an id in the home directory.
logging.getLogger("stripe").setLevel(logging.WARNING)
stripe.enable_telemetry = False


class _Subject(Struct):
    metadata: dict[str, str] | None = None


class _Data(Struct):
    object: _Subject


class _Event(Struct):
    type: str
    data: _Data


class Adapter(CardProvider):
    def __init__(self, name: str, account: StripeAccount, redis: Redis) -> None:
        self.name = name
        self.capabilities = Capabilities(
            method="card",
            operations=OPERATIONS,
            deduplicates_s=dict.fromkeys(OPERATIONS, _KEY_REMEMBERED_S),
            partial_refunds=True,
            name_check=False,
            statement=True,
        )
        self.script_url = f"{account.js_url}/"
        self.publishable_key = account.publishable_key
        self.content_sources = _content_sources(account)
        self._account = account
        self._http = Transport(account)

    def check_amount(self, operation: Operation, amount: int, currency: str) -> None:
        least = _LEAST_CHARGE.get(currency, 1) if operation == "collect" else 1
        check_range("Stripe", amount, currency, least, largest_amount(currency))

    def pays_out_to(self, country: str) -> bool:
        return country in self._account.payout_countries

    @asking
    async def prepare(self, order: Order) -> Report | None:
        if order.operation != "collect" or order.provider_ref:
            return None
        return await Intents(self._client).create(order)

    @sending
    async def send(self, order: Order) -> Report:
        if order.operation == "collect":
            return await Intents(self._client).confirm(order)
        return await Outgoing(self._client).send(order)

    @asking
    async def look_up(self, order: Order) -> Report:
        if order.operation == "collect":
            return await Intents(self._client).look_up(order)
        return await Outgoing(self._client).look_up(order)

    @asking
    async def cancel(self, order: Order) -> Report:
        if order.operation == "collect":
            return await Intents(self._client).cancel(order)
        return await self.look_up(order)

    async def read_callback(
        self, headers: Mapping[str, str], body: bytes, order: Order | None
    ) -> Callback:
        if not self._is_signed(body, headers.get("Stripe-Signature")):
            raise bad_callback("its signature is stale, or matches none of webhook_secrets")
        try:
            event = Reply(200, body).read(_Event)
        except CallFailed:
            raise bad_callback("it is no Stripe event") from None
        key = stored_handle((event.data.object.metadata or {}).get(KEY_FIELD))
        if event.type not in _EVENTS or key is None:
            return Callback()
        # Events come in any order, so even a signed one only says when to ask.
        return Callback(key=key, claim=Report(state=State.PENDING))

    async def statement(self, start: datetime, end: datetime) -> AsyncIterator[StatementLine]:
        with or_unavailable(self):
            async for line in statement.lines(self._client, start, end):
                yield line

    async def close(self) -> None:
        await self._http.close()

    @cached_property
    def _client(self) -> stripe.StripeClient:
        return stripe.StripeClient(
            self._account.secret_key.get_secret_value(),
            stripe_version=API_VERSION,
            base_addresses={"api": self._account.base_url},
            max_network_retries=0,
            http_client=stripe.AIOHTTPClient(self._http.timeout, session=self._http.session),
        )

    def _is_signed(self, body: bytes, signature: str | None) -> bool:
        if signature is None or not signature.isascii():  # The SDK's comparison raises on others.
            return False
        for secret in self._account.webhook_secrets:
            with suppress(stripe.SignatureVerificationError, UnicodeError):
                stripe.WebhookSignature.verify_header(
                    body, signature, secret.get_secret_value(), _WEBHOOK_TOLERANCE_S
                )
                return True
        return False


def _content_sources(account: StripeAccount) -> dict[str, tuple[str, ...]]:
    script, api = (
        f"{u.scheme}://{u.netloc}" for u in map(urlsplit, (account.js_url, account.base_url))
    )
    return {
        "script-src": (script, "https://*.js.stripe.com"),
        "frame-src": (script, "https://*.js.stripe.com", "https://hooks.stripe.com"),
        "connect-src": (api,),
    }
