"""Call rates, counted in each process so that a refusal costs no I/O."""

from time import monotonic

from payments.errors import LimitReached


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
