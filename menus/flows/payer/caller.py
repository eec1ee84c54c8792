"""What the payer flow's parts share."""

from secrets import token_urlsafe

from menus.engine.turn import Turn
from menus.flows.entries import asking_again
from menus.language import LANGUAGES, N_
from payments import accounts, pins
from payments.accounts import Account
from payments.core import Core

PayerTurn = Turn[Core]

CANCEL = N_("Cancel")
CONFIRM = N_("Confirm")
DECLINE = N_("Decline")
ENTER_PIN = N_("Enter your PIN:")
MAIN_MENU = N_("Main menu")
PHONE_NUMBER = N_("Phone number:")


async def recognise(turn: PayerTurn) -> Account | None:
    """Dialling opens no account. The caller's language applies from here on."""
    account = await accounts.find(turn.services, turn.msisdn)
    if account and account.language and account.language in LANGUAGES:
        turn.language = account.language
    return account


async def account_of(turn: PayerTurn) -> Account:
    return await accounts.find_or_open(turn.services, turn.msisdn)


def begin_operation(turn: PayerTurn) -> None:
    """Named before its confirmation is shown, so every answer to that is the same operation."""
    turn.data["operation"] = token_urlsafe(16)


async def check_pin(turn: PayerTurn) -> None:
    """A wrong PIN is asked for again. Any other refusal ends the dialogue."""
    if "operation" not in turn.data:
        begin_operation(turn)
    with asking_again("wrong_pin"):
        await pins.check(
            turn.services, turn.data["payer"], turn.msisdn, turn.pin, turn.data["operation"]
        )
