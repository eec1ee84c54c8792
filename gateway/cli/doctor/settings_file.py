"""Settings that are valid but unsafe or incomplete."""

import os
from collections.abc import Iterator
from pathlib import Path

from babel.numbers import get_territory_currencies

from config.settings import Settings, SettingsError
from gateway.cli.doctor.findings import Finding, fault, sound, warning
from gateway.web.headers import needs_https
from menus.service import load_directory


def examine(settings: Settings, path: Path) -> Iterator[Finding]:
    yield sound("The settings are valid.")
    if path.exists() and path.stat().st_mode & 0o007:
        yield fault(f"Every user of this machine can open {path}.", f"Run `chmod 600 {path}`.")
    known = {"config", *Settings.model_fields}
    for name in os.environ:
        prefix, _, key = name.lower().partition("_")
        if prefix == "dialpay" and key and key.partition("__")[0] not in known:
            yield warning(
                f"The variable {name} is no setting, and is ignored.",
                "Check its spelling. Two underscores follow a section: DIALPAY_HTTP__PORT.",
            )
    yield from _edge(settings)
    yield from _channels(settings)
    yield from _money(settings)


def _edge(settings: Settings) -> Iterator[Finding]:
    url, http = settings.public_url, settings.http
    https = "Put a TLS proxy in front, and set public_url to its https:// address."
    if url.startswith("https://"):
        yield sound(f"The public address is {url}.")
        if not http.trusted_proxies:
            yield fault(
                "No proxy is trusted, so all callers share one address and its limits.",
                "List the TLS proxy's address in http.trusted_proxies.",
            )
    elif needs_https(url):
        yield fault(f"{url} is not HTTPS: PINs and keys would travel in the clear.", https)
    else:
        yield warning(f"Only this machine can reach {url}.", https)
    if any(network.prefixlen == 0 for network in http.trusted_proxies):
        yield fault(
            "Every address is a trusted proxy, so any caller can pose as any address.",
            "List only your own proxies in http.trusted_proxies.",
        )
    if http.public_metrics:
        yield warning(
            "Anyone who reaches /metrics can read it.",
            "Replace http.public_metrics with http.metrics_token.",
        )


def _channels(settings: Settings) -> Iterator[Finding]:
    sms = settings.notify.sms
    if any(not s.countries or settings.country in s.countries for s in sms.values()):
        yield sound(f"SMS goes through {' and '.join(sms)}. No message was sent.")
    else:
        yield fault(
            f"No SMS service covers {settings.country}: no receipts, and no sign-in codes.",
            "Add [notify.africastalking] or [notify.twilio]; see docs/notifications.md.",
        )
    if connections := [*settings.ussd.aggregators, *settings.ussd.smpp]:
        yield sound(f"USSD connections: {', '.join(connections)}.")
    else:
        yield fault(
            "There is no USSD connection, so nobody can dial in.",
            "Add [ussd.aggregators.NAME] or [ussd.smpp.NAME]; see docs/aggregators.md.",
        )
    try:
        load_directory(settings.menus, settings.ussd.service_code)
    except SettingsError as error:
        yield fault(str(error), "Correct menus.flows, and put its modules on PYTHONPATH.")
    if settings.country not in settings.limits.code_countries:
        yield fault(
            f"Sign-in codes are not sent to {settings.country}.",
            "List it in limits.code_countries.",
        )


def _money(settings: Settings) -> Iterator[Finding]:
    accounts = settings.providers.root.values()
    if not settings.wallets and all(a.adapter != "operator_wallet" for a in accounts):
        yield warning(
            "Wallets are off and no wallet system stands in, so nobody has a PIN here.",
            "Add [providers.operator_wallet], or remove `wallets = false`.",
        )
    home = get_territory_currencies(settings.country)[:1]
    for currency in sorted({*home, *(c for account in accounts for c in account.currencies)}):
        if settings.limits.for_currency(currency) is None:
            yield fault(
                f"{currency} has no limits, so it cannot be used.",
                f"Set per_payment and per_day under [limits.amounts.{currency}].",
            )
