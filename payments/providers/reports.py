"""How a call that went wrong becomes a report, the same way for every adapter."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast, get_args

from payments.errors import Category, Invalid, Unavailable
from payments.providers.base import Code, Order, PayerCode, Provider, Report, State

_Method = TypeVar("_Method", bound=Callable[..., Awaitable[Report | None]])
_PAYER_CODES = frozenset(get_args(PayerCode))
_LONGEST_DETAIL = 300


class CallFailed(Exception):
    """No answer that says what happened. `sent` is false only if nothing can have executed."""

    def __init__(self, detail: str, *, sent: bool = True) -> None:
        super().__init__(detail)
        self.sent = sent


class CallRefused(CallFailed):
    """The provider did nothing, and would refuse the same call again."""

    def __init__(self, detail: str, code: Code = "provider_refused") -> None:
        super().__init__(detail, sent=False)
        self.code = code


class UnlistedAnswer(CallFailed):
    """An answer whose meaning the provider does not document."""


def failed(code: Code, detail: str, provider_ref: str | None = None) -> Report:
    """The provider's final word that no money moved."""
    return Report(
        state=State.FAILED,
        category=_category(code),
        code=code,
        detail=_printable(detail),
        provider_ref=provider_ref,
    )


def sending(method: _Method) -> _Method:
    """For the call that moves money: a lost answer is safe to repeat only if deduplicated."""

    @wraps(method)
    async def send(provider: Provider, order: Order) -> Report | None:
        try:
            provider.check_amount(order.operation, order.amount, order.currency)
        except Invalid as refusal:  # A backstop: no adapter is left to round a sum.
            refused = CallRefused(refusal.detail, "amount_refused")
            return _error(refused, ambiguous=False, repeatable=False)
        try:
            return await method(provider, order)
        except CallFailed as failure:
            repeatable = order.operation in provider.capabilities.deduplicates_s
            return _error(failure, ambiguous=failure.sent, repeatable=repeatable)

    return cast(_Method, send)


def asking(method: _Method) -> _Method:
    """For calls that move no money."""

    @wraps(method)
    async def ask(*arguments: Any) -> Report | None:
        try:
            return await method(*arguments)
        except CallFailed as failure:
            return _error(failure, ambiguous=False, repeatable=True)

    return cast(_Method, ask)


@contextmanager
def or_unavailable(provider: Provider) -> Iterator[None]:
    try:
        yield
    except CallFailed as failure:
        detail = _printable(f"{provider.name}: {failure}")
        raise Unavailable("provider_unavailable", detail) from None


def bad_callback(reason: str) -> Invalid:
    return Invalid("bad_callback", f"The callback is refused: {reason}.")


def _error(failure: CallFailed, *, ambiguous: bool, repeatable: bool) -> Report:
    code: Code
    if isinstance(failure, CallRefused):
        code, category = failure.code, _category(failure.code)
    elif isinstance(failure, UnlistedAnswer) or (ambiguous and not repeatable):
        code, category = "unconfirmed", Category.UNKNOWN
    else:
        code, category = "provider_unavailable", Category.RETRYABLE
    detail = _printable(str(failure))
    return Report(
        state=State.ERROR, category=category, code=code, detail=detail, ambiguous=ambiguous
    )


def _category(code: Code) -> Category:
    return Category.ACTION_REQUIRED if code in _PAYER_CODES else Category.INVALID


def _printable(detail: str) -> str:
    # Providers' words end up in the database and on operators' terminals.
    return "".join(c if c.isprintable() else " " for c in detail[:_LONGEST_DETAIL])
