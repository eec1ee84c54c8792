"""Where one try at paying stands, as the person who made it may see it."""

import hmac
from typing import Literal

from msgspec import Struct

from payments import requests
from payments.core import Core
from payments.requests import Request

State = Literal["processing", "authenticating", "paid", "failed", "unknown"]

_STATES: dict[str, State] = {
    "succeeded": "paid",
    "failed": "failed",
    "unknown": "unknown",
    "abandoned": "unknown",
}


class _Attempt(Struct, frozen=True):
    id: str
    request_id: str
    provider: str
    status: str
    code: str | None
    next_action: dict[str, str] | None
    ended_s_ago: float


class Progress(Struct, frozen=True):
    state: State
    request: Request
    # The rest is empty for a payment from our own wallet.
    attempt_id: str | None = None
    provider: str | None = None
    # Why it failed.
    code: str | None = None
    # What the provider's script needs for 3-D Secure.
    next_action: dict[str, str] | None = None
    ended_s_ago: float = 0


async def _load(core: Core, condition: str, value: str) -> Progress | None:
    attempt = await core.db.first(
        _Attempt,
        "SELECT id, request_id, provider, status, code, next_action,"
        " coalesce(date_part('epoch', now() - finished_at), 0) AS ended_s_ago FROM attempts"
        f" WHERE {condition} AND operation = 'collect' ORDER BY id DESC LIMIT 1",
        value,
    )
    if attempt is None:
        return None
    # Read second, so that an attempt seen to have succeeded finds its receipt.
    request = await requests.get(core, attempt.request_id)
    waiting = attempt.next_action if attempt.status == "pending" else None
    state = _STATES.get(attempt.status, "authenticating" if waiting else "processing")
    if state == "paid" and request.attempt_id != attempt.id:
        state = "unknown"  # The money came too late or short, and has not reached the payee.
    code = attempt.code if state == "failed" else None
    return Progress(
        state, request, attempt.id, attempt.provider, code, waiting, attempt.ended_s_ago
    )


async def of_link_payment(core: Core, request_id: str) -> Progress:
    """Such a request is born with its one attempt, or else paid from a wallet."""
    return await _load(core, "request_id = $1", request_id) or Progress(
        "paid", await requests.get(core, request_id)
    )


def _seal(core: Core, attempt_id: str) -> str:
    return core.keys.mac("payment status", attempt_id)[:16].hex()


def path_of(core: Core, attempt_id: str) -> str:
    """A page for the payer alone. The payee knows the attempt's id, so that cannot be the key."""
    return f"/payments/{attempt_id}.{_seal(core, attempt_id)}"


async def by_token(core: Core, token: str) -> Progress:
    attempt_id, _, seal = token.partition(".")
    genuine = token.isascii() and hmac.compare_digest(seal, _seal(core, attempt_id))
    found = await _load(core, "id = $1", attempt_id) if genuine else None
    if found is None:
        raise requests.not_found()
    return found
