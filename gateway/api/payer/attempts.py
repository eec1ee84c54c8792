"""Why a payment through a provider did not settle a request."""

from datetime import datetime

from msgspec import Struct

from gateway.api.routing import Call, Page, Routes
from gateway.api.shapes import language_of
from menus.wording import notices
from payments import requests
from payments.credentials import PayerSession
from payments.views import AttemptOutcome, views_with_attempts

routes = Routes()


class OwnAttempt(Struct):
    """`message` is for the payer, in their language, once an attempt has ended unpaid."""

    id: str
    provider: str
    outcome: AttemptOutcome
    code: str | None
    message: str | None
    created_at: datetime


@routes.get("/v1/payer/requests/{id}/attempts")
async def list_own_attempts(call: Call[PayerSession], id: str) -> Page[OwnAttempt]:
    """List the attempts to pay a request through a provider, oldest first."""
    request = await requests.get_as_payer(call.core, call.caller.account_id, id)
    [shown] = await views_with_attempts(call.core, [request])
    language, listed = language_of(call), []
    for attempt in shown.attempts:
        message = None
        if attempt.outcome == "failed":
            message = notices.failed(request, attempt.code, language)
        elif attempt.outcome == "unknown" and attempt.finished_at:
            message = notices.unconfirmed(request, language)
        listed.append(
            OwnAttempt(
                attempt.id,
                attempt.provider,
                attempt.outcome,
                attempt.code,
                message,
                attempt.created_at,
            )
        )
    return Page(listed)
