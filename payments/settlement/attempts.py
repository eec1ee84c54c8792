"""Attempts as they are stored, and as a provider is told of them."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from payments.core import Core
from payments.errors import Category
from payments.providers.base import Operation, Order, Report

CALLBACK_PATH = "/callbacks/attempts/{token}"
# A browser's nudges are outside the polling budget, so they are not heeded for ever.
_MOST_POLLS_ON_DEMAND = 200

Status = Literal["queued", "sent", "pending", "unknown", "succeeded", "failed", "abandoned"]


class Attempt(Struct, frozen=True, kw_only=True):
    id: str
    operation: Operation
    request_id: str | None
    provider: str
    key: str
    reference: str
    callback_token: str
    amount: int
    currency: str
    msisdn: str
    instrument: dict[str, str]
    status: Status
    category: Category | None
    code: str | None
    detail: str | None
    provider_ref: str | None
    receipt: str | None
    accepted: bool
    # While pending: what the payer's browser needs for 3-D Secure.
    next_action: dict[str, str] | None
    saved_instrument: dict[str, str] | None
    created_at: datetime
    finished_at: datetime | None
    description: str = ""
    original: "Attempt | None" = None

    @property
    def live(self) -> bool:
        return self.status in ("queued", "sent", "pending", "unknown")

    def order(self, public_url: str) -> Order:
        return Order(
            operation=self.operation,
            key=self.key,
            reference=self.reference,
            amount=self.amount,
            currency=self.currency,
            msisdn=self.msisdn,
            description=self.description,
            callback_url=public_url + CALLBACK_PATH.format(token=self.callback_token),
            created_at=self.created_at,
            provider_ref=self.provider_ref,
            accepted=self.accepted,
            instrument=self.instrument,
            original=self.original.order(public_url) if self.original else None,
            receipt=self.original.receipt if self.original else None,
        )


class Leased(Attempt, frozen=True, kw_only=True):
    """An attempt that one worker holds. Its ages are by the database's clock."""

    fence: int
    sends: int
    polls: int
    hint: Report | None
    cancel_wanted: bool
    watched: bool
    is_poll: bool
    age_s: float
    # Since the provider may first have seen the key.
    key_age_s: float
    request_expired: bool


async def find(
    core: Core, value: object, by: Literal["id", "key", "callback_token"] = "id"
) -> Attempt | None:
    found = await core.db.value(
        "SELECT to_jsonb(a) || jsonb_build_object('original',"
        " (SELECT to_jsonb(o) FROM attempts o WHERE o.id = a.original_id))"
        f" FROM attempts a WHERE {by} = $1",
        value,
    )
    return msgspec.convert(found, Attempt) if found else None


async def look_now(core: Core, attempt_id: str) -> None:
    """Have the provider asked at once: the payer's browser has finished 3-D Secure."""
    await core.db.value(
        "SELECT nudge_attempt(id, false, NULL) FROM attempts WHERE id = $1 AND polls < $2",
        attempt_id,
        _MOST_POLLS_ON_DEMAND,
    )


async def give_up(core: Core, attempt_id: str) -> None:
    """Have it cancelled at the provider. It is released only once the provider agrees."""
    await core.db.value(
        "SELECT nudge_attempt(id, true, NULL) FROM attempts WHERE id = $1 AND NOT cancel_wanted",
        attempt_id,
    )
