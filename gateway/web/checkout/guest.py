"""A guest's receipts, cards and schedules, for a browser that has shown an SMS code."""

from collections.abc import Awaitable
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from aiohttp import web

from gateway.web.checkout import sign_in, visitor
from gateway.web.checkout.visitor import PACKAGE, render
from gateway.web.pages import Pages
from gateway.web.visit import Visit, redirect
from payments import cards, guests, progress, requests, sources
from payments.cards import Holder
from payments.errors import Invalid, Refusal, Unauthenticated, Unconfirmed
from payments.links import repeating
from payments.schedules import changes, records
from payments.schedules.consent import Consent
from payments.schedules.records import Frequency, Party, Schedule

_SHOWN = 20
_MOST_SCHEDULES = 200


async def _admit(visit: Visit[Any]) -> Holder:
    holder = await visitor.holder(visit)
    if holder is None:
        raise Unauthenticated("unauthenticated", "An SMS code is needed.")
    return holder


pages: Pages[Holder] = Pages(PACKAGE, _admit, sign_in.PATH)


class _Repeat(msgspec.Struct):
    request_id: str
    frequency: Frequency
    count: int | None = None
    ends_on: date | None = None


class _Change(msgspec.Struct):
    amount: int = 0
    number: int = 0
    source: str = ""


def _party(visit: Visit[Holder]) -> Party:
    return Party("guest", visit.caller.account_id)


@pages.get("/guest")
async def show(visit: Visit[Holder]) -> web.Response:
    core, holder, query = visit.core, visit.caller, visit.http.query
    paid = await guests.history(core, holder.account_id, _SHOWN + 1, query.get("before"))

    def mobile_money(schedule: Schedule) -> list[str]:
        amount = schedule.proposed_amount or schedule.amount
        able = sources.providers_for(core, holder.msisdn, amount, schedule.currency)
        return [p.name for p in able if p.capabilities.method == "mobile_money"][:1]

    return render(
        visit,
        "guest.html",
        holder=holder,
        waiting=await requests.waiting_for(core, holder.account_id, _SHOWN),
        schedules=await records.of(core, _party(visit), _MOST_SCHEDULES, live=True),
        cards=await cards.of(core, holder, signed_in=False),
        paid=paid[:_SHOWN],
        more=len(paid) > _SHOWN,
        mobile_money=mobile_money,
        local=lambda at, zone: at.astimezone(ZoneInfo(zone)).date(),
        refused=query.get("refused"),
        done="done" in query,
    )


async def _report(work: Awaitable[object]) -> web.Response:
    try:
        await work
    except Unconfirmed:
        raise
    except Refusal as refusal:
        return redirect(f"/guest?refused={refusal.code}")
    return redirect("/guest?done")


def _read(visit: Visit[Holder], shape: type[Any]) -> Any:
    filled = {name: value.strip() for name, value in visit.form.items() if value.strip()}
    try:
        return msgspec.convert(filled, shape, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid("invalid_terms", f"{error}.") from None


@pages.post("/guest/schedules")
async def repeat(visit: Visit[Holder]) -> web.Response:
    async def start() -> None:
        asked: _Repeat = _read(visit, _Repeat)
        await repeating.start(
            visit.core, visit.caller, asked.request_id, asked.frequency, asked.count, asked.ends_on
        )

    return await _report(start())


@pages.post("/guest/schedules/{id}/{action:agree|decline|pause|skip|cancel}")
async def change(visit: Visit[Holder], id: str, action: str) -> web.Response:
    core, party = visit.core, _party(visit)
    asked: _Change = _read(visit, _Change)
    if action == "skip":
        return await _report(changes.skip(core, party, id, asked.number))
    if action != "agree":
        stop = {"decline": changes.decline, "pause": changes.pause, "cancel": changes.cancel}
        return await _report(stop[action](core, party, id))
    by_card = asked.source.startswith("card_")
    consent = Consent(
        channel="web",
        operation_id=id,
        source=None if by_card else asked.source,
        card_id=asked.source if by_card else None,
        browser=visit.caller.browser,
    )
    return await _report(changes.agree(core, party, id, asked.amount, consent))


@pages.post("/guest/requests/{id}/pay")
async def pay_request(visit: Visit[Holder], id: str) -> web.Response:
    core, card_id = visit.core, visit.form.get("card_id", "")
    outcome = await cards.pay_request(core, visit.caller, id, card_id, "web")
    if outcome.attempt_id and outcome.channel == "web":
        return redirect(progress.path_of(core, outcome.attempt_id))
    return redirect(f"/guest?refused={outcome.verdict}")


@pages.post("/guest/cards/{id}/remove")
async def remove_card(visit: Visit[Holder], id: str) -> web.Response:
    return await _report(cards.remove(visit.core, visit.caller, id, signed_in=False))


@pages.post("/guest/sign-out")
async def sign_out(visit: Visit[Holder]) -> web.Response:
    await visitor.forget(visit)
    return redirect(sign_in.PATH)
