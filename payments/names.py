"""The name check: whose number is this?"""

import asyncio
from typing import Literal

from msgspec import Struct

from payments import accounts
from payments.accounts import Account
from payments.core import Core
from payments.errors import Forbidden, Unavailable
from payments.limits import use_allowance

_PROVIDER_TIMEOUT_S = 3


class NameCheck(Struct, frozen=True):
    msisdn: str
    name: str | None
    # "dialpay", a provider's name, or None with no name.
    source: str | None
    # Whether the number has some way to pay in this currency from a phone.
    reachable: bool
    why_no_name: Literal["not_registered", "no_lookup", "provider_unavailable"] | None = None


async def check(core: Core, asker_id: str, msisdn: str, currency: str) -> NameCheck:
    """Counted against the asker's daily allowance, so that names cannot be harvested."""
    await spend_checks(core, asker_id)
    return await look_up(core, msisdn, currency, await accounts.find(core, msisdn))


async def spend_checks(core: Core, asker_id: str, count: int = 1) -> None:
    limits = core.settings.limits
    asker = await accounts.get(core, asker_id)
    if not (asker.active and asker.registered):
        raise Forbidden("not_approved", "Only an approved account may check names.")
    is_merchant = asker.kind == "merchant"
    await use_allowance(
        core.db,
        f"name checks:{asker_id}",
        limits.name_checks_per_day if is_merchant else limits.name_checks_per_person_per_day,
        86_400,
        code="too_many_name_checks",
        what="name checks a day",
        uses=count,
    )


async def look_up(core: Core, msisdn: str, currency: str, account: Account | None) -> NameCheck:
    """Our own account for the number first, then the providers that serve it."""
    providers = [
        p for p in core.providers.route(msisdn, currency) if p.capabilities.method != "card"
    ]
    if account is not None and account.display_name is not None:
        can_pay = account.active and (account.currency == currency or bool(providers))
        return NameCheck(msisdn, account.display_name, "dialpay", can_pay)
    unnamed = NameCheck(msisdn, None, None, False, "not_registered")
    for provider in providers:
        if not provider.capabilities.name_check:
            unnamed = NameCheck(msisdn, None, None, True, "no_lookup")
            continue
        try:
            async with asyncio.timeout(_PROVIDER_TIMEOUT_S):
                name = await provider.name_of(msisdn)
        except (Unavailable, TimeoutError):
            unnamed = NameCheck(msisdn, None, None, True, "provider_unavailable")
            continue
        if name and name.strip():
            return NameCheck(msisdn, accounts.short_name(name), provider.name, True)
    return unnamed
