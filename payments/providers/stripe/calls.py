"""One call through the SDK: its answer in a checked shape, or what its failure means."""

from collections.abc import Awaitable, Mapping

import aiohttp
import msgspec
import stripe

from payments.providers.base import Code, Order
from payments.providers.reports import CallFailed, CallRefused, UnlistedAnswer
from payments.providers.transport import Shape, network_failure

KEY_FIELD = "dialpay_key"
REFERENCE_FIELD = "dialpay_reference"
_REFUSALS: dict[str | None, Code] = {
    "amount_too_small": "amount_refused",
    "amount_too_large": "amount_refused",
    "balance_insufficient": "float_exhausted",
}


def metadata_of(order: Order) -> dict[str, str]:
    return {KEY_FIELD: order.key, REFERENCE_FIELD: order.reference, "msisdn": order.msisdn}


def once(order: Order, step: str) -> stripe.RequestOptions:
    return {"idempotency_key": f"{order.key}:{step}"}


async def answer(call: Awaitable[stripe.StripeObject], shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert((await call).to_dict(), shape)
    except stripe.APIConnectionError as error:
        raise network_failure(error.__cause__ or error) from None
    except stripe.StripeError as error:
        raise _failure_of(error) from error
    except (aiohttp.ClientError, OSError) as error:  # The SDK lets these out while reading a body.
        raise network_failure(error) from None
    except (msgspec.ValidationError, AttributeError, TypeError) as error:
        # The SDK takes any JSON for one of Stripe's objects, and trips over it.
        raise CallFailed(f"An unreadable answer ({type(error).__name__})") from None


def _failure_of(error: stripe.StripeError) -> CallFailed:
    status = error.http_status or 0
    headers: Mapping[str, str] = error.headers or {}
    should_retry = headers.get("Stripe-Should-Retry")
    # Stripe's message about a bad key quotes part of that key.
    message = "check secret_key and its permissions" if status in (401, 403) else error.user_message
    detail = f"HTTP {status} {error.code or ''} {message} ({error.request_id})"
    if isinstance(error, stripe.IdempotencyError):
        return UnlistedAnswer(detail)
    if isinstance(error, stripe.RateLimitError):
        return CallFailed(detail, sent=False)
    if should_retry == "true" or status == 409 or (status >= 500 and should_retry is None):
        return CallFailed(detail)
    if status in (400, 401, 403, 404):
        return CallRefused(detail, _REFUSALS.get(error.code, "provider_refused"))
    return UnlistedAnswer(detail)
