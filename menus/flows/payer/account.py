"""Registering, PINs, language and blocked merchants."""

from hmac import compare_digest

from menus.engine.screens import (
    Act,
    Ask,
    Choice,
    Confirm,
    End,
    Item,
    Menu,
    Pick,
    Pin,
    Screen,
    Step,
)
from menus.engine.turn import Again
from menus.flows.entries import asking_again
from menus.flows.payer.caller import (
    CANCEL,
    CONFIRM,
    PayerTurn,
    account_of,
    begin_operation,
    check_pin,
)
from menus.language import LANGUAGES, N_
from payments import accounts, paying, pins
from payments.errors import ActionRequired


def read_name(entry: str, turn: PayerTurn) -> str:
    with asking_again():
        return accounts.clean_name(entry)


def read_secret(entry: str, turn: PayerTurn) -> bytes:
    # One digit may be the menu key sent again, and would later cost a try. Zeros are ignored.
    if len(entry) < 2:
        raise Again(N_("Type 2 or more digits, as in 07."))
    return pins.setup_proof(turn.services, turn.data["payer"], entry)


async def which_secret(turn: PayerTurn) -> str:
    return "code" if (await account_of(turn)).pin_state == "reset_code" else "member"


async def accept_old_pin(turn: PayerTurn) -> str:
    await check_pin(turn)
    turn.data["proof"] = pins.proof(turn.services, turn.data["payer"], turn.pin)
    return "right"


async def note_new_pin(turn: PayerTurn) -> str:
    with asking_again():
        pins.check_strength(turn.pin, turn.msisdn)
    turn.data["new_pin_mac"] = turn.mac(turn.pin)
    begin_operation(turn)
    return "strong"


async def compare_pins(turn: PayerTurn) -> str:
    if not compare_digest(turn.data["new_pin_mac"], turn.mac(turn.pin)):
        return "different"
    return "register" if turn.data.get("can_register") else "replace"


async def register(turn: PayerTurn) -> str:
    account = await accounts.register(
        turn.services,
        turn.msisdn,
        turn.data["name"],
        turn.pin,
        language=turn.language,
        operation_id=turn.data["operation"],
    )
    turn.data["person"] = account.display_name
    return "done"


async def replace_pin(turn: PayerTurn) -> str:
    data = turn.data
    first = bool(data.get("needs_pin"))
    try:
        await pins.replace(
            turn.services,
            data["payer"],
            turn.msisdn,
            data["proof"],
            turn.pin,
            data["operation"],
            first=first,
        )
    except ActionRequired as refusal:
        if not first or refusal.code != "wrong_pin":
            raise
        data["count"] = refusal.facts["tries_left"]
        return "wrong_secret"
    return "done"


async def set_language(turn: PayerTurn) -> str:
    turn.language = turn.data["language"]
    await accounts.set_language(turn.services, (await account_of(turn)).id, turn.language)
    return "done"


async def list_blocked(turn: PayerTurn) -> list[Item]:
    blocked = await paying.blocked_by(turn.services, turn.data["payer"])
    return [Item(merchant.id, merchant.display_name or "") for merchant in blocked]


async def count_blocked(turn: PayerTurn) -> str:
    return "some" if await list_blocked(turn) else "none"


async def load_blocked(turn: PayerTurn) -> str:
    turn.data["payee"] = (await accounts.get(turn.services, turn.data["payee_id"])).display_name
    return "ready"


async def unblock(turn: PayerTurn) -> str:
    await paying.unblock(turn.services, turn.data["payer"], turn.data["payee_id"])
    return "done"


SCREENS: dict[str, Screen] = {
    "account": Menu(
        N_("My account"),
        Choice(N_("Requests to pay"), "count_requests"),
        Choice(N_("Schedules"), "count_schedules"),
        Choice(N_("Blocked businesses"), "count_blocked"),
        Choice(N_("Change PIN"), "old_pin", when="has_wallet"),
        Choice(N_("Forgot PIN"), "forgot_pin", when="has_wallet"),
    ),
    "name": Ask(N_("Your full name:"), into="name", read=read_name, then="new_pin"),
    "which_secret": Step(which_secret, member="member_number", code="reset_code"),
    "member_number": Ask(N_("Your member number:"), into="proof", read=read_secret, then="new_pin"),
    "reset_code": Ask(
        N_("The reset code from customer care:"), into="proof", read=read_secret, then="new_pin"
    ),
    "old_pin": Pin(N_("Your current PIN:"), then="accept_old_pin"),
    "accept_old_pin": Act(accept_old_pin, right="new_pin"),
    "new_pin": Pin(N_("Choose a PIN of 4 to 6 digits:"), then="note_new_pin"),
    "other_pin": Pin(N_("The two did not match. Choose a PIN:"), then="note_new_pin"),
    "note_new_pin": Step(note_new_pin, strong="new_pin_again"),
    "new_pin_again": Pin(N_("Type the new PIN again:"), then="compare_pins", retyped=True),
    "compare_pins": Step(
        compare_pins, different="other_pin", register="register", replace="replace_pin"
    ),
    "register": Act(register, done="registered"),
    "registered": End(N_("Your wallet is ready. Welcome, {person}")),
    "replace_pin": Act(replace_pin, done="pin_set", wrong_secret="wrong_secret"),
    "pin_set": End(N_("Your new PIN is set.")),
    "wrong_secret": End(N_("That number is not right, so no PIN was set. Tries left: {count}.")),
    "forgot_pin": End(N_("Ask customer care for a reset code, then dial again.")),
    "language": Confirm(
        N_("Language"),
        *(
            Choice(name, "set_language", sets={"language": code})
            for code, name in LANGUAGES.items()
        ),
    ),
    "set_language": Act(set_language, done="home"),
    "count_blocked": Step(count_blocked, some="blocked_list", none="none_blocked"),
    "none_blocked": End(N_("You have blocked nobody.")),
    "blocked_list": Pick(
        N_("Blocked businesses"), items=list_blocked, into="payee_id", then="load_blocked"
    ),
    "load_blocked": Step(load_blocked, ready="confirm_unblock"),
    "confirm_unblock": Confirm(
        N_("Allow requests from {payee} again?"),
        Choice(CONFIRM, "unblock"),
        Choice(CANCEL, "cancelled"),
    ),
    "unblock": Act(unblock, done="unblocked"),
    "unblocked": End(N_("{payee} can send you requests again.")),
}
