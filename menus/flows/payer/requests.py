"""Answering a merchant's request: pay, decline or block."""

from menus.engine.screens import (
    MOST_CHOICES,
    Act,
    Choice,
    Confirm,
    End,
    Item,
    Menu,
    Pick,
    Screen,
    Step,
)
from menus.flows.payer.caller import (
    CANCEL,
    DECLINE,
    MAIN_MENU,
    PayerTurn,
    account_of,
    begin_operation,
    recognise,
)
from menus.flows.payer.payment import ANOTHER_WAY, PAY, QUESTION, offer_sources
from menus.language import N_
from menus.text import one_line, shorten
from menus.wording.outcomes import describe, describe_request
from payments import paying, requests
from payments.accounts import Account
from payments.money import show_amount
from payments.requests import Request

_LONGEST_NOTE = 80


def present(turn: PayerTurn, payer: Account, request: Request) -> str:
    if request.status != "pending":
        turn.data["outcome"] = describe_request(request, turn.language)
        return "closed"
    turn.data.update(
        kind="request",
        payer=payer.id,
        request=request.id,
        payee_id=request.payee_id,
        payee=request.payee_name,
        amount=show_amount(request.amount, request.currency),
        note=shorten(one_line(request.description or ""), _LONGEST_NOTE),
    )
    offer_sources(turn, payer)
    begin_operation(turn)
    return "open"


async def load_pushed(turn: PayerTurn) -> str:
    payer = await recognise(turn)
    request = await requests.get(turn.services, turn.data.pop("subject"))
    if payer is None or request.payer_id != payer.id:
        return "closed"
    return present(turn, payer, request)


async def load_picked(turn: PayerTurn) -> str:
    payer = await account_of(turn)
    request = await requests.get_as_payer(turn.services, payer.id, turn.data["request"])
    return present(turn, payer, request)


async def count_waiting(turn: PayerTurn) -> str:
    return "some" if await requests.waiting_for(turn.services, turn.data["payer"], 1) else "none"


async def list_waiting(turn: PayerTurn) -> list[Item]:
    waiting = await requests.waiting_for(turn.services, turn.data["payer"], MOST_CHOICES)
    return [Item(r.id, f"{show_amount(r.amount, r.currency)} {r.payee_name}") for r in waiting]


async def decline(turn: PayerTurn) -> str:
    outcome = await paying.decline(turn.services, turn.data["payer"], turn.data["request"], "ussd")
    turn.data["outcome"] = describe(outcome, turn.language)
    return "done"


async def block(turn: PayerTurn) -> str:
    await paying.block(turn.services, turn.data["payer"], turn.data["payee_id"], "ussd")
    return "done"


_BLOCK = N_("Block")

SCREENS: dict[str, Screen] = {
    "pushed": Step(load_pushed, open="request", closed="no_requests"),
    "count_requests": Step(count_waiting, some="requests", none="no_requests"),
    "no_requests": End(N_("No request is waiting for you.")),
    "requests": Pick(N_("Requests to pay"), items=list_waiting, into="request", then="picked"),
    "picked": Step(load_picked, open="request", closed="outcome"),
    "request": Confirm(
        QUESTION,
        Choice(PAY, "authorise"),
        Choice(DECLINE, "decline"),
        Choice(N_("Options"), "request_options"),
        note="note",
    ),
    "request_options": Menu(
        "{payee}",
        Choice(ANOTHER_WAY, "sources", when="has_choice"),
        Choice(_BLOCK, "confirm_block"),
        Choice(MAIN_MENU, "home"),
    ),
    "decline": Act(decline, done="outcome"),
    "confirm_block": Confirm(
        N_("Decline all requests from {payee}, now and later?"),
        Choice(_BLOCK, "block"),
        Choice(CANCEL, "cancelled"),
    ),
    "block": Act(block, done="blocked"),
    "blocked": End(N_("{payee} is blocked. You can undo this in My account.")),
}
