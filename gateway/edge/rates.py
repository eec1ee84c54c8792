"""Call rates and calls in flight, counted in each process so that a refusal costs no I/O."""

from time import monotonic
from types import TracebackType

from prometheus_client import Counter

from payments.errors import LimitReached, Unavailable

_SHED = Counter("dialpay_calls_shed", "Calls refused because too many were in flight")


class RateLimit:
    def __init__(self, per_second: int, per: str) -> None:
        self._per_second = per_second
        self._per = per
        self._second = 0
        self._calls: dict[str, int] = {}

    def count(self, caller: str) -> None:
        if (second := int(monotonic())) != self._second:
            self._second, self._calls = second, {}
        calls = self._calls[caller] = self._calls.get(caller, 0) + 1
        if calls > self._per_second:
            raise LimitReached(
                "rate_limited",
                f"The limit of {self._per_second} calls a second for one {self._per} is reached.",
                retry_after_s=1,
            )


class InFlight:
    """A context manager that refuses to be entered more than `most` times at once."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._now = 0

    def __enter__(self) -> None:
        if self._now >= self._most:
            _SHED.inc()
            raise Unavailable("overloaded", "The gateway is busy; nothing changed.")
        self._now += 1

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._now -= 1
