"""What a merchant has taken since midnight in its own time zone."""

from msgspec import Struct

from payments.core import Core
from payments.merchants import Merchant

_BATCH = 10_000


class Hour(Struct, frozen=True):
    hour: int
    count: int
    amount: int
    fees: int
    refunded: int


class Takings(Struct, frozen=True):
    count: int
    # What payers paid, before fees and refunds.
    amount: int
    # Less those that refunds gave back.
    fees: int
    refunded: int
    currency: str
    # Only those in which something happened.
    hours: list[Hour]


async def today(core: Core, merchant: Merchant) -> Takings:
    """Reads only the entries that are new since the last call."""
    count = "SELECT count_takings($1, $2, $3)"
    while await core.db.value(count, merchant.id, merchant.time_zone, _BATCH):
        pass
    hours = await core.db.all(
        Hour, "SELECT * FROM takings WHERE merchant_id = $1 ORDER BY hour", merchant.id
    )
    return Takings(
        sum(hour.count for hour in hours),
        sum(hour.amount for hour in hours),
        sum(hour.fees for hour in hours),
        sum(hour.refunded for hour in hours),
        merchant.currency,
        hours,
    )
