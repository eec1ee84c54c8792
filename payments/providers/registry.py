"""The configured providers, and which of them can take a given payment."""

from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module

import phonenumbers
from redis.asyncio import Redis

from config.providers import ProviderAccount, ProviderSettings
from payments.errors import NotFound
from payments.phones import country_of
from payments.providers.base import Operation, Provider, WalletProvider


class Providers:
    def __init__(self, settings: ProviderSettings, redis: Redis) -> None:
        self._accounts = dict(
            sorted(settings.root.items(), key=lambda item: (item[1].preference, item[0]))
        )
        self._providers: dict[str, Provider] = {
            name: import_module(f"payments.providers.{account.adapter}").Adapter(
                name, account, redis
            )
            for name, account in self._accounts.items()
        }
        self.operator_wallet = next((p for p in self if isinstance(p, WalletProvider)), None)

    def __iter__(self) -> Iterator[Provider]:
        return iter(self._providers.values())

    def get(self, name: str) -> Provider:
        """Also finds a provider that is switched off, whose attempts must still settle."""
        if name not in self._providers:
            raise NotFound("unknown_provider", f"No provider named {name!r} is configured.")
        return self._providers[name]

    def route(self, msisdn: str, currency: str, operation: Operation = "collect") -> list[Provider]:
        """Those that can start this payment, the preferred one first."""
        return [
            provider
            for provider in self
            if operation in provider.capabilities.operations
            and _serves(self._accounts[provider.name], msisdn, currency)
            and (operation != "payout" or provider.pays_out_to(country_of(msisdn)))
        ]

    async def close(self) -> None:
        for provider in self:
            await provider.close()


def _serves(account: ProviderAccount, msisdn: str, currency: str) -> bool:
    if not account.enabled or currency not in account.currencies:
        return False
    if account.countries and country_of(msisdn) not in account.countries:
        return False
    if not account.networks:
        return True
    # A range too new for the tables is tried: the provider refuses a number that it lacks.
    network = _network_of(msisdn)
    return not network or any(name.casefold() in network for name in account.networks)


@lru_cache(maxsize=16_384)
def _network_of(msisdn: str) -> str:
    from phonenumbers import carrier  # Its tables are large, and only routing needs them.

    return carrier.name_for_number(phonenumbers.parse(msisdn), "en").casefold()
