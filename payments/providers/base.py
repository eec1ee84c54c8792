"""What every provider adapter offers. Its own codes and amount units stay inside it."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from payments.errors import Category

Operation = Literal["collect", "refund", "payout"]


class Capabilities(Struct, frozen=True, kw_only=True):
    # How the payer approves: the provider's own PIN prompt, a card, or a PIN that we pass on.
    method: Literal["mobile_money", "card", "operator_wallet"]
    # Per operation: for how long a repeated send under one key is safe. Absent means never.
    deduplicates_s: Mapping[Operation, float]
    partial_refunds: bool
    name_check: bool
    statement: bool


class Order(Struct, frozen=True, kw_only=True):
    """One attempt, as stored before anything is sent."""

    operation: Operation
    key: str  # A version 4 UUID, the same for every send of this attempt.
    reference: str  # Twelve letters and digits, for statements.
    amount: int
    currency: str
    msisdn: str
    description: str
    callback_url: str  # Holds a token of this attempt alone.
    created_at: datetime
    provider_ref: str | None = None
    # The provider has acknowledged a send, so "not found" no longer means "never arrived".
    accepted: bool = False
    # Provider-specific handles: a card's token, a Connect account, a return URL.
    instrument: Mapping[str, str] = {}
    # For a refund: the collection that it returns, and that one's receipt.
    original: "Order | None" = None
    receipt: str | None = None


class State(StrEnum):
    PENDING = "pending"  # The provider has it; ask again later.
    SUCCEEDED = "succeeded"
    FAILED = "failed"  # The provider's final status: no money moved, and none can.
    NOT_FOUND = "not_found"  # A look-up found no trace. This proves nothing.
    ERROR = "error"  # This call failed or was refused. It says nothing of earlier sends.


class Report(Struct, frozen=True, kw_only=True):
    state: State
    category: Category | None = None  # Set for FAILED and ERROR.
    # Ours, not the provider's: insufficient_funds, declined, wrong_pin, timed_out, ...
    code: str | None = None
    detail: str = ""  # For the operator. Holds no secret.
    # True when this call may have executed although it is safe to repeat under the same key.
    ambiguous: bool = False
    provider_ref: str | None = None
    receipt: str | None = None
    # What the provider says moved, where it says so.
    amount: int | None = None
    currency: str | None = None
    msisdn: str | None = None
    # What the payer's browser needs for 3-D Secure.
    next_action: Mapping[str, str] | None = None
    # A card saved by this payment: its handles, brand and last four digits.
    saved_instrument: Mapping[str, str] | None = None


class Callback(Struct, frozen=True, kw_only=True):
    """What a callback claims. It is a hint until a look-up confirms it."""

    key: str | None = None
    claim: Report | None = None


class StatementLine(Struct, frozen=True, kw_only=True):
    kind: Literal["collect", "refund", "payout", "reversal", "fee", "other"]
    receipt: str
    amount: int  # Positive into our account at the provider, negative out of it.
    currency: str
    at: datetime
    key: str | None = None
    reference: str | None = None
    provider_ref: str | None = None
    msisdn: str | None = None


class Provider(ABC):
    """`send`, `look_up` and `cancel` report every failure; they raise none."""

    name: str
    capabilities: Capabilities

    @abstractmethod
    def check_amount(self, operation: Operation, amount: int, currency: str) -> None:
        """Raise `Invalid` for a sum that this provider cannot move. Makes no call."""

    async def prepare(self, order: Order) -> Report | None:
        """A first step that moves no money, whose `provider_ref` is stored before `send`."""
        return None

    @abstractmethod
    async def send(self, order: Order) -> Report: ...

    @abstractmethod
    async def look_up(self, order: Order) -> Report: ...

    async def cancel(self, order: Order) -> Report:
        """Make a pending order unpayable if the provider can, and report where it stands."""
        return await self.look_up(order)

    @abstractmethod
    def read_callback(self, headers: Mapping[str, str], body: bytes) -> Callback:
        """Raise `Invalid` for a body that is malformed or wrongly signed."""

    async def name_of(self, msisdn: str) -> str | None:
        """Only with `capabilities.name_check`. Raises `Unavailable`."""
        raise NotImplementedError

    def statement(self, start: datetime, end: datetime) -> AsyncIterator[StatementLine]:
        """Only with `capabilities.statement`. Raises `Unavailable`."""
        raise NotImplementedError

    @abstractmethod
    async def close(self) -> None: ...
