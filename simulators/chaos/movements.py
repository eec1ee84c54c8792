"""The money that really moved for a payment, and what the ledger should therefore show."""

from collections import Counter
from typing import NamedTuple

from simulators.chaos.evidence import LIVE, History, Row, minor_per_major
from simulators.chaos.record import Direction
from simulators.providers.books import Transaction


class Movement(NamedTuple):
    source: str
    msisdn: str
    # In minor units.
    amount: int
    # What the provider was told of the attempt. None for a wallet.
    reference: str | None = None


def movements(history: History, direction: Direction) -> list[Movement]:
    """By the providers' own records, and by the entries of the payer's wallet."""
    payer, scale = history.payment.payer, minor_per_major(history.payment.currency)
    kind, sign = ("payment", -1) if direction == "in" else ("refund", 1)
    return [
        Movement(provider, moved.msisdn, int(moved.amount * scale), moved.reference)
        for provider, moved in history.at_providers
        if moved.status == "succeeded" and (moved.operation == "collect") == (direction == "in")
    ] + [
        Movement("wallet", payer.msisdn, sign * entry["change"])
        for entry in history.entries
        if (entry["kind"], entry["account_id"]) == (kind, payer.id) and sign * entry["change"] > 0
    ]


def expected_entries(history: History) -> Counter[str]:
    """The net change of each ledger account. What waits for the operator is not booked yet."""
    payment, currency = history.payment, history.payment.currency
    payee, fees = payment.payee.id, f"fees:operator:{currency}"
    price = payment.amount * minor_per_major(currency)
    fee = price * payment.payee.fee_basis_points // 10_000
    waiting = {attempt["reference"] for attempt in history.attempts if attempt["status"] in LIVE}
    expected: Counter[str] = Counter()

    def account_of(movement: Movement) -> str:
        in_wallet = movement.source == "wallet"
        return payment.payer.id if in_wallet else f"clearing:{movement.source}:{currency}"

    def send_out(target: str, amount: int) -> None:
        fee_back = fee * amount // price if "refund" in payment.sequel else 0
        expected.update({payee: fee_back - amount, fees: -fee_back})
        expected[target] += amount

    for charge in movements(history, "in"):
        if charge.reference not in waiting:
            expected.update({payee: price - fee, fees: fee})
            expected[account_of(charge)] -= charge.amount
    for sent in movements(history, "out"):
        if sent.reference not in waiting:
            send_out(account_of(sent), sent.amount)
    for row in history.disbursements:
        if row["status"] == "pending":
            send_out(f"reserve:{row['provider']}:{currency}", row["amount"])
    return expected


def reason_to_wait(attempt: Row, record: Transaction | None) -> str | None:
    """Why no gateway could have settled it, or None if asking the provider would."""
    if record is None:
        return 'the provider never got it, and "not found" proves nothing'
    if (attempt["provider"], record.operation, record.status) == ("stripe", "payout", "failed"):
        return "a transfer was refused, the reply was lost, and Stripe lists no refused transfers"
    if attempt["provider"] != "mpesa":
        return None
    if attempt["operation"] != "collect":
        return "M-Pesa answers about money sent out only by callback"
    if attempt["provider_ref"] is None and record.status == "failed":
        return "an M-Pesa push failed, and its id was lost"
    return None
