"""Recurring payments: starting one, answering a proposal, skipping, pausing and cancelling."""

from datetime import date
from zoneinfo import ZoneInfo

from babel.dates import format_date

from menus.engine.screens import (
    MOST_CHOICES,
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
from menus.flows.entries import asking_again, money_of
from menus.flows.payer.caller import (
    CANCEL,
    CONFIRM,
    DECLINE,
    ENTER_PIN,
    PayerTurn,
    account_of,
    begin_operation,
)
from menus.flows.payer.payment import offer_sources
from menus.language import N_, translate
from payments.money import show_amount
from payments.schedules import changes, records
from payments.schedules.consent import Consent
from payments.schedules.records import Party, Schedule, Terms

_OFTEN = {"daily": N_("every day"), "weekly": N_("every week"), "monthly": N_("every month")}
_TIMES = N_("{count} times")


def _party(turn: PayerTurn) -> Party:
    return Party("payer", turn.data["payer"])


def _day(day: date, language: str) -> str:
    return format_date(day, "d MMM yy", language)


async def _live(turn: PayerTurn) -> list[Schedule]:
    return await records.of(turn.services, _party(turn), MOST_CHOICES, live=True)


async def awaiting_answer(turn: PayerTurn) -> Schedule | None:
    return next((schedule for schedule in await _live(turn) if schedule.awaits_payer), None)


async def count_live(turn: PayerTurn) -> str:
    return "some" if await _live(turn) else "none"


async def list_live(turn: PayerTurn) -> list[Item]:
    live = await _live(turn)
    return [Item(s.id, f"{show_amount(s.amount, s.currency)} {s.payee_name}") for s in live]


def _extent(schedule: Schedule, language: str) -> str:
    """With both a count and an end date, either one is a bound that holds."""
    if schedule.count:
        return translate(_TIMES, language, count=schedule.count)
    if schedule.ends_on:
        return translate(N_("until {date}"), language, date=_day(schedule.ends_on, language))
    return translate(N_("with no end"), language)


async def load(turn: PayerTurn) -> str:
    schedule = await records.get(turn.services, _party(turn), turn.data["schedule"])
    zone = ZoneInfo(schedule.time_zone)
    day = schedule.next_at.astimezone(zone).date() if schedule.next_at else schedule.starts_on
    turn.data.update(
        kind="schedule",
        payee=schedule.payee_name,
        current=show_amount(schedule.amount, schedule.currency),
        amount=show_amount(schedule.proposed_amount or schedule.amount, schedule.currency),
        often=translate(_OFTEN[schedule.frequency], turn.language),
        date=_day(day, turn.language) if day else translate(N_("today"), turn.language),
        extent=_extent(schedule, turn.language),
        next_number=schedule.next_number,
    )
    if schedule.method is None:
        offer_sources(turn, await account_of(turn))
    else:
        turn.data.update(source=None, asks_pin=schedule.method != "mobile_money")
    begin_operation(turn)
    if schedule.proposed_amount is not None and schedule.status != "proposed":
        return "new_amount"
    return schedule.status if schedule.status in ("proposed", "active", "paused") else "ended"


def read_count(entry: str, turn: PayerTurn) -> int:
    if not (entry.isascii() and entry.isdigit() and len(entry) <= 3 and int(entry) >= 2):
        raise Again(N_("Type a number from 2 to 999."))
    return int(entry)


async def prepare_own(turn: PayerTurn) -> str:
    turn.data.update(
        often=translate(_OFTEN[turn.data["frequency"]], turn.language),
        date=translate(N_("today"), turn.language),
        extent=translate(_TIMES, turn.language, count=turn.data["count"]),
    )
    begin_operation(turn)
    return "ready"


async def authorise(turn: PayerTurn) -> str:
    return "pin" if turn.data["asks_pin"] else "provider"


async def agree(turn: PayerTurn) -> str:
    core, data = turn.services, turn.data
    amount, currency = money_of(data["amount"])
    consent = Consent(
        channel="ussd", operation_id=data["operation"], source=data["source"], pin=turn.pin or None
    )
    with asking_again("wrong_pin"):
        if data["kind"] == "schedule":
            await changes.agree(core, _party(turn), data["schedule"], amount, consent)
        else:
            terms = Terms(
                payee_id=data["payee_id"],
                amount=amount,
                currency=currency,
                frequency=data["frequency"],
                count=data["count"],
            )
            await changes.start(core, await account_of(turn), terms, consent)
    return "done"


async def decline(turn: PayerTurn) -> str:
    await changes.decline(turn.services, _party(turn), turn.data["schedule"])
    return "done"


async def skip(turn: PayerTurn) -> str:
    await changes.skip(turn.services, _party(turn), turn.data["schedule"], turn.data["next_number"])
    return "done"


async def pause(turn: PayerTurn) -> str:
    await changes.pause(turn.services, _party(turn), turn.data["schedule"])
    return "done"


async def cancel(turn: PayerTurn) -> str:
    await changes.cancel(turn.services, _party(turn), turn.data["schedule"])
    return "done"


_TERMS = N_("Pay {amount} to {payee} {often} from {date}, {extent}?")
_AGREE = Choice(N_("Agree"), "authorise_schedule")
_DECLINE = Choice(DECLINE, "decline_schedule")
_STOP = Choice(N_("Stop"), "confirm_stop")

SCREENS: dict[str, Screen] = {
    "count_schedules": Step(count_live, some="schedules", none="no_schedules"),
    "no_schedules": End(N_("You have no schedules. To start one, choose Repeat when you pay.")),
    "schedules": Pick(N_("Schedules"), items=list_live, into="schedule", then="load_schedule"),
    "load_schedule": Step(
        load,
        proposed="proposed",
        new_amount="new_amount",
        active="active",
        paused="paused",
        ended="stopped",
    ),
    "proposed": Confirm(_TERMS, _AGREE, _DECLINE, may_page=True),
    "new_amount": Confirm(N_("Pay {amount} to {payee} {often}, not {current}?"), _AGREE, _DECLINE),
    "active": Confirm(
        N_("{amount} to {payee} {often}, next on {date}"),
        Choice(N_("Skip"), "skip"),
        Choice(N_("Pause"), "pause"),
        _STOP,
    ),
    "paused": Confirm(
        N_("Paused: {amount} to {payee} {often}"), Choice(N_("Resume"), "authorise_schedule"), _STOP
    ),
    "how_often": Menu(
        N_("How often?"),
        Choice(N_("Daily"), "how_many", sets={"frequency": "daily"}),
        Choice(N_("Weekly"), "how_many", sets={"frequency": "weekly"}),
        Choice(N_("Monthly"), "how_many", sets={"frequency": "monthly"}),
    ),
    "how_many": Ask(N_("How many payments?"), into="count", read=read_count, then="prepare_own"),
    "prepare_own": Step(prepare_own, ready="confirm_own"),
    "confirm_own": Confirm(
        _TERMS, _AGREE, Choice(CANCEL, "cancelled"), resumable=True, may_page=True
    ),
    "authorise_schedule": Step(authorise, pin="schedule_pin", provider="agree"),
    "schedule_pin": Pin(ENTER_PIN, then="agree"),
    "agree": Act(agree, done="agreed"),
    "agreed": End(N_("You will pay {amount} to {payee} {often}.")),
    "decline_schedule": Act(decline, done="schedule_declined"),
    "schedule_declined": End(N_("You declined to pay {amount} to {payee} {often}.")),
    "skip": Act(skip, done="skipped"),
    "skipped": End(N_("Your payment to {payee} on {date} is skipped.")),
    "pause": Act(pause, done="now_paused"),
    "now_paused": End(N_("Your payments to {payee} are paused.")),
    "confirm_stop": Confirm(
        N_("Stop paying {payee} for good?"), Choice(CONFIRM, "stop"), Choice(CANCEL, "cancelled")
    ),
    "stop": Act(cancel, done="stopped"),
    "stopped": End(N_("Your payments to {payee} have stopped.")),
}
