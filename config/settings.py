"""All settings: a TOML file, overridden by DIALPAY_* variables."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from config.http import HttpSettings
from config.limits import Limits
from config.menus import MenuSettings
from config.notify import NotifySettings
from config.providers import ProviderSettings
from config.settlement import SettlementSettings
from config.ussd import UssdSettings

KeyVersion = Annotated[int, Field(ge=1, le=255)]
Key = Annotated[SecretStr, Field(min_length=32)]


class SettingsError(Exception):
    """The settings cannot be used. The message names each key at fault, never its value."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="DIALPAY_",
        env_nested_delimiter="__",
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    database_url: SecretStr
    # LISTEN and migrations need a session of their own, which PgBouncer does not give.
    direct_database_url: SecretStr | None = None
    database_pool_size: PositiveInt = 10
    redis_url: SecretStr
    # As "host:port". With these, the host in redis_url is the name of Sentinel's master.
    redis_sentinels: tuple[str, ...] = ()
    public_url: Annotated[str, AfterValidator(lambda url: url.rstrip("/"))]
    # The highest version protects new PINs and secrets; older ones still open what they protected.
    keys: Annotated[dict[KeyVersion, Key], Field(min_length=1)]

    operator_name: str = "Dialpay"
    # Numbers typed without a country code, and with no merchant to go by, are read here.
    country: str = "KE"
    # Off when balances and PINs live in the operator's own wallet system.
    wallets: bool = True
    log_level: str = "info"

    http: HttpSettings = HttpSettings()
    limits: Limits = Limits()
    menus: MenuSettings = MenuSettings()
    ussd: UssdSettings = UssdSettings()
    providers: ProviderSettings = ProviderSettings()
    settlement: SettlementSettings = SettlementSettings()
    notify: NotifySettings = NotifySettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @property
    def session_database_url(self) -> str:
        return (self.direct_database_url or self.database_url).get_secret_value()


def load_settings(path: Path | None) -> Settings:
    values: dict[str, Any] = {}
    try:
        if path is not None:
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Settings(**values)
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"Cannot read {path}: {error}") from None
    except ValidationError as error:
        faults = (f"  {'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        source = path or "DIALPAY_* variables (no settings file was given)"
        raise SettingsError("\n".join([f"Bad settings in {source}:", *faults])) from None


class _Unoverridden(Settings):
    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def exact_settings(values: dict[str, Any]) -> Settings:
    """Ignores the environment, so that a demo can never reach a production database."""
    return _Unoverridden(**values)
