"""Charges what has fallen due. Any number of processes may run it.

A batch is one transaction: its occurrences, their requests and the wallet payments or provider
claims commit together or not at all. Providers are called later, by the attempt runner.
"""

from typing import Any

from msgspec.structs import replace
from prometheus_client import Counter

from payments.core import Core
from payments.database import Transaction
from payments.request_batches import LARGEST_BATCH, checked_in_batch
from payments.schedules import records
from payments.schedules.consent import can_collect
from payments.schedules.records import Schedule
from payments.transition import Move

_CHARGES = Counter("dialpay_scheduled_charges", "Scheduled charges, by verdict", ["verdict"])


async def run_due(core: Core) -> bool:
    """One pass. True if more may be waiting."""
    async with core.db.transaction() as tx:
        woken = await tx.rows("SELECT * FROM wake_schedules($1)", LARGEST_BATCH)
        payable_s = {id: seconds for id, to_charge, seconds in woken if to_charge}
        verdicts = await _charge(core, tx, payable_s) if payable_s else []
    for verdict in verdicts:
        _CHARGES.labels(verdict).inc()
    return bool(woken)


async def _charge(core: Core, tx: Transaction, payable_s: dict[str, int]) -> list[str]:
    due = await tx.all(Schedule, f"{records.SELECT} WHERE s.id = ANY ($1)", list(payable_s))
    drafts = [_draft(core, schedule, payable_s[schedule.id]) for schedule in due]
    made = await tx.rows("SELECT * FROM request_occurrences($1, $2)", drafts, core.transition.rules)
    by_id = {schedule.id: schedule for schedule in due}
    cards = await _cards(tx, due)
    moves = [_move(core, by_id[schedule_id], request_id, cards) for schedule_id, request_id in made]
    outcomes = await core.transition.run(tx, [move for move in moves if move])
    verdicts: dict[str, str] = {outcome.request_id: outcome.verdict for outcome in outcomes}
    charges = [(*ids, verdicts.get(ids[1], "source_unavailable")) for ids in made]
    # Such a request stays open, for the payer to settle by hand. It is never tried again.
    if failed := [charge for charge in charges if charge[2] not in ("paid", "claimed")]:
        await tx.value(
            "SELECT announce('schedule.charge_failed', f ->> 0,"
            " jsonb_build_object('request_id', f -> 1, 'code', f -> 2))"
            " FROM jsonb_array_elements($1) f",
            failed,
        )
    return [verdict for _, _, verdict in charges]


def _draft(core: Core, schedule: Schedule, payable_s: int) -> dict[str, Any]:
    draft = replace(
        records.draft_of(schedule, schedule.msisdn),
        payer_id=schedule.payer_id,
        origin_id=schedule.id,
        expires_in_s=min(payable_s, core.settings.limits.longest_request_lifetime_s),
    )
    return checked_in_batch(core, draft)


async def _cards(tx: Transaction, due: list[Schedule]) -> dict[str | None, dict[str, str]]:
    """Those that have not been removed, as instruments for a charge with the payer absent."""
    ids = [schedule.card_id for schedule in due if schedule.card_id]
    if not ids:
        return {}
    saved = await tx.rows("SELECT id, instrument FROM saved_cards WHERE id = ANY ($1)", ids)
    return {id: instrument | {"off_session": "true"} for id, instrument in saved}


def _move(
    core: Core, schedule: Schedule, request_id: str, cards: dict[str | None, dict[str, str]]
) -> Move | None:
    """None if the agreed source is gone. No other is ever used in its place."""
    if schedule.method == "wallet":
        pay = Move(request_id, "pay", schedule.payer_id, "schedule")
        return pay if core.settings.wallets else None
    claim = Move(request_id, "claim", schedule.payer_id, "schedule")
    claim.provider, claim.instrument = schedule.source, cards.get(schedule.card_id)
    if schedule.method == "card" and claim.instrument is None:
        return None
    if schedule.method == "mobile_money":
        # A first charge may follow a USSD dialogue, which must close before the provider's opens.
        claim.delay_s = core.settings.settlement.dialogue_close_s
    able = can_collect(core, schedule.source, schedule.msisdn, schedule.amount, schedule.currency)
    return claim if able else None
