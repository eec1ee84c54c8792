"""Which number may be written to, and how its owner can answer."""

from config.settings import Settings
from payments.outbox import Party
from payments.phones import country_of

_WITHOUT_USSD = ("US", "CA")


def number_to_tell(payer: Party | None, typed: str, *, money_moved: bool) -> str | None:
    """Anyone can type any number at a checkout, so a try that costs nothing sends it nothing."""
    if payer:
        return payer.msisdn
    return typed if money_moved else None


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
