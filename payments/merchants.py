"""Merchants, their approval and their API keys."""

from datetime import datetime
from typing import Literal

import phonenumbers
from msgspec import Struct

from payments import credentials
from payments.accounts import LONGEST_DISPLAY_NAME, clean_name
from payments.core import Core
from payments.errors import Invalid, NotFound, after_commit
from payments.limits import amount_limits
from payments.money import currency_of
from payments.phones import parse_msisdn, time_zone_of


class Merchant(Struct, frozen=True):
    id: str
    name: str
    status: Literal["pending", "approved", "suspended"]
    country: str
    currency: str
    time_zone: str
    till: str
    msisdn: str | None
    fee_basis_points: int
    fee_fixed: int
    created_at: datetime


SELECT = """
    SELECT a.id, a.name, a.country, a.currency, a.time_zone, a.created_at, a.active,
        m.till, m.msisdn, m.fee_basis_points, m.fee_fixed,
        CASE WHEN a.active THEN 'approved' WHEN a.registered_at IS NULL THEN 'pending'
            ELSE 'suspended' END AS status
    FROM merchants m JOIN (SELECT * FROM accounts WHERE kind = 'merchant') a USING (id)
"""


async def create(
    core: Core,
    name: str,
    country: str,
    *,
    actor: str,
    currency: str | None = None,
    msisdn: str | None = None,
    fee_basis_points: int = 0,
    fee_fixed: int = 0,
) -> Merchant:
    """The merchant can send nothing until it is approved."""
    name = clean_name(name, LONGEST_DISPLAY_NAME)
    country = country.strip().upper()
    example = phonenumbers.example_number(country)
    if example is None:
        raise Invalid("unknown_country", "The country must be a two-letter code, such as KE.")
    currency = (currency or currency_of(country)).strip().upper()
    amount_limits(core.settings.limits, currency)
    if not 0 <= fee_basis_points <= 5000 or fee_fixed < 0:
        raise Invalid("invalid_fee", "The fee must be between 0% and 50%.")
    msisdn = parse_msisdn(msisdn, country) if msisdn else None
    zone = time_zone_of(msisdn or f"+{example.country_code}{example.national_number}")
    merchant_id = await core.db.value(
        """
        WITH account AS (
            INSERT INTO accounts
                (id, kind, name, display_name, country, currency, time_zone, active)
            VALUES (new_id('mer'), 'merchant', $1, $1, $2, $3, $4, false) RETURNING id
        ), merchant AS (
            INSERT INTO merchants (id, msisdn, fee_basis_points, fee_fixed)
            SELECT id, $5, $6, $7 FROM account
        )
        SELECT ledger_account('merchant', id, $3), ledger_account('fees', 'operator', $3),
            audit($8, 'merchant.create', id)
        FROM account
        """,
        *(name, country, currency, zone, msisdn, fee_basis_points, fee_fixed, actor),
    )
    with after_commit():
        return await get(core, merchant_id)


async def get(core: Core, id_or_till: str) -> Merchant:
    found = await core.db.first(Merchant, f"{SELECT} WHERE m.id = $1 OR m.till = $1", id_or_till)
    if found is None:
        raise NotFound("merchant_not_found", "No merchant has that id or till number.")
    return found


async def owned_by(core: Core, msisdn: str) -> list[Merchant]:
    return await core.db.all(Merchant, f"{SELECT} WHERE m.msisdn = $1 ORDER BY m.id", msisdn)


async def every(core: Core) -> list[Merchant]:
    return await core.db.all(Merchant, f"{SELECT} ORDER BY m.id")


async def set_approved(core: Core, merchant_id: str, approved: bool, actor: str) -> Merchant:
    await core.db.value(
        "WITH changed AS (UPDATE accounts SET active = $2,"
        "  registered_at = coalesce(registered_at, now())"
        "  WHERE id = $1 AND kind = 'merchant' RETURNING id)"
        " SELECT audit($3, $4, id) FROM changed",
        merchant_id,
        approved,
        actor,
        "merchant.approve" if approved else "merchant.suspend",
    )
    with after_commit():
        return await get(core, merchant_id)


async def new_key(core: Core, merchant_id: str, actor: str, retire_in_s: int | None = None) -> str:
    """Shown once. With `retire_in_s`, the merchant's other keys stop working after that long."""
    async with core.db.transaction() as tx:
        await tx.value(
            "UPDATE credentials"
            " SET expires_at = least(expires_at, now() + make_interval(secs => $2))"
            " WHERE account_id = $1 AND kind = 'merchant' AND $2::float8 IS NOT NULL",
            merchant_id,
            retire_in_s,
        )
        await tx.value("SELECT audit($1, 'merchant.new_key', $2)", actor, merchant_id)
        return await credentials.issue(tx, "merchant", account_id=merchant_id)
