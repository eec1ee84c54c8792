"""Saved cards. A phone number leads to them, but never suffices to use one.

A card is used from the browser that saved it, or with the PIN that it was saved under. Otherwise
it is typed in again, for its issuer to judge afresh: merely asking for 3-D Secure would not do,
since Stripe charges without it when the issuer cannot be asked.
"""

from hashlib import sha256

from msgspec import Struct

from payments import paying, pins, requests
from payments.core import Core
from payments.database import Queries
from payments.errors import ActionRequired, NotFound
from payments.transition import Channel, Outcome

_MOST_LISTED = 50


class Holder(Struct, frozen=True):
    """Someone who has shown that the account's number is theirs, and what else they present."""

    account_id: str
    msisdn: str
    # A secret that only their browser or session has.
    browser: str | None = None
    pin: str | None = None

    def __repr__(self) -> str:
        return f"Holder({self.account_id})"


class Card(Struct, frozen=True):
    id: str
    provider: str
    brand: str
    last4: str
    exp_month: int
    exp_year: int
    # False when it must be typed in again.
    usable: bool
    instrument: dict[str, str]


def browser_hash(browser: str | None) -> bytes | None:
    return sha256(browser.encode(errors="replace")).digest() if browser else None


# $3 says that a PIN stands behind the caller. Without one, cards kept under a PIN are hidden.
_VISIBLE = """
    SELECT *, (browser = $2 OR (under_pin AND $3)) IS TRUE AS usable FROM saved_cards
    WHERE account_id = $1 AND ($3 OR browser = $2 OR NOT under_pin)
"""
_SAME_CARD = "brand, last4, exp_month, exp_year"


def _not_found() -> NotFound:
    return NotFound("card_not_found", "There is no such saved card.")


async def of(core: Core, holder: Holder, *, signed_in: bool) -> list[Card]:
    """Usable ones first. A card that was saved twice is listed once."""
    return await core.db.all(
        Card,
        f"SELECT * FROM (SELECT DISTINCT ON ({_SAME_CARD}) * FROM ({_VISIBLE}) AS visible"
        f" ORDER BY {_SAME_CARD}, usable DESC, id DESC) AS card"
        f" ORDER BY usable DESC, id DESC LIMIT {_MOST_LISTED}",
        *(holder.account_id, browser_hash(holder.browser), signed_in),
    )


async def charged_by(core: Core, holder: Holder, attempt_id: str) -> Card | None:
    """The saved card that an attempt charged, if this browser may use it."""
    return await core.db.first(
        Card,
        f"SELECT * FROM ({_VISIBLE}) AS card WHERE usable AND instrument -> 'payment_method'"
        " = (SELECT instrument -> 'payment_method' FROM attempts WHERE id = $4)",
        *(holder.account_id, browser_hash(holder.browser), False, attempt_id),
    )


async def remove(core: Core, holder: Holder, card_id: str, *, signed_in: bool) -> None:
    """Every saving of that card goes, so no schedule can charge it again."""
    removed = await core.db.rows(
        f"WITH visible AS ({_VISIBLE}) UPDATE cards SET removed_at = now() WHERE id IN ("
        f" SELECT id FROM visible WHERE ({_SAME_CARD}) ="
        f" (SELECT {_SAME_CARD} FROM visible WHERE id = $4)) RETURNING id",
        *(holder.account_id, browser_hash(holder.browser), signed_in, card_id),
    )
    if not removed:
        raise _not_found()


async def check_pin(core: Core, holder: Holder, operation_id: str) -> None:
    """Comes before any transaction that relies on `holder.pin`, so that a miss commits."""
    if holder.pin is not None:
        await pins.check(core, holder.account_id, holder.msisdn, holder.pin, operation_id)


def _under_pin(core: Core, holder: Holder) -> bool:
    # An operator's own wallet system does not tell us when it resets a PIN.
    return holder.pin is not None and core.settings.wallets


async def unlock(core: Core, db: Queries, holder: Holder, card_id: str) -> Card:
    """For a holder whose PIN, if they gave one, has been checked."""
    browser, under_pin = browser_hash(holder.browser), _under_pin(core, holder)
    card = await db.first(
        Card, f"{_VISIBLE} AND id = $4", holder.account_id, browser, under_pin, card_id
    )
    if card is None:
        raise _not_found()
    if not card.usable:
        raise ActionRequired(
            "card_needs_entering", "This card was saved elsewhere; it must be typed in again."
        )
    if under_pin:
        # The browser that saved it has vouched for this PIN.
        await db.value(
            "UPDATE cards SET under_pin = true WHERE id = $1 AND browser = $2 AND NOT under_pin",
            card.id,
            browser,
        )
    return card


async def authorise(core: Core, holder: Holder, card_id: str, operation_id: str) -> Card:
    """Raise unless this holder may spend from the card, now or by a schedule."""
    await check_pin(core, holder, operation_id)
    return await unlock(core, core.db, holder, card_id)


async def save_with(core: Core, tx: Queries, holder: Holder, attempt_id: str) -> None:
    """Keep the card that this attempt charges, if it succeeds."""
    await tx.value(
        "WITH never_saved AS (UPDATE cards c SET removed_at = now() FROM attempts a"
        "  WHERE c.account_id = $1 AND c.removed_at IS NULL AND a.id = c.attempt_id"
        "  AND a.status = 'failed')"
        " INSERT INTO cards (account_id, attempt_id, browser, under_pin) VALUES ($1, $2, $3, $4)",
        *(holder.account_id, attempt_id, browser_hash(holder.browser), _under_pin(core, holder)),
    )


async def pay_request(
    core: Core, holder: Holder, request_id: str, card_id: str, channel: Channel
) -> Outcome:
    request = await requests.get_as_payer(core, holder.account_id, request_id)
    card = await authorise(core, holder, card_id, request.id)
    return await paying.claim(
        core, request, card.provider, channel, method="card", instrument=card.instrument
    )
