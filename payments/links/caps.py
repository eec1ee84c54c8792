"""What keeps a link from being used to test cards, pester a phone or shut out its real payer.

A typed number proves nothing, so its tries are counted apart from its owner's, and running out
of them only asks for an SMS code. A stranger therefore cannot lock out a number or a link.
"""

from payments.core import Core
from payments.database import Queries
from payments.errors import ActionRequired, LimitReached
from payments.limits import use_allowance
from payments.links import Link
from payments.paging import newest_of

UNPAID_PROMPTS_PER_NUMBER_PER_DAY = 3
PROMPTS_PER_ADDRESS_PER_HOUR = 200
HOLDS_PER_DAY = 5
_HOUR_S = 3600
_DAY_S = 86_400


def code_required(why: str) -> ActionRequired:
    return ActionRequired("code_required", f"The number must be confirmed by SMS code {why}.")


async def _before_a_code(tx: Queries, name: str, most: int, window_s: int) -> None:
    try:
        await use_allowance(tx, name, most, window_s, code="code_required", what="tries")
    except LimitReached:
        raise code_required("after so many tries") from None


async def count_hold(tx: Queries, link: Link, account_id: str | None) -> None:
    """Each try shuts a single-use link for as long as it lasts."""
    if account_id is None:
        await _before_a_code(tx, f"holds:{link.id}", HOLDS_PER_DAY, _DAY_S)
    else:
        await use_allowance(
            tx,
            f"holds:{link.id}:{account_id}",
            HOLDS_PER_DAY,
            _DAY_S,
            code="too_many_tries",
            what="tries a day at one single-use link",
        )


async def count_typed_card(
    core: Core,
    tx: Queries,
    link: Link,
    provider: str,
    account_id: str | None,
    msisdn: str,
    address: str,
) -> None:
    limits = core.settings.limits
    per_number = limits.card_tries_per_number_per_hour
    code, what = "too_many_card_tries", "card payments an hour"
    if account_id is not None:
        name = f"cards:account:{account_id}"
        await use_allowance(tx, name, per_number, _HOUR_S, code=code, what=f"{what} for one number")
    else:
        await _before_a_code(tx, f"cards:number:{msisdn}", per_number, _HOUR_S)
        if await _under_attack(tx, link, provider, limits.card_failures_per_payee_per_hour):
            raise code_required("while so many cards fail at this payee")
    await use_allowance(
        tx,
        f"cards:address:{address}",
        limits.card_tries_per_address_per_hour,
        _HOUR_S,
        code=code,
        what=f"{what} from one address",
    )


async def _under_attack(tx: Queries, link: Link, provider: str, most_failures: int) -> bool:
    failures: int = await tx.value(
        "SELECT count(*) FROM (SELECT FROM requests r WHERE payee_id = $1 AND kind = 'link'"
        " AND status IN ('cancelled', 'expired') AND settled_at > now() - interval '1 hour'"
        " AND EXISTS (SELECT FROM attempts WHERE request_id = r.id AND provider = $2) LIMIT $3)"
        " AS failed",
        *(link.payee_id, provider, most_failures),
    )
    return failures >= most_failures


async def count_unproven_prompt(
    tx: Queries, link: Link, provider: str, msisdn: str, address: str
) -> None:
    # Anyone could otherwise register, make a link and type in their victims' numbers.
    if link.payee_kind != "merchant" or await tx.value(
        "SELECT true FROM blocks JOIN accounts a ON a.id = payer_id"
        " WHERE a.msisdn = $1 AND merchant_id = $2",
        msisdn,
        link.payee_id,
    ):
        raise code_required("before its phone is prompted for this payee")
    name = f"prompts:number:{msisdn}"
    await tx.value("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", name)
    # An approved prompt was wanted, so the count starts again. The pending one is this one.
    await tx.value(
        "DELETE FROM allowances WHERE name = $1 AND (SELECT status = 'paid' AND provider = $3"
        " FROM requests WHERE payer_id IS NULL AND status <> 'pending'"
        f" AND {newest_of('msisdn', '$2', 'id')} LIMIT 1)",
        *(name, msisdn, provider),
    )
    await _before_a_code(tx, name, UNPAID_PROMPTS_PER_NUMBER_PER_DAY, _DAY_S)
    await _before_a_code(tx, f"prompts:address:{address}", PROMPTS_PER_ADDRESS_PER_HOUR, _HOUR_S)
