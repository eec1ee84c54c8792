"""A merchant with only a feature phone: request a payment, see today's takings."""

from menus.engine.screens import Act, Ask, Choice, Confirm, End, Item, Menu, Pick, Screen, Step
from menus.engine.turn import Again
from menus.flows import entries
from menus.flows.entries import asking_again, money_of
from menus.flows.payer.caller import CANCEL, CONFIRM, PHONE_NUMBER, PayerTurn, begin_operation
from menus.language import N_, translate
from payments import merchants, names, requests, takings
from payments.errors import Forbidden
from payments.limits import check_amount
from payments.merchants import Merchant
from payments.money import show_amount
from payments.requests import Draft


async def _business(turn: PayerTurn) -> Merchant:
    """The operator may have given the business another number since the menu was shown."""
    merchant = await merchants.get(turn.services, turn.data["business"])
    if merchant.msisdn != turn.msisdn:
        raise Forbidden("not_approved", "The business has another number.")
    return merchant


async def list_businesses(turn: PayerTurn) -> list[Item]:
    return [Item(m.id, m.name) for m in await merchants.owned_by(turn.services, turn.msisdn)]


async def find_business(turn: PayerTurn) -> str:
    owned = await list_businesses(turn)
    if len(owned) != 1:
        return "several"
    turn.data["business"] = owned[0].value
    return "one"


async def load_business(turn: PayerTurn) -> str:
    merchant = await _business(turn)
    turn.data.update(payee=merchant.name, till=merchant.till, business_currency=merchant.currency)
    return "ready"


async def check_name(turn: PayerTurn) -> str:
    data = turn.data
    with asking_again():
        found = await names.check(
            turn.services, data["business"], data["number"], data["business_currency"]
        )
    if not found.reachable:
        raise Again(N_("That number has no way to pay."))
    data["person"] = found.name or translate(N_("name unknown"), turn.language)
    return "found"


def read_amount(entry: str, turn: PayerTurn) -> str:
    shown = entries.amount_in(turn.data["business_currency"], entry)
    with asking_again():
        check_amount(turn.services.settings.limits, *money_of(shown))
    begin_operation(turn)
    return shown


async def send_request(turn: PayerTurn) -> str:
    merchant, (amount, currency) = await _business(turn), money_of(turn.data["amount"])
    draft = Draft(
        payee_id=merchant.id, msisdn=turn.data["number"], amount=amount, currency=currency
    )
    key = requests.operation_key(merchant.id, turn.data["operation"], draft)
    await requests.create(turn.services, draft, key)
    return "done"


async def read_takings(turn: PayerTurn) -> str:
    today = await takings.today(turn.services, await _business(turn))
    turn.data.update(
        count=today.count,
        amount=show_amount(today.amount, today.currency),
        fees=show_amount(today.fees + today.refunded, today.currency),
    )
    return "ready"


SCREENS: dict[str, Screen] = {
    "find_business": Step(find_business, one="load_business", several="businesses"),
    "businesses": Pick(
        N_("My business"), items=list_businesses, into="business", then="load_business"
    ),
    "load_business": Step(load_business, ready="business"),
    "business": Menu(
        N_("{payee}, till {till}"),
        Choice(N_("Request a payment"), "customer"),
        Choice(N_("Today's takings"), "read_takings"),
    ),
    "customer": Ask(PHONE_NUMBER, into="number", read=entries.phone_number, then="check_name"),
    "check_name": Step(check_name, found="request_amount"),
    "request_amount": Ask(
        N_("Amount from {person}:"), into="amount", read=read_amount, then="confirm_request"
    ),
    "confirm_request": Confirm(
        N_("Request {amount} from {number} ({person})?"),
        Choice(CONFIRM, "send_request"),
        Choice(CANCEL, "cancelled"),
        resumable=True,
    ),
    "send_request": Act(send_request, done="request_sent"),
    "request_sent": End(N_("{amount} is requested from {number}. An SMS follows when it is paid.")),
    "read_takings": Step(read_takings, ready="takings"),
    "takings": End(N_("Today: {amount}\nPayments: {count}\nFees and refunds: {fees}")),
}
