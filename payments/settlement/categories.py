"""The one table that decides, from a failure's category, every retry and every release."""

import random
from enum import Enum, auto

from msgspec import Struct

from payments.errors import Category


class Step(Enum):
    RESEND = auto()  # Under the same key, after a pause.
    RELEASE = auto()  # The claim or the reserve: no money moved, and none can.
    ASK = auto()  # Keep both, until the provider's final status or an operator says more.


class Rule(Struct, frozen=True):
    # These two apply only while no send can have executed. After one that may have, it is ASK.
    with_sends_left: Step
    with_none_left: Step
    # While asking: whether a provider that deduplicates, and has no trace of it, gets it again.
    resent_if_not_found: bool


RULES = {
    Category.RETRYABLE: Rule(Step.RESEND, Step.RELEASE, resent_if_not_found=True),
    Category.ACTION_REQUIRED: Rule(Step.RELEASE, Step.RELEASE, resent_if_not_found=False),
    Category.INVALID: Rule(Step.RELEASE, Step.RELEASE, resent_if_not_found=False),
    Category.UNKNOWN: Rule(Step.ASK, Step.ASK, resent_if_not_found=True),
}


def after_error(category: Category, *, may_have_executed: bool, sends_left: bool) -> Step:
    if may_have_executed:
        return Step.ASK
    rule = RULES[category]
    return rule.with_sends_left if sends_left else rule.with_none_left


def backoff_s(first_s: float, times: int, longest_s: float) -> float:
    """Doubles each time. The jitter spreads out attempts that failed together."""
    return min(first_s * 2.0 ** min(times, 30), longest_s) * random.uniform(0.5, 1)
