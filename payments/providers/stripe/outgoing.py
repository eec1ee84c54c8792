"""Refunds, and payouts by Connect transfer to `Order.instrument["account"]`."""

import stripe
from msgspec import Struct

from payments.providers.base import Order, Report, State
from payments.providers.reports import CallRefused, UnlistedAnswer, failed
from payments.providers.stripe.calls import KEY_FIELD, answer, metadata_of, once
from payments.providers.stripe.units import from_stripe, to_stripe
from payments.providers.transport import Handle


class _Movement(Struct):
    id: Handle
    amount: int
    currency: Handle
    metadata: dict[str, str] | None = None
    status: str = "succeeded"  # A transfer has none: it exists once the money has moved.
    failure_reason: str | None = None


class _Page(Struct):
    data: list[_Movement]
    has_more: bool


class Outgoing:
    def __init__(self, client: stripe.StripeClient) -> None:
        self._refunds = client.v1.refunds
        self._transfers = client.v1.transfers

    async def send(self, order: Order) -> Report:
        amount, metadata = to_stripe(order.amount, order.currency), metadata_of(order)
        if order.operation == "refund":
            refund = self._refunds.create_async(
                {"payment_intent": _intent_of(order), "amount": amount, "metadata": metadata},
                once(order, "refund"),
            )
            return _outcome(await answer(refund, _Movement))
        if "account" not in order.instrument:
            raise CallRefused("The payee has no Connect account", "no_account")
        transfer = self._transfers.create_async(
            {
                "amount": amount,
                "currency": order.currency.lower(),
                "destination": order.instrument["account"],
                "transfer_group": order.key,
                "metadata": metadata,
            },
            once(order, "transfer"),
        )
        return _outcome(await answer(transfer, _Movement))

    async def look_up(self, order: Order) -> Report:
        """By listing, which needs no id from a reply and, unlike search, does not lag."""
        if order.operation == "payout":
            page = await answer(self._transfers.list_async({"transfer_group": order.key}), _Page)
            return _outcome(page.data[0]) if page.data else Report(state=State.NOT_FOUND)
        query: stripe.params.RefundListParams = {"payment_intent": _intent_of(order), "limit": 100}
        while True:
            page = await answer(self._refunds.list_async(query), _Page)
            for refund in page.data:
                if (refund.metadata or {}).get(KEY_FIELD) == order.key:
                    return _outcome(refund)
            if not (page.has_more and page.data):
                return Report(state=State.NOT_FOUND)
            query["starting_after"] = page.data[-1].id


def _intent_of(refund: Order) -> str:
    if refund.original is None or refund.original.provider_ref is None:
        raise CallRefused("The refund names no intent")
    return refund.original.provider_ref


def _outcome(movement: _Movement) -> Report:
    if movement.status == "succeeded":
        currency = movement.currency.upper()
        return Report(
            state=State.SUCCEEDED,
            provider_ref=movement.id,
            receipt=movement.id,
            amount=from_stripe(movement.amount, currency),
            currency=currency,
        )
    if movement.status in ("pending", "requires_action"):
        return Report(state=State.PENDING, provider_ref=movement.id)
    if movement.status in ("failed", "canceled"):
        return failed("provider_refused", movement.failure_reason or movement.status, movement.id)
    raise UnlistedAnswer(f"The refund is {movement.status}")
