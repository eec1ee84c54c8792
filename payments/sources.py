"""Where a payer's money can come from."""

from typing import Literal

from msgspec import Struct

from payments.accounts import Account
from payments.core import Core
from payments.errors import Invalid
from payments.providers.base import Provider

WALLET = "wallet"


class Source(Struct, frozen=True):
    name: str  # WALLET, or a provider's name.
    method: Literal["wallet", "mobile_money", "card", "operator_wallet"]

    @property
    def needs_pin(self) -> bool:
        """Mobile money asks for its own PIN, in its own prompt."""
        return self.method in ("wallet", "operator_wallet")


def providers_for(core: Core, msisdn: str, amount: int, currency: str) -> list[Provider]:
    """Those that can collect exactly this sum from this number, best first."""
    able = []
    for provider in core.providers.route(msisdn, currency):
        try:
            provider.check_amount("collect", amount, currency)
        except Invalid:
            continue
        able.append(provider)
    return able


def for_payer(core: Core, payer: Account, amount: int, currency: str) -> list[Source]:
    """Those that need only a phone, with the payer's remembered choice first."""
    sources = [
        Source(provider.name, provider.capabilities.method)
        for provider in providers_for(core, payer.msisdn or "", amount, currency)
        if provider.capabilities.method != "card"
    ]
    if core.settings.wallets and payer.registered and payer.currency == currency:
        sources.insert(0, Source(WALLET, "wallet"))
    return sorted(sources, key=lambda source: source.name != payer.preferred_source)


async def choose(core: Core, payer_id: str, name: str) -> None:
    """Remember the payer's choice. It only sets the order in which sources are offered."""
    if name == WALLET or any(provider.name == name for provider in core.providers):
        await core.db.value(
            "UPDATE accounts SET preferred_source = $2"
            " WHERE id = $1 AND preferred_source IS DISTINCT FROM $2",
            payer_id,
            name,
        )
