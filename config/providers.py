"""Providers' credentials, and which of them takes which payment."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    RootModel,
    SecretStr,
    StringConstraints,
    model_validator,
)

from config.section import Section


def _encrypted(url: str) -> str:
    parts = urlsplit(url)
    on_loopback = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "::1", "localhost")
    if not (on_loopback or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("must start with https://, since credentials travel over it")
    return url.rstrip("/")


def _code(pattern: str) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, to_upper=True, pattern=pattern)


Url = Annotated[str, AfterValidator(_encrypted)]
Country = Annotated[str, _code("^[A-Za-z]{2}$")]
Currency = Annotated[str, _code("^[A-Za-z]{3}$")]
Currencies = Annotated[frozenset[Currency], Field(min_length=1)]
Shortcode = Annotated[str, Field(pattern="^[0-9]{5,9}$", coerce_numbers_to_str=True)]
Secret = Annotated[SecretStr, Field(min_length=1)]


class ProviderAccount(Section):
    """What every provider's section has."""

    base_url: Url
    timeout_s: PositiveFloat = 30.0
    # Off stops new payments and payouts. Those in flight still settle, and refunds still go out.
    enabled: bool = True
    # Among providers that can take a payment, the lowest number is offered first.
    preference: int = 100
    currencies: Currencies
    # Of the phone number. Empty means any.
    countries: frozenset[Country] = frozenset()
    # Carrier names as libphonenumber gives them, such as "Safaricom". Empty means any.
    networks: frozenset[str] = frozenset()


class MpesaInitiator(Section):
    """The API user that may send money out of a shortcode."""

    name: str
    # Its password, encrypted with Safaricom's certificate. The Daraja portal makes this.
    security_credential: Secret


class DarajaApp(Section):
    """Safaricom issues these for each shortcode."""

    consumer_key: Secret
    consumer_secret: Secret
    shortcode: Shortcode


class MpesaB2c(DarajaApp):
    initiator: MpesaInitiator


class MpesaAccount(ProviderAccount, DarajaApp):
    adapter: Literal["mpesa"]
    currencies: Annotated[frozenset[Literal["KES"]], Field(min_length=1)] = frozenset({"KES"})
    countries: frozenset[Country] = frozenset({"KE"})
    networks: frozenset[str] = frozenset({"Safaricom"})
    passkey: Secret
    # For Buy Goods. `shortcode` is then the store number, and otherwise the Paybill number.
    till: Shortcode | None = None
    # On once the shortcode is registered for Pull Transactions.
    pull_transactions: bool = False
    # For reversals, which return a whole payment.
    initiator: MpesaInitiator | None = None
    # For payouts, and for refunds that cannot be reversals.
    b2c: MpesaB2c | None = None


class MomoProduct(Section):
    subscription_key: Secret
    api_user: str
    api_key: Secret


class MomoAccount(ProviderAccount):
    adapter: Literal["momo"]
    countries: Annotated[frozenset[Country], Field(min_length=1)]
    networks: frozenset[str] = frozenset({"MTN"})
    # X-Target-Environment: "sandbox", "mtnuganda", ...
    environment: str
    collection: MomoProduct
    # Without it there are no refunds and no payouts.
    disbursement: MomoProduct | None = None


class StripeAccount(ProviderAccount):
    adapter: Literal["stripe"]
    base_url: Url = "https://api.stripe.com"
    js_url: Url = "https://js.stripe.com/v3"
    secret_key: Secret
    publishable_key: str
    # Several while a secret is being rolled.
    webhook_secrets: tuple[Secret, ...] = ()
    # Payees with numbers in these countries are paid out by Connect transfer.
    payout_countries: frozenset[Country] = frozenset()

    @model_validator(mode="after")
    def _publishable_key_is_public(self) -> Self:
        if not self.publishable_key.startswith("pk_"):
            raise ValueError("publishable_key is shown to browsers, so it must start with pk_")
        return self


class OperatorWalletAccount(ProviderAccount):
    adapter: Literal["operator_wallet"]
    # A payer is waiting on a USSD screen during the PIN check.
    timeout_s: PositiveFloat = 5.0
    preference: int = 0
    token: Secret


def _adapter_defaults_to_name(sections: Any) -> Any:
    if not isinstance(sections, Mapping):
        return sections
    return {
        name: {"adapter": name, **section} if isinstance(section, Mapping) else section
        for name, section in sections.items()
    }


AnyAccount = Annotated[
    MpesaAccount | MomoAccount | StripeAccount | OperatorWalletAccount,
    Field(discriminator="adapter"),
]
Name = Annotated[str, Field(pattern="^[a-z][a-z0-9_]{0,31}$")]
Accounts = Annotated[dict[Name, AnyAccount], BeforeValidator(_adapter_defaults_to_name)]


class ProviderSettings(RootModel[Accounts]):
    """One section for each account at a provider. The ledger knows it by the section's name."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    root: Accounts = {}

    @model_validator(mode="after")
    def _one_operator_wallet(self) -> Self:
        if sum(account.adapter == "operator_wallet" for account in self.root.values()) > 1:
            raise ValueError("only one section may use the operator_wallet adapter")
        return self
