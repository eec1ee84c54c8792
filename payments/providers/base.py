"""What every provider adapter offers. Its own codes and amount units stay inside it."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from datetime import datetime
from enum import StrEnum
from typing import Literal, get_args

from msgspec import Struct

from payments.errors import Category

Operation = Literal["collect", "refund", "payout"]
OPERATIONS: frozenset[Operation] = frozenset(get_args(Operation))
PinVerdict = Literal["ok", "wrong_pin", "pin_locked", "no_account"]
PayerCode = Literal[
    "insufficient_funds",
    "limit_reached",
    "wrong_pin",
    "account_locked",
    "declined",
    "timed_out",
    "phone_busy",
    "phone_unreachable",
    "card_declined",
    "card_expired",
    "card_details_wrong",
    "authentication_required",
    "cancelled",
]
Code = Literal[
    PayerCode,
    # The request or our account at the provider is at fault.
    "no_account",
    "amount_refused",
    "float_exhausted",
    "provider_refused",
    # Nobody is.
    "provider_unavailable",
    "unconfirmed",
]


class Capabilities(Struct, frozen=True, kw_only=True):
    # How the payer approves: the provider's own PIN prompt, a card, or a PIN that we pass on.
    method: Literal["mobile_money", "card", "operator_wallet"]
    # What the configured credentials allow.
    operations: frozenset[Operation]
    # Per operation: for how long a repeated send under one key is safe. Absent means never.
    deduplicates_s: Mapping[Operation, float]
    partial_refunds: bool
    name_check: bool
    statement: bool
    # How far back `statement` reaches. None means without limit.
    statement_reach_s: float | None = None
    # False when it lists payments in, but no refunds or payouts.
    statement_lists_outgoing: bool = True


class Order(Struct, frozen=True, kw_only=True):
    """One attempt, as stored before anything is sent."""

    operation: Operation
    key: str  # A version 4 UUID, the same for every send of this attempt.
    reference: str  # Twelve capital letters and digits, for statements.
    amount: int
    currency: str
    msisdn: str
    description: str
    # Holds a token of this attempt alone. Daraja bans words such as "mpesa" and "sql" in it.
    callback_url: str
    created_at: datetime
    provider_ref: str | None = None
    # The provider has acknowledged a send, so "not found" no longer means "never arrived".
    accepted: bool = False
    # Provider-specific handles. The adapter's module lists the keys that it reads.
    instrument: Mapping[str, str] = {}
    # For a refund: the collection that it returns, and that one's receipt.
    original: "Order | None" = None
    receipt: str | None = None


class State(StrEnum):
    PENDING = "pending"  # The provider has it; ask again later.
    SUCCEEDED = "succeeded"
    FAILED = "failed"  # The provider's final status: no money moved, and none can.
    NOT_FOUND = "not_found"  # A look-up found no trace of a send. This proves nothing.
    ERROR = "error"  # This call failed or was refused. It says nothing of earlier sends.


class Report(Struct, frozen=True, kw_only=True):
    state: State
    category: Category | None = None  # Set for FAILED and ERROR.
    code: Code | None = None
    detail: str = ""  # For the operator. Holds no secret.
    # This call may have executed. With `retryable`, a repeat under the same key is still safe.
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
    """What a callback claims. It is a hint until `Provider.confirm` has checked it."""

    key: str | None = None  # Names the attempt, when the callback's URL does not.
    claim: Report | None = None  # None when there is nothing to confirm.


class StatementLine(Struct, frozen=True, kw_only=True):
    kind: Literal["collect", "refund", "payout", "reversal", "fee", "other"]
    receipt: str  # A fee has the receipt of the payment that it was charged on.
    amount: int  # Positive into our account at the provider, negative out of it.
    currency: str
    at: datetime
    key: str | None = None
    reference: str | None = None
    provider_ref: str | None = None
    msisdn: str | None = None


class Provider(ABC):
    """`prepare`, `send`, `look_up`, `confirm` and `cancel` report every failure; none raises."""

    name: str
    capabilities: Capabilities

    @abstractmethod
    def check_amount(self, operation: Operation, amount: int, currency: str) -> None:
        """Raise `Invalid` for a sum that this provider cannot move. Makes no call."""

    def pays_out_to(self, country: str) -> bool:
        return True

    async def prepare(self, order: Order) -> Report | None:
        """A repeatable first step that moves no money. Store its `provider_ref` before `send`."""
        return None

    @abstractmethod
    async def send(self, order: Order) -> Report: ...

    @abstractmethod
    async def look_up(self, order: Order) -> Report: ...

    async def confirm(self, order: Order, claim: Report) -> Report:
        """Ask the provider about a callback's claim, and report only what holds."""
        return await self.look_up(order)

    async def cancel(self, order: Order) -> Report:
        """Make an unfinished order unpayable if the provider can, and report where it stands."""
        return await self.look_up(order)

    @abstractmethod
    async def read_callback(
        self, headers: Mapping[str, str], body: bytes, order: Order | None
    ) -> Callback:
        """`order` is the attempt whose own URL was called, or None for the provider's shared URL.

        Raises `Invalid` for a body that is malformed or wrongly signed.
        """

    async def name_of(self, msisdn: str) -> str | None:
        """The full name. Only with `capabilities.name_check`. Raises `Unavailable`."""
        raise NotImplementedError

    def statement(self, start: datetime, end: datetime) -> AsyncIterator[StatementLine]:
        """The period's lines, in any order. Only with `capabilities.statement`.

        Providers count whole seconds, so a line at an edge may fall in two periods.
        Raises `Unavailable` rather than end early.
        """
        raise NotImplementedError

    @abstractmethod
    async def close(self) -> None: ...


class CardProvider(Provider):
    """Card details go from the browser straight to the provider, through its own script."""

    script_url: str
    publishable_key: str
    # Content-Security-Policy sources that the script needs, by directive.
    content_sources: Mapping[str, tuple[str, ...]]


class WalletProvider(Provider):
    """The operator's own wallet system, which also holds the PINs."""

    @abstractmethod
    async def check_pin(self, msisdn: str, pin: str, operation_id: str) -> PinVerdict:
        """Raises `Unavailable`."""
