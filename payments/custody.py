"""What the operator does when a phone is lost, swapped or recycled."""

from payments.accounts import Account, place_of
from payments.core import Core
from payments.errors import Invalid

LONGEST_REASON = 300


def checked_reason(reason: str) -> str:
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= LONGEST_REASON:
        raise Invalid("reason_needed", f"Give a reason, in at most {LONGEST_REASON} characters.")
    return reason


async def set_frozen(core: Core, person_id: str, frozen: bool, actor: str, reason: str) -> None:
    """A frozen person is signed out, and can neither pay nor withdraw."""
    await core.db.value(
        "SELECT set_frozen($1, $2, $3, $4)", person_id, frozen, actor, checked_reason(reason)
    )


async def detach(core: Core, account_id: str, msisdn: str, actor: str, reason: str) -> None:
    """Take the number from this account, and from every other that it is the phone of."""
    await core.db.value(
        "SELECT detach_number($1, $2, $3, $4, $5)",
        *(account_id, msisdn, actor, checked_reason(reason), core.transition.rules),
    )


async def attach(core: Core, account: Account, msisdn: str, actor: str, reason: str) -> None:
    """Give an account with no number its owner's new one. The PIN and balance stay as they were."""
    if place_of(msisdn)["country"] != account.country:
        raise Invalid(
            "other_country", f"The number must be in {account.country}, as the account is."
        )
    await core.db.value(
        "SELECT attach_number($1, $2, $3, $4)", account.id, msisdn, actor, checked_reason(reason)
    )


async def former_numbers(core: Core, account_id: str) -> list[str]:
    rows = await core.db.rows("SELECT msisdn FROM former_numbers WHERE account_id = $1", account_id)
    return [msisdn for (msisdn,) in rows]
