"""Payouts and withdrawals. They go only to the account's own number or recorded destination."""

import re

from msgspec import Struct

from payments import accounts, pins, requests
from payments.accounts import Account
from payments.core import Core
from payments.database import Key
from payments.errors import Invalid, NotFound
from payments.limits import check_amount
from payments.providers.base import Provider
from payments.settlement import disbursements
from payments.settlement.disbursements import Disbursement


class Destination(Struct, frozen=True):
    provider: str | None
    msisdn: str | None
    instrument: dict[str, str] | None


async def _recorded(core: Core, account_id: str) -> Destination:
    found = await core.db.first(
        Destination,
        "SELECT d.provider, d.instrument, coalesce(a.msisdn, m.msisdn) AS msisdn FROM accounts a"
        " LEFT JOIN merchants m USING (id) LEFT JOIN payout_destinations d ON d.account_id = a.id"
        " WHERE a.id = $1",
        account_id,
    )
    if found is None:
        raise NotFound("account_not_found", "There is no such account.")
    return found


def _choose(core: Core, recorded: Destination, amount: int, currency: str) -> Provider:
    if recorded.provider is None:
        return provider_for_phone(core, recorded.msisdn, amount, currency)
    provider = core.providers.get(recorded.provider)
    if not core.settings.providers.root[provider.name].enabled:
        raise Invalid("payout_unavailable", f"{provider.name} is switched off.")
    provider.check_amount("payout", amount, currency)
    return provider


def provider_for_phone(core: Core, msisdn: str | None, amount: int, currency: str) -> Provider:
    refusal = Invalid(
        "payout_unavailable",
        "No provider pays out to this account's number, and the operator has recorded no other"
        " destination for it.",
    )
    for provider in core.providers.route(msisdn, currency, "payout") if msisdn else ():
        if provider.capabilities.method == "card":
            continue
        try:
            provider.check_amount("payout", amount, currency)
        except Invalid as unfit:
            refusal = unfit
        else:
            return provider
    raise refusal


async def pay_out(core: Core, account_id: str, amount: int, key: Key) -> Disbursement:
    """For a merchant, or for a person whose PIN the caller has checked."""
    currency = (await accounts.get(core, account_id)).currency
    check_amount(core.settings.limits, amount, currency)
    recorded = await _recorded(core, account_id)
    provider, obstacle = None, None
    try:
        provider = _choose(core, recorded, amount, currency).name
    except (Invalid, NotFound) as refusal:
        obstacle = [refusal.code, refusal.detail]
    return await disbursements.start(
        core,
        key,
        "start_payout($1, $2, $3, $4, $5, $6, $7)",
        *(account_id, amount, provider, recorded.msisdn, recorded.instrument, obstacle),
        core.transition.rules,
    )


async def check_payable(core: Core, account: Account, amount: int) -> str:
    """The provider that would pay this out, so that a screen can refuse before asking a PIN."""
    check_amount(core.settings.limits, amount, account.currency)
    return _choose(core, await _recorded(core, account.id), amount, account.currency).name


async def withdraw(
    core: Core, person: Account, amount: int, pin: str, operation_id: str
) -> Disbursement:
    """Repeats of `operation_id` are the same withdrawal."""
    await pins.check(core, person.id, person.msisdn or "", pin, operation_id)
    key = requests.operation_key(person.id, operation_id, ["withdrawal", amount])
    return await pay_out(core, person.id, amount, key)


async def set_destination(
    core: Core, account: Account, provider_name: str, connected_account: str, actor: str
) -> None:
    """Record the Stripe Connect account that the operator has onboarded for this payee."""
    provider = core.providers.get(provider_name)
    capabilities = provider.capabilities
    if (
        capabilities.method != "card"
        or "payout" not in capabilities.operations
        or not provider.pays_out_to(account.country)
        or account.currency not in core.settings.providers.root[provider_name].currencies
    ):
        raise Invalid(
            "payout_unavailable",
            f"{provider_name} makes no {account.currency} transfers to connected accounts in"
            f" {account.country}; see its payout_countries setting.",
        )
    connected_account = connected_account.strip()
    if not re.fullmatch(r"acct_\w{1,64}", connected_account, re.ASCII):
        raise Invalid("invalid_destination", "A connected account's id starts with acct_.")
    await core.db.value(
        "WITH saved AS (INSERT INTO payout_destinations VALUES ($1, $2, $3)"
        "  ON CONFLICT (account_id) DO UPDATE SET provider = $2, instrument = $3)"
        " SELECT audit($4, 'payout.destination', $1, $3)",
        *(account.id, provider_name, {"account": connected_account}, actor),
    )
