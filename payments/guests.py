"""What an SMS code alone may see of an account: its checkouts and schedules, never its wallet."""

from payments import requests
from payments.cards import Holder
from payments.core import Core
from payments.credentials import GuestSession
from payments.links.caps import code_required
from payments.paging import newest_of
from payments.requests import Request


def holder_of(session: GuestSession, browser: str) -> Holder | None:
    return Holder(session.account_id, session.msisdn, browser) if session.account_id else None


def proven(session: GuestSession, browser: str) -> Holder:
    holder = holder_of(session, browser)
    if holder is None:
        raise code_required("first")
    return holder


async def history(
    core: Core, account_id: str, limit: int, before: str | None = None
) -> list[Request]:
    """Newest first."""
    wallet = core.providers.operator_wallet
    return await core.db.all(
        Request,
        f"{requests.SELECT} WHERE r.id < coalesce($2, '~')"
        " AND r.kind IN ('link', 'schedule') AND r.status = 'paid' AND r.provider IS NOT NULL"
        f" AND r.provider <> $3 AND {newest_of('r.payer_id', '$1', 'r.id')} LIMIT $4",
        *(account_id, before, wallet.name if wallet else "", limit),
    )
