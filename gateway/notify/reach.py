"""Which number may be written to, and how its owner can answer."""

from config.settings import Settings
from payments.core import Core
from payments.outbox import Party
from payments.phones import country_of

_WITHOUT_USSD = ("US", "CA")


def proven_number(
    core: Core, payer: Party | None, typed: str | None, moved_by: str | None
) -> str | None:
    """Anyone can type any number at a checkout, so an unproven one hears only of its own money.

    That is money which a provider moved in its mobile wallet. A card shows nothing of the number.
    """
    if payer:
        return payer.msisdn
    by_phone = [p.name for p in core.providers if p.capabilities.method != "card"]
    return typed if moved_by in by_phone else None


def web_address(settings: Settings, payer: Party) -> str:
    page = "guest" if settings.wallets and not payer.registered else "app/"
    return f"{settings.public_url}/{page}"


def way_to_answer(settings: Settings, payer: Party) -> str:
    """The code to dial in the payer's country, or a web address where networks have no USSD."""
    ussd, country = settings.ussd, payer.msisdn and country_of(payer.msisdn)
    for connection in (*ussd.aggregators.values(), *ussd.smpp.values()):
        if (connection.country or settings.country) == country:
            return connection.service_code or ussd.service_code
    return web_address(settings, payer) if country in _WITHOUT_USSD else ussd.service_code
