"""Balance transactions as statement lines."""

import math
from collections.abc import AsyncIterator, Iterator
from datetime import UTC, datetime
from typing import Literal

import stripe
from msgspec import Struct

from payments.providers.base import StatementLine
from payments.providers.stripe.calls import KEY_FIELD, REFERENCE_FIELD, answer
from payments.providers.stripe.units import from_stripe
from payments.providers.transport import Handle

# By reporting category. Stripe's own "payout" is a sweep to the bank, and stays "other".
_KINDS: dict[str, Literal["collect", "refund", "payout", "reversal", "fee"]] = {
    "charge": "collect",
    "refund": "refund",
    "transfer": "payout",
    "dispute": "reversal",
    "fee": "fee",
}


class _Source(Struct):
    id: Handle
    amount: int | None = None
    currency: Handle | None = None
    payment_intent: Handle | None = None
    metadata: dict[str, str] | None = None


class _Entry(Struct):
    id: Handle
    amount: int
    fee: int
    currency: Handle
    created: int
    reporting_category: str
    source: _Source | None = None


class _Page(Struct):
    data: list[_Entry]
    has_more: bool


async def lines(
    client: stripe.StripeClient, start: datetime, end: datetime
) -> AsyncIterator[StatementLine]:
    query: stripe.params.BalanceTransactionListParams = {
        "created": {"gte": int(start.timestamp()), "lt": math.ceil(end.timestamp())},
        "expand": ["data.source"],
        "limit": 100,
    }
    while True:
        page = await answer(client.v1.balance_transactions.list_async(query), _Page)
        for entry in page.data:
            for line in _lines_of(entry):
                yield line
        if not (page.has_more and page.data):
            return
        query["starting_after"] = page.data[-1].id


def _lines_of(entry: _Entry) -> Iterator[StatementLine]:
    kind = _KINDS.get(entry.reporting_category)
    at, held_in = datetime.fromtimestamp(entry.created, UTC), entry.currency.upper()
    # A failed refund or a won dispute shares its source with an earlier line, so has its own id.
    source = entry.source if kind and entry.source else _Source(entry.id)
    amount, currency = entry.amount, held_in
    if source.amount is not None and source.currency:
        # The balance may be held in another currency; our ledger has the one that was paid.
        amount, currency = source.amount * (-1 if amount < 0 else 1), source.currency.upper()
    metadata = source.metadata or {}
    yield StatementLine(
        kind=kind or "other",
        receipt=source.id,
        amount=from_stripe(amount, currency),
        currency=currency,
        at=at,
        key=metadata.get(KEY_FIELD),
        reference=metadata.get(REFERENCE_FIELD),
        provider_ref=source.payment_intent if kind in ("collect", "reversal") else source.id,
    )
    if entry.fee:
        fee = from_stripe(-entry.fee, held_in)
        yield StatementLine(kind="fee", receipt=source.id, amount=fee, currency=held_in, at=at)
