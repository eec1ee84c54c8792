"""What a channel gives the courier: a way to send one message, and how often to try."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from payments.deliveries import Delivery

MINUTE, HOUR = 60, 3_600


@dataclass(frozen=True, slots=True)
class Verdict:
    kind: Literal["sent", "retry", "refused"]
    # For logs and the merchant's delivery log. It quotes no body, URL or number.
    detail: str = ""
    # The least wait that the other side asks for.
    wait_s: float = 0


@dataclass(frozen=True)
class Lane:
    name: str
    send: Callable[[Delivery], Awaitable[Verdict]]
    concurrency: int
    # The most of it that one queue may take.
    per_queue: int
    # The wait after each failed try. When they run out, the message has failed.
    gaps_s: tuple[float, ...]


def retry_after_s(headers: Mapping[str, str]) -> float:
    """`Retry-After` is seconds or a date. Anything else asks for nothing."""
    value = headers.get("Retry-After", "").strip()
    with suppress(ValueError, TypeError, OverflowError):
        if value.isdecimal():
            return min(int(value), 24 * HOUR)
        wait = parsedate_to_datetime(value) - datetime.now(UTC)
        return min(max(wait.total_seconds(), 0), 24 * HOUR)
    return 0


def by_status(status: int, headers: Mapping[str, str], reason: str = "") -> Verdict:
    """Our own credentials being refused is retried too: the operator can mend that in time."""
    detail = f"HTTP {status} {reason}".strip()
    if 200 <= status < 300:
        return Verdict("sent", detail)
    if status in (401, 408, 429) or status >= 500:
        return Verdict("retry", detail, retry_after_s(headers))
    return Verdict("refused", detail)
