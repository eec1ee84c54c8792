"""Paying: a till, a person or a top-up, and the source and PIN that requests use too."""

from menus.engine.screens import Act, Ask, Choice, Confirm, Item, Pick, Pin, Screen, Step
from menus.engine.turn import Again
from menus.flows import entries
from menus.flows.entries import asking_again, money_of
from menus.flows.payer.caller import (
    CANCEL,
    CONFIRM,
    PHONE_NUMBER,
    PayerTurn,
    account_of,
    begin_operation,
)
from menus.language import N_, translate
from menus.text import one_line, shorten
from menus.wording.outcomes import VERDICTS, describe
from payments import accounts, merchants, names, paying, sources
from payments.accounts import Account
from payments.errors import Invalid, NotFound
from payments.limits import check_amount
from payments.sources import Source
from payments.transition import Outcome

LONGEST_SOURCE_LABEL = 14
PAY = N_("Pay")
QUESTION = N_("Pay {amount} to {payee}?")
ANOTHER_WAY = N_("Change source")
_BRANDS = {"mpesa": "M-Pesa", "momo": "MTN MoMo"}


def _sources(turn: PayerTurn, payer: Account) -> list[Source]:
    able = sources.for_payer(turn.services, payer, *money_of(turn.data["amount"]))
    if turn.data["kind"] == "topup":
        return [source for source in able if source.method == "mobile_money"]
    return able


def _label(turn: PayerTurn, source: Source) -> str:
    if source.method == "wallet":
        return translate(N_("Wallet"), turn.language)
    own = source.method == "operator_wallet"
    name = turn.services.settings.operator_name if own else _BRANDS.get(source.name, source.name)
    return shorten(one_line(name), LONGEST_SOURCE_LABEL)


def offer_sources(turn: PayerTurn, payer: Account, wanted: str | None = None) -> None:
    """Settle on the wanted source, or else the remembered one. There may be none."""
    able = _sources(turn, payer)
    source = next((s for s in able if wanted in (None, s.name)), None)
    turn.data.update(
        source=source and source.name,
        source_label=source and _label(turn, source),
        asks_pin=source and source.needs_pin,
        has_choice=len(able) > 1,
        chose=wanted is not None,
    )


def _require_source(turn: PayerTurn) -> None:
    if turn.data["source"] is None:
        raise Invalid("source_unavailable", "No source can pay this.")


async def list_sources(turn: PayerTurn) -> list[Item]:
    return [Item(s.name, _label(turn, s)) for s in _sources(turn, await account_of(turn))]


async def use_source(turn: PayerTurn) -> str:
    offer_sources(turn, await account_of(turn), turn.data["source"])
    _require_source(turn)
    return str(turn.data["kind"])


async def find_till(turn: PayerTurn) -> str:
    with asking_again():
        till = turn.data.pop("till").replace(" ", "")
        merchant = await merchants.get(turn.services, till)
        if merchant.status != "approved":
            raise NotFound("merchant_not_found", "The merchant is not approved.")
        payer = await account_of(turn)
        if merchant.currency != payer.currency:
            raise Invalid("currency_mismatch", "The till takes another currency.")
    turn.data.update(
        kind="till", payee_id=merchant.id, payee=merchant.name, currency=payer.currency
    )
    return "found"


async def find_person(turn: PayerTurn) -> str:
    core, number = turn.services, turn.data["number"]
    with asking_again():
        if number == turn.msisdn:
            raise Invalid("own_account", "Payer and payee are the same account.")
        await names.spend_checks(core, turn.data["payer"])
        person = await accounts.find(core, number)
        if person is None or not (person.registered and person.active):
            raise Again(N_("That number has no wallet here."))
        if person.currency != turn.data["currency"]:
            raise Invalid("currency_mismatch", "The wallet is in another currency.")
    turn.data.update(kind="transfer", payee_id=person.id, payee=person.display_name)
    return "found"


async def prepare(turn: PayerTurn) -> str:
    with asking_again():
        check_amount(turn.services.settings.limits, *money_of(turn.data["amount"]))
        offer_sources(turn, await account_of(turn))
        _require_source(turn)
    begin_operation(turn)
    return "ready"


async def prepare_top_up(turn: PayerTurn) -> str:
    turn.data.update(kind="topup", payee_id=turn.data["payer"])
    return await prepare(turn)


async def authorise(turn: PayerTurn) -> str:
    _require_source(turn)
    return "pin" if turn.data["asks_pin"] else "provider"


async def pay(turn: PayerTurn) -> str:
    core, data = turn.services, turn.data
    if data["chose"] and data["kind"] != "topup":
        await sources.choose(core, (await account_of(turn)).id, data["source"])
    with asking_again("wrong_pin"):
        outcome = await _move(turn)
    if outcome.verdict == "wrong_pin":
        raise Again(VERDICTS["wrong_pin"], tries_left=outcome.tries_left)
    data["outcome"] = describe(outcome, turn.language)
    return "done"


async def _move(turn: PayerTurn) -> Outcome:
    core, data, pin = turn.services, turn.data, turn.pin or None
    source, operation = data["source"], data["operation"]
    if data["kind"] == "request":
        return await paying.pay(
            core,
            data["payer"],
            data["request"],
            "ussd",
            pin=pin,
            source=source,
            operation_id=operation,
        )
    payer, (amount, _) = await account_of(turn), money_of(data["amount"])
    return await paying.pay_directly(
        core,
        payer,
        data["kind"],
        data["payee_id"],
        amount,
        "ussd",
        operation,
        pin=pin,
        source=source,
    )


SCREENS: dict[str, Screen] = {
    "till": Ask(N_("Till number:"), into="till", then="find_till"),
    "find_till": Step(find_till, found="amount"),
    "recipient": Ask(PHONE_NUMBER, into="number", read=entries.phone_number, then="find_person"),
    "find_person": Step(find_person, found="amount"),
    "amount": Ask(
        N_("Amount for {payee}:"),
        into="amount",
        read=entries.amount,
        then="prepare",
        resumable=True,
    ),
    "prepare": Step(prepare, ready="confirm"),
    "confirm": Confirm(
        QUESTION,
        Choice(PAY, "authorise"),
        Choice(CANCEL, "cancelled"),
        Choice(N_("Repeat"), "how_often"),
        Choice(ANOTHER_WAY, "sources", when="has_choice"),
        resumable=True,
    ),
    "top_up_amount": Ask(
        N_("Amount to add:"), into="amount", read=entries.amount, then="prepare_top_up"
    ),
    "prepare_top_up": Step(prepare_top_up, ready="confirm_top_up"),
    "confirm_top_up": Confirm(
        N_("Add {amount} to your wallet from {source_label}?"),
        Choice(CONFIRM, "authorise"),
        Choice(CANCEL, "cancelled"),
        Choice(ANOTHER_WAY, "sources", when="has_choice"),
        resumable=True,
    ),
    "sources": Pick(N_("Pay from"), items=list_sources, into="source", then="use_source"),
    "use_source": Step(
        use_source, request="request", till="confirm", transfer="confirm", topup="confirm_top_up"
    ),
    "authorise": Step(authorise, pin="pin", provider="pay"),
    "pin": Pin(N_("{amount} to {payee}\nEnter your PIN:"), then="pay"),
    "pay": Act(pay, done="outcome"),
}
