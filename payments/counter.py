"""Requests typed by a person, who may not know that the same one is already waiting."""

from payments import requests
from payments.core import Core
from payments.database import Key
from payments.requests import Draft, Request


async def already_waiting(core: Core, draft: Draft) -> list[Request]:
    """Open requests from this payee to this payer for this amount, newest first."""
    return await core.db.all(
        Request,
        f"{requests.SELECT} WHERE r.id = ANY (ARRAY(SELECT open_requests_like($1, $2, $3)))"
        " ORDER BY r.id DESC",
        *(draft.payee_id, draft.msisdn, draft.amount),
    )


async def ask(core: Core, draft: Draft, key: Key, seen: str) -> Request:
    """`seen` is the newest of `already_waiting` that they were shown, or empty."""
    return await core.db.once(
        Request,
        key,
        "create_unless_repeated($1, $2, $3)",
        *(requests.checked(core, draft), core.transition.rules, seen),
    )
