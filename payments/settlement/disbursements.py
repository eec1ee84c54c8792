"""Reading refunds and payouts, and their view, the same in the API and in webhooks."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from payments.core import Core
from payments.database import Key
from payments.errors import NotFound
from payments.money import format_amount
from payments.paging import newest_of

Kind = Literal["refund", "payout", "return", "reversal"]
Status = Literal["pending", "succeeded", "failed"]


class Disbursement(Struct, frozen=True):
    id: str
    kind: Kind
    status: Status
    # The merchant or person who pays it; for a return, the suspense account.
    account_id: str
    request_id: str | None
    amount: int
    fee: int
    currency: str
    msisdn: str | None
    provider: str | None
    attempt_id: str | None
    unconfirmed: bool
    category: str | None
    code: str | None
    receipt: str | None
    created_at: datetime
    finished_at: datetime | None


class MoneyOut(Struct):
    """A refund or payout. While `pending`, its amount is reserved and out of the balance."""

    id: str
    kind: Kind
    status: Status
    request_id: str | None
    amount: str
    fee_returned: str
    currency: str
    msisdn: str | None
    # Null for a refund to a Dialpay wallet.
    provider: str | None
    # While pending: the provider may already have sent it.
    unconfirmed: bool
    category: str | None
    code: str | None
    provider_receipt: str | None
    created_at: datetime
    finished_at: datetime | None


_SELECT = "SELECT * FROM disbursement_details d"


def view(sent: Disbursement) -> MoneyOut:
    return MoneyOut(
        sent.id,
        sent.kind,
        sent.status,
        sent.request_id,
        format_amount(sent.amount, sent.currency),
        format_amount(sent.fee, sent.currency),
        sent.currency,
        sent.msisdn,
        sent.provider,
        sent.unconfirmed,
        sent.category,
        sent.code,
        sent.receipt,
        sent.created_at,
        sent.finished_at,
    )


async def with_ids(core: Core, ids: list[str]) -> list[Disbursement]:
    """For the system's own use."""
    return await core.db.all(Disbursement, f"{_SELECT} WHERE d.id = ANY ($1) ORDER BY d.id", ids)


async def get(core: Core, account_id: str, kind: Kind, disbursement_id: str) -> Disbursement:
    for found in await with_ids(core, [disbursement_id]):
        if (found.account_id, found.kind) == (account_id, kind):
            return found
    raise NotFound(f"{kind}_not_found", f"There is no such {kind}.")


async def of_account(
    core: Core, account_id: str, kind: Kind, limit: int, before: str | None = None
) -> list[Disbursement]:
    """Newest first."""
    return await core.db.all(
        Disbursement,
        f"{_SELECT} WHERE d.account_id = $1 AND d.id < coalesce($3, '~')"
        f" AND {newest_of('d.kind', '$2', 'd.id')} LIMIT $4",
        *(account_id, kind, before, limit),
    )


async def of_request(core: Core, request_id: str) -> list[Disbursement]:
    """Its refunds, reversals and returns, oldest first."""
    return await core.db.all(
        Disbursement, f"{_SELECT} WHERE d.request_id = $1 ORDER BY d.id", request_id
    )


async def start(core: Core, key: Key, call: str, *arguments: object) -> Disbursement:
    """Run an SQL function that starts one. A repeat under `key` gets the first answer."""
    return await core.db.once(Disbursement, key, f"disbursement({call})", *arguments)
