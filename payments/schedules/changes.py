"""Making, agreeing to and stopping schedules. Each returns the schedule as it then stands."""

from msgspec.structs import replace

from payments import accounts, requests
from payments.accounts import Account, place_of
from payments.core import Core
from payments.database import Key
from payments.errors import Invalid, after_commit
from payments.limits import check_amount
from payments.schedules import records
from payments.schedules.consent import Checked, Consent, check
from payments.schedules.records import Party, Schedule, Terms

LARGEST_COUNT = 10_000
NEW_AMOUNTS_A_DAY = 5
_MOST = {"per_pair": 20, "proposal_days": 30}


def _check_terms(core: Core, msisdn: str, terms: Terms) -> None:
    requests.checked(core, records.draft_of(terms, msisdn))
    if terms.count is not None and not 1 <= terms.count <= LARGEST_COUNT:
        raise Invalid("invalid_count", f"The count must be 1 to {LARGEST_COUNT}.")


async def _open(
    core: Core, msisdn: str, terms: Terms, consent: Checked | None, key: Key | None
) -> Schedule:
    schedule_id = await core.db.once(
        str,
        key,
        "open_schedule($1, $2, $3, $4, $5)",
        *(terms, msisdn, place_of(msisdn), consent, _MOST),
    )
    with after_commit():
        return await records.get(core, None, schedule_id)


async def propose(core: Core, msisdn: str, terms: Terms, key: Key | None = None) -> Schedule:
    """A merchant's offer. Nothing is charged until the payer agrees."""
    _check_terms(core, msisdn, terms)
    return await _open(core, msisdn, terms, None, key)


async def start(
    core: Core, payer: Account, terms: Terms, consent: Consent, *, guest: bool = False
) -> Schedule:
    """The payer's own standing order, to a merchant or a person."""
    msisdn = payer.msisdn or ""
    _check_terms(core, msisdn, terms)
    checked = await check(core, payer, terms.amount, terms.currency, consent, guest=guest)
    asked = terms, consent.source, consent.card_id  # Not the default source, which can change.
    key = requests.operation_key(payer.id, consent.operation_id, asked)
    return await _open(core, msisdn, terms, checked, key)


async def _change(core: Core, function: str, party: Party, id: str, *more: object) -> Schedule:
    places = ", ".join(f"${n + 1}" for n in range(3 + len(more)))
    await core.db.value(f"SELECT {function}({places})", id, party.role, party.account_id, *more)
    with after_commit():
        return await records.get(core, None, id)


async def agree(
    core: Core, payer: Party, schedule_id: str, shown_amount: int, consent: Consent
) -> Schedule:
    """Accept a proposal or a new amount, resume, or change the source; it is then active."""
    schedule = await records.get(core, payer, schedule_id)
    if consent.source is None and consent.card_id is None:
        consent = replace(consent, source=schedule.source, card_id=schedule.card_id)
    account = await accounts.get(core, payer.account_id)
    checked = await check(
        core, account, shown_amount, schedule.currency, consent, guest=payer.role == "guest"
    )
    return await _change(core, "agree_schedule", payer, schedule_id, shown_amount, checked)


async def decline(core: Core, payer: Party, schedule_id: str) -> Schedule:
    """Turn down a proposal, or a new amount; then the old amount goes on."""
    return await _change(core, "decline_schedule", payer, schedule_id)


async def pause(core: Core, payer: Party, schedule_id: str) -> Schedule:
    """Dates pass unpaid until the payer agrees again."""
    return await _change(core, "pause_schedule", payer, schedule_id)


async def skip(core: Core, party: Party, schedule_id: str, number: int) -> Schedule:
    """`number` is the `next_number` that was shown."""
    return await _change(core, "skip_occurrence", party, schedule_id, number)


async def cancel(core: Core, party: Party, schedule_id: str) -> Schedule:
    return await _change(core, "cancel_schedule", party, schedule_id, core.transition.rules)


async def propose_amount(core: Core, payee: Party, schedule_id: str, amount: int) -> Schedule:
    """The old amount is charged until the payer agrees. Naming it again withdraws the change."""
    schedule = await records.get(core, payee, schedule_id)
    check_amount(core.settings.limits, amount, schedule.currency)
    return await _change(core, "propose_amount", payee, schedule_id, amount, NEW_AMOUNTS_A_DAY)
