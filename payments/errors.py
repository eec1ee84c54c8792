"""The four error categories, and the refusals that carry them to callers."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import ClassVar


class Category(StrEnum):
    RETRYABLE = "retryable"
    ACTION_REQUIRED = "action_required"
    INVALID = "invalid"
    UNKNOWN = "unknown"


class Refusal(Exception):
    """An expected "no". `code` is stable; `detail` is for programmers and operators.

    Payers read the wording that `menus` keeps for the code, filled in from `facts`.
    """

    category: ClassVar[Category] = Category.INVALID

    def __init__(self, code: str, detail: str, **facts: object) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.facts = facts


class Invalid(Refusal):
    """The input can never work as it stands."""


class NotFound(Refusal):
    """It does not exist, or belongs to someone else."""


class Conflict(Refusal):
    """Its present state does not allow this."""


class Unauthenticated(Refusal):
    """The credential is missing, wrong or revoked."""


class Forbidden(Refusal):
    """The caller is known, but may not do this."""


class ActionRequired(Refusal):
    """The payer must do something first: add funds, give the right PIN."""

    category = Category.ACTION_REQUIRED


class LimitReached(Refusal):
    """A rate or count is used up for now. `retry_after_s` may be among the facts."""

    category = Category.RETRYABLE


class Unavailable(Refusal):
    """Something we depend on is down, and nothing was changed."""

    category = Category.RETRYABLE


class Unconfirmed(Refusal):
    """The work may or may not have committed. It must never be reported as failed."""

    category = Category.UNKNOWN


@contextmanager
def after_commit() -> Iterator[None]:
    """For what follows a write in the same call, when "nothing changed" is no longer true."""
    try:
        yield
    except Unavailable as error:
        raise Unconfirmed(
            "not_confirmed", "The database stopped answering after the change; check its outcome."
        ) from error
