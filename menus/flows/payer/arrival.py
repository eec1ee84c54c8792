"""What a caller sees first, and the main menu."""

import asyncio
from collections.abc import Mapping
from typing import Any

from menus.engine.screens import Choice, End, Menu, Resume, Screen, Step
from menus.flows.payer.caller import MAIN_MENU, PayerTurn, recognise
from menus.flows.payer.requests import present
from menus.flows.payer.schedules import awaiting_answer
from menus.language import N_
from menus.wording.outcomes import describe_request
from payments import merchants, requests

_LATELY_S = 30 * 60


async def arrive(turn: PayerTurn) -> str:
    core = turn.services
    if (account := await recognise(turn)) is None:
        return "nothing"
    turn.data["payer"] = account.id
    waiting = await requests.waiting_for(core, account.id, 2)
    if len(waiting) > 1:
        return "several"
    if waiting:
        return present(turn, account, waiting[0])
    # They may be following an SMS about a request that has since been settled.
    if settled := await requests.lately_settled(core, account.id, _LATELY_S):
        turn.data["outcome"] = describe_request(settled, turn.language)
        return "closed"
    return "nothing"


async def find_proposal(turn: PayerTurn) -> str:
    if "payer" in turn.data and (schedule := await awaiting_answer(turn)):
        turn.data["schedule"] = schedule.id
        return "found"
    return "none"


async def find_finished(turn: PayerTurn, dropped: Mapping[str, Any]) -> str | None:
    """Someone who never saw their last screen must not be led to do the same again."""
    core, operation = turn.services, dropped.get("operation")
    if operation is None:
        return None
    if "business" in dropped and await requests.made_under(core, dropped["business"], operation):
        turn.data.update(dropped)
        return "requested"
    made = await requests.made_under(core, turn.data.get("payer", ""), operation)
    if made is None:
        return None
    if isinstance(made, str) or made["kind"] == "payout":
        turn.data.update(dropped)
        return "scheduled" if isinstance(made, str) else "withdrawn"
    request = await requests.get(core, made["id"])
    if request.status not in ("paid", "processing"):
        return None
    turn.data["outcome"] = describe_request(request, turn.language)
    return "paid"


async def load_menu(turn: PayerTurn) -> str:
    core = turn.services
    account, businesses = await asyncio.gather(
        recognise(turn), merchants.owned_by(core, turn.msisdn)
    )
    own_wallets = core.settings.wallets
    pin_state = account.pin_state if account else "none"
    has_wallet = own_wallets and pin_state == "set"
    offered = {
        "can_register": own_wallets and not (account and account.registered),
        "needs_pin": own_wallets and pin_state in ("member_number", "reset_code"),
        "has_wallet": has_wallet,
        "has_history": has_wallet
        or (account and not own_wallets and core.providers.operator_wallet),
        "known": account,
        "has_business": businesses,
    }
    turn.data.clear()
    turn.data.update({flag: True for flag, holds in offered.items() if holds})
    turn.data["operator"] = core.settings.operator_name
    if account:
        turn.data.update(payer=account.id, currency=account.currency)
    return "ready"


SCREENS: dict[str, Screen] = {
    "arrive": Step(arrive, several="requests", open="request", closed="closed", nothing="proposal"),
    "closed": Menu("{outcome}", Choice(MAIN_MENU, "proposal")),
    "proposal": Step(find_proposal, found="load_schedule", none="resume"),
    "resume": Resume(
        otherwise="home",
        finished=find_finished,
        paid="closed",
        withdrawn="withdrawn",
        scheduled="agreed",
        requested="request_sent",
    ),
    "home": Step(load_menu, ready="menu"),
    "menu": Menu(
        "{operator}",
        Choice(N_("Register"), "name", when="can_register"),
        Choice(N_("Set your PIN"), "which_secret", when="needs_pin"),
        Choice(N_("Send money"), "recipient", when="has_wallet"),
        Choice(N_("Pay a till"), "till"),
        Choice(N_("Top up"), "top_up_amount", when="has_wallet"),
        Choice(N_("Withdraw"), "withdrawal_amount", when="has_wallet"),
        Choice(N_("Balance"), "balance_pin", when="has_wallet"),
        Choice(N_("Mini-statement"), "statement_pin", when="has_history"),
        Choice(N_("My account"), "account", when="known"),
        Choice(N_("Language"), "language"),
        Choice(N_("My business"), "find_business", when="has_business"),
    ),
    "outcome": End("{outcome}", may_page=True),
    "cancelled": End(N_("Cancelled. Nothing was done.")),
}
