"""Stripe's objects as its API shows them, and its test cards."""

from decimal import Decimal

import msgspec

from simulators.providers.books import Transaction
from simulators.providers.stripe.protocol import Fields, units

DECLINES = {
    "4000000000000002": "generic_decline",
    "4000000000009995": "insufficient_funds",
    "4000000000009979": "stolen_card",
    "4000000000000069": "expired_card",
    "4000000000000127": "incorrect_cvc",
    "4000000000000119": "processing_error",
}
ALWAYS_AUTHENTICATES = "4000002760003184"
AUTHENTICATES_UNTIL_SAVED = "4000002500003155"
AUTHENTICATION_FAILED = "payment_intent_authentication_failure"
_STATUSES = {"pending": "processing", "succeeded": "succeeded", "failed": "requires_payment_method"}
_CATEGORIES = {"collect": "charge", "refund": "refund", "payout": "transfer"}


class Card(msgspec.Struct, kw_only=True):
    """Keeps how the number behaves and not the number, in case someone types a real one."""

    id: str
    brand: str
    last4: str
    exp_month: int
    exp_year: int
    decline: str | None
    authenticates: str | None
    customer: str | None = None
    spent: bool = False  # A card that is used without being saved cannot be used again.


class Intent(msgspec.Struct, kw_only=True):
    id: str
    client_secret: str
    amount: Decimal
    currency: str
    card: str
    customer: str | None
    saves_card: bool
    metadata: dict[str, str]
    awaits_authentication: bool = False
    cancelled: bool = False


def show_card(card: Card) -> Fields:
    shown = {name: getattr(card, name) for name in ("brand", "last4", "exp_month", "exp_year")}
    return {"id": card.id, "object": "payment_method", "type": "card", "card": shown}


def status_of(intent: Intent, charge: Transaction | None) -> str:
    if intent.cancelled:
        return "canceled"
    if charge is None:
        return "requires_confirmation"
    if charge.status == "pending" and intent.awaits_authentication:
        return "requires_action"
    return _STATUSES[charge.status]


def show_intent(intent: Intent, charge: Transaction | None) -> Fields:
    status = status_of(intent, charge)
    declined = charge is not None and status == "requires_payment_method"
    return {
        "id": intent.id,
        "object": "payment_intent",
        "status": status,
        "amount": units(charge.amount if charge else intent.amount, intent.currency),
        "currency": intent.currency.lower(),
        "client_secret": intent.client_secret,
        "customer": intent.customer,
        "payment_method": None if declined else intent.card,
        "metadata": intent.metadata,
        "latest_charge": _receipt(charge) if charge and charge.receipt else None,
        "last_payment_error": show_decline(charge) if charge and declined else None,
        "next_action": {"type": "use_stripe_sdk"} if status == "requires_action" else None,
    }


def show_decline(charge: Transaction) -> Fields:
    shown = {"type": "card_error", "message": "Your card was declined."}
    if charge.reason == AUTHENTICATION_FAILED:
        return shown | {"code": charge.reason, "message": "We could not authenticate your card."}
    reason = "generic_decline" if charge.reason in ("declined", "no_answer") else charge.reason
    return shown | {"code": "card_declined", "decline_code": reason}


def show_movement(transaction: Transaction) -> Fields:
    """A charge, a refund or a transfer."""
    ours = {"dialpay_key": transaction.key, "dialpay_reference": transaction.reference}
    shown: Fields = {
        "id": _receipt(transaction),
        "object": _CATEGORIES[transaction.operation],
        "amount": units(transaction.amount, transaction.currency),
        "currency": transaction.currency.lower(),
        "metadata": ours if transaction.key else {},
    }
    if transaction.operation == "payout":
        return shown
    intent = transaction.refund_of or transaction.id
    return shown | {"status": transaction.status, "payment_intent": intent}


def show_balance_transaction(transaction: Transaction, expand: bool) -> Fields:
    source = show_movement(transaction)
    return {
        "id": f"txn_{source['id']}",
        "object": "balance_transaction",
        "amount": source["amount"] * (1 if transaction.operation == "collect" else -1),
        "fee": units(transaction.fee, transaction.currency),
        "currency": source["currency"],
        "created": int(transaction.at.timestamp()),
        "reporting_category": source["object"],
        "source": source if expand else source["id"],
    }


def _receipt(transaction: Transaction) -> str:
    return str(transaction.receipt) if transaction.operation == "collect" else transaction.id
