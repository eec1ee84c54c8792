"""Balance, mini-statement and withdrawal."""

from zoneinfo import ZoneInfo

from menus.engine.screens import Act, Ask, Choice, Confirm, End, Listing, Pin, Screen, Step
from menus.flows import entries
from menus.flows.entries import asking_again, money_of
from menus.flows.payer.caller import (
    CANCEL,
    CONFIRM,
    ENTER_PIN,
    PayerTurn,
    account_of,
    begin_operation,
    check_pin,
)
from menus.language import N_, translate
from payments import ledger, requests
from payments.money import show_amount, to_major
from payments.settlement import payouts

_STATEMENT_LINES = 10
_KINDS = {
    **dict.fromkeys(["credit", "topup"], N_("Top-up")),
    "payout": N_("Withdrawal"),
    **dict.fromkeys(["refund", "payout_released"], N_("Refund")),
}
_OTHER_KIND = N_("Adjustment")


async def read_balance(turn: PayerTurn) -> str:
    await check_pin(turn)
    balance = await ledger.balance(turn.services, turn.data["payer"])
    turn.data["balance"] = show_amount(balance.amount, balance.currency)
    return "done"


async def open_statement(turn: PayerTurn) -> str:
    await check_pin(turn)
    return "done"


async def statement_lines(turn: PayerTurn) -> list[str]:
    """Each starts with a sign, so that none can be read as a choice."""
    core, account = turn.services, await account_of(turn)
    if core.settings.wallets:
        rows = [
            (e.amount, e.currency, e.at, e.other_party or _kind(e.kind, turn.language))
            for e in await ledger.entries(core, account.id, _STATEMENT_LINES)
        ]
    else:
        rows = [
            (-r.amount, r.currency, r.settled_at or r.created_at, r.payee_name)
            for r in await requests.paid_by(core, account.id, _STATEMENT_LINES)
        ]
    zone = ZoneInfo(account.time_zone)
    return [
        f"{to_major(amount, currency):+,f} {at.astimezone(zone):%d/%m} {what}"
        for amount, currency, at, what in rows
    ] or [translate(N_("Nothing yet."), turn.language)]


def _kind(kind: str, language: str) -> str:
    return translate(_KINDS.get(kind, _OTHER_KIND), language)


async def prepare_withdrawal(turn: PayerTurn) -> str:
    amount, _ = money_of(turn.data["amount"])
    with asking_again():
        await payouts.check_payable(turn.services, await account_of(turn), amount)
    begin_operation(turn)
    return "ready"


async def withdraw(turn: PayerTurn) -> str:
    person, (amount, _) = await account_of(turn), money_of(turn.data["amount"])
    with asking_again("wrong_pin"):
        await payouts.withdraw(turn.services, person, amount, turn.pin, turn.data["operation"])
    return "done"


SCREENS: dict[str, Screen] = {
    "balance_pin": Pin(ENTER_PIN, then="read_balance"),
    "read_balance": Act(read_balance, done="balance"),
    "balance": End(N_("Your balance is {balance}.")),
    "statement_pin": Pin(ENTER_PIN, then="open_statement"),
    "open_statement": Act(open_statement, done="statement"),
    "statement": Listing(N_("Mini-statement ({currency})"), lines=statement_lines),
    "withdrawal_amount": Ask(
        N_("Amount to withdraw:"), into="amount", read=entries.amount, then="prepare_withdrawal"
    ),
    "prepare_withdrawal": Step(prepare_withdrawal, ready="confirm_withdrawal"),
    "confirm_withdrawal": Confirm(
        N_("Withdraw {amount} from your wallet?"),
        Choice(CONFIRM, "withdrawal_pin"),
        Choice(CANCEL, "cancelled"),
        resumable=True,
    ),
    "withdrawal_pin": Pin(N_("Withdraw {amount}\nEnter your PIN:"), then="withdraw"),
    "withdraw": Act(withdraw, done="withdrawn"),
    "withdrawn": End(N_("Your withdrawal of {amount} is accepted. An SMS follows.")),
}
