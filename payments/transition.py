"""The one way that a request changes status. The work is in sql/functions/40_transition.sql."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from msgspec import Struct
from prometheus_client import Counter, Histogram

from config.limits import DEFAULT_AMOUNTS, Limits
from payments.batching import Batcher
from payments.database import Database, Queries
from payments.money import to_minor

Status = Literal["pending", "processing", "paid", "declined", "cancelled", "expired"]
Channel = Literal["app", "ussd", "web", "schedule"]
Action = Literal[
    "pay",  # From the payer's wallet with us.
    "claim",  # For an attempt at a provider.
    "settle",  # The current attempt succeeded.
    "release",  # It definitely failed.
    "abandon",  # The operator has given up on learning its fate.
    "decline",
    "cancel",
    "expire",
]
Verdict = Literal[
    "paid",  # By this move, or by an earlier send of the same operation.
    "claimed",  # Likewise.
    "already_paid",
    "processing",  # Another confirmation's attempt is in flight.
    "pending",
    "declined",
    "cancelled",
    "expired",
    "released",
    "stale",  # The attempt is no longer the request's current one.
    "not_found",
    "wrong_pin",
    "pin_locked",
    "pin_not_set",
    "insufficient_funds",
    "daily_limit",
    "no_wallet",
    "account_frozen",
    "payee_unavailable",
]

_VERDICTS = Counter("dialpay_transitions", "Moves, by verdict", ["verdict"])
_BATCH_SIZES = Histogram(
    "dialpay_transition_batch_size", "Moves per commit", buckets=(1, 2, 4, 8, 16, 32, 64, 128)
)


class Move(Struct, omit_defaults=True):
    request_id: str
    action: Action
    # Must be the payer to pay, claim or decline. To cancel: the payee, or None for the system.
    actor_id: str | None = None
    channel: Channel | None = None
    # Names one confirmation, so that sending it again gets the winner's answer again.
    operation_id: str | None = None
    pin_proof: str | None = None
    provider: str | None = None
    instrument: Mapping[str, str] | None = None
    delay_s: float | None = None
    attempt_id: str | None = None
    # If given, the attempt ends only while its fence still has this value.
    fence: int | None = None
    category: str | None = None
    code: str | None = None
    provider_receipt: str | None = None
    slot: int = 0

    def __repr__(self) -> str:
        return f"Move({self.request_id}, {self.action})"


class Outcome(Struct, frozen=True):
    """The verdict, and the request as it then stands. With `not_found` the rest is empty."""

    request_id: str
    verdict: Verdict
    changed: bool
    status: Status | None
    kind: str
    amount: int
    currency: str
    payee_name: str
    channel: Channel | None
    provider: str | None
    attempt_id: str | None
    receipt: str | None
    settled_at: datetime | None
    time_zone: str
    # With `already_paid`: no other attempt of this request can have taken money.
    charged_once: bool
    tries_left: int | None


_OUTCOME_COLUMNS = (
    "request_id, verdict, changed, status, coalesce(kind, ''), coalesce(amount, 0),"
    " coalesce(currency, ''), coalesce(payee_name, ''), channel, provider, attempt_id, receipt,"
    " settled_at, coalesce(time_zone, 'UTC'), coalesce(charged_once, false), tries_left"
)
_TRANSITION = (
    f"SELECT {_OUTCOME_COLUMNS} FROM transition("
    " ARRAY(SELECT jsonb_populate_recordset(NULL::move, $1)), $2) ORDER BY slot"
)


class Transition:
    def __init__(self, db: Database, limits: Limits) -> None:
        self._db = db
        self._batcher = Batcher(self._commit)
        self.rules = {
            "pin_tries": limits.pin_tries,
            "pending_per_pair": limits.pending_per_payer_and_merchant,
            "per_day": {
                currency: to_minor(amounts.per_day, currency)
                for currency, amounts in (DEFAULT_AMOUNTS | limits.amounts).items()
            },
        }

    async def __call__(self, move: Move) -> Outcome:
        """Commits together with whatever other moves arrive at the same time."""
        return await self._batcher(move)

    async def _commit(self, moves: list[Move]) -> list[Outcome]:
        return await self.run(self._db, moves)

    async def run(self, db: Queries, moves: list[Move]) -> list[Outcome]:
        """Exactly these moves, in the caller's transaction if `db` is one."""
        for slot, move in enumerate(moves, start=1):  # A default of 0 would not be sent.
            move.slot = slot
        outcomes = [Outcome(*row) for row in await db.rows(_TRANSITION, moves, self.rules)]
        _BATCH_SIZES.observe(len(moves))
        verdicts = [outcome.verdict for outcome in outcomes]
        for verdict in set(verdicts):
            _VERDICTS.labels(verdict).inc(verdicts.count(verdict))
        return outcomes
