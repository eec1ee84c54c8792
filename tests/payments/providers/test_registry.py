import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from fakeredis import FakeAsyncRedis
from pydantic import ValidationError

from config.providers import ProviderSettings
from payments.errors import NotFound
from payments.providers.registry import Providers

SAFARICOM, AIRTEL_KENYA = "+254722000001", "+254733000001"
MTN_UGANDA, AIRTEL_UGANDA, AMERICAN = "+256772000001", "+256701000001", "+12025550143"


@pytest.fixture
def configure(world):
    def configure(**changes):
        sections = world.settings["providers"]
        changed = {name: sections.get(name, {}) | change for name, change in changes.items()}
        return Providers(ProviderSettings(sections | changed), FakeAsyncRedis())

    return configure


def routed(providers, *payment):
    return [provider.name for provider in providers.route(*payment)]


async def test_payments_are_routed_by_country_currency_and_network(configure):
    providers = configure()
    assert routed(providers, SAFARICOM, "KES") == ["mpesa", "stripe"]
    assert routed(providers, MTN_UGANDA, "UGX") == ["momo", "stripe"]
    for cards_only in ((AIRTEL_KENYA, "KES"), (AIRTEL_UGANDA, "UGX"), (MTN_UGANDA, "KES")):
        assert routed(providers, *cards_only) == ["stripe"]
    assert routed(providers, SAFARICOM, "GHS") == []


async def test_payouts_go_only_where_credentials_and_countries_allow(configure):
    assert routed(configure(), SAFARICOM, "KES", "payout") == ["mpesa"]
    assert routed(configure(), AMERICAN, "USD", "payout") == ["stripe"]
    providers = configure(mpesa={"b2c": None}, momo={"disbursement": None})
    assert routed(providers, SAFARICOM, "KES", "payout") == []
    assert routed(providers, MTN_UGANDA, "UGX", "payout") == []


async def test_preference_orders_them_and_the_operators_wallet_leads(configure, world):
    wallet = world.services["operator_wallet"].settings
    providers = configure(stripe={"preference": 1}, operator_wallet=wallet)
    assert routed(providers, SAFARICOM, "KES") == ["operator_wallet", "stripe", "mpesa"]
    assert providers.operator_wallet.name == "operator_wallet"
    assert configure().operator_wallet is None


async def test_a_provider_that_is_switched_off_takes_nothing_new_but_is_still_there(configure):
    providers = configure(mpesa={"enabled": False})
    assert routed(providers, SAFARICOM, "KES") == ["stripe"]
    assert providers.get("mpesa").name == "mpesa"
    with pytest.raises(NotFound):
        providers.get("airtel")


async def test_one_adapter_serves_several_accounts(configure, world):
    eswatini = {"adapter": "momo", "countries": ["sz"], "currencies": ["szl"]}
    providers = configure(momo_sz=world.settings["providers"]["momo"] | eswatini)
    assert routed(providers, "+26876123456", "SZL") == ["momo_sz"]  # Its carrier is "Swazi MTN".


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"stripe": {"base_url": "http://stripe.example"}}, "https://"),
        ({"stripe": {"publishable_key": "sk_live_secret"}}, "shown to browsers"),
        ({"mpesa": {"pass_key": "sk_live_secret"}}, "pass_key"),
        ({"mpesa": {"currencies": ["USD"]}}, "KES"),
        ({"airtel": {}}, "'mpesa', 'momo', 'stripe', 'operator_wallet'"),
    ],
)
async def test_bad_settings_are_named_without_their_values(configure, change, complaint):
    with pytest.raises(ValidationError, match=complaint) as refusal:
        configure(**change)
    assert "sk_live_secret" not in str(refusal.value)


def test_an_adapter_is_imported_only_when_configured():
    program = (
        "import sys; from config.providers import ProviderSettings;"
        "from payments.providers.registry import Providers; Providers(ProviderSettings(), None);"
        "sys.exit('stripe' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("page", ["mpesa", "momo", "stripe", "operator-wallet"])
def test_the_settings_in_the_docs_load(page):
    text = (Path(__file__).parents[3] / f"docs/providers/{page}.md").read_text()
    example = tomllib.loads(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
    [provider] = Providers(ProviderSettings(example["providers"]), FakeAsyncRedis())
    assert provider.capabilities.operations == {"collect", "refund", "payout"}
