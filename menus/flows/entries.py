"""Readers for what callers type, for any flow's Ask screens."""

from typing import Any

from menus.engine.turn import Again, Turn
from menus.wording.refusals import is_definite, message_for
from payments.errors import Refusal
from payments.money import currency_of, parse_amount, show_amount
from payments.phones import parse_msisdn


class asking_again:
    """Inside this, a refusal becomes the error line of the screen that the caller answered.

    Given codes, it lets every other refusal end the dialogue.
    """

    def __init__(self, *codes: str) -> None:
        self._codes = codes

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, Refusal) or not is_definite(error):
            return
        if not self._codes or error.code in self._codes:
            raise Again(message_for(error), **error.facts) from None


def phone_number(entry: str, turn: Turn[Any]) -> str:
    with asking_again():
        return parse_msisdn(entry, turn.channel.country)


def amount(entry: str, turn: Turn[Any]) -> str:
    """As it is shown, `KES 1,000.00`, in the data's `currency` or else the channel's."""
    return amount_in(turn.data.get("currency") or currency_of(turn.channel.country), entry)


def amount_in(currency: str, entry: str) -> str:
    with asking_again():
        return show_amount(parse_amount(entry, currency), currency)


def money_of(shown: str) -> tuple[int, str]:
    """Minor units and currency. What is paid is read from the very text that was confirmed."""
    currency, figure = shown.split()
    return parse_amount(figure, currency), currency
