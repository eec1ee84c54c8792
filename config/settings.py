"""All settings: a TOML file, overridden by DIALPAY_* variables."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import phonenumbers
import pydantic_settings
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    SecretStr,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from config.http import HttpSettings
from config.limits import Limits
from config.menus import MenuSettings
from config.notify import NotifySettings
from config.providers import ProviderSettings
from config.settlement import SettlementSettings
from config.urls import DatabaseUrl, PublicUrl, RedisUrl
from config.ussd import UssdSettings

KeyVersion = Annotated[int, Field(ge=1, le=255)]
Key = Annotated[SecretStr, Field(min_length=32)]


def _country(code: str) -> str:
    if code.upper() not in phonenumbers.SUPPORTED_REGIONS:
        raise ValueError("must be a country's two letters, such as KE")
    return code.upper()


LogLevel = Annotated[
    Literal["debug", "info", "warning", "error"], BeforeValidator(lambda level: str(level).lower())
]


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

    database_url: DatabaseUrl
    # LISTEN and migrations need a session of their own, which PgBouncer does not give.
    direct_database_url: DatabaseUrl | None = None
    database_pool_size: PositiveInt = 10
    redis_url: RedisUrl
    # With these, the host in redis_url is the name of Sentinel's master.
    redis_sentinels: tuple[RedisUrl, ...] = ()
    public_url: PublicUrl
    keys: Annotated[dict[KeyVersion, Key], Field(min_length=1)]
    # It protects new PINs and secrets; the others open what they protected. Unset, the highest.
    active_key: KeyVersion | None = None

    operator_name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] = (
        "Dialpay"
    )
    # Numbers typed without a country code, and with no merchant to go by, are read here.
    country: Annotated[str, AfterValidator(_country)] = "KE"
    # Off when balances and PINs live in the operator's own wallet system.
    wallets: bool = True
    log_level: LogLevel = "info"

    http: HttpSettings = HttpSettings()
    limits: Limits = Limits()
    menus: MenuSettings = MenuSettings()
    ussd: UssdSettings = UssdSettings()
    providers: ProviderSettings = ProviderSettings()
    settlement: SettlementSettings = SettlementSettings()
    notify: NotifySettings = NotifySettings()

    @model_validator(mode="after")
    def _active_key_exists(self) -> Self:
        if self.active_key is not None and self.active_key not in self.keys:
            raise ValueError("active_key must be the number of one of the keys")
        return self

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


def faults_of(error: ValidationError) -> str:
    return "\n".join(
        f"  {'.'.join(map(str, fault['loc'])) or 'settings'}: "
        + fault["msg"].removeprefix("Value error, ")
        for fault in error.errors()
    )


def load_settings(path: Path | None) -> Settings:
    values: dict[str, Any] = {}
    try:
        if path is not None:
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Settings(**values)
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise SettingsError(f"Cannot read {path}: {error}") from None
    except pydantic_settings.SettingsError as error:
        raise SettingsError(
            f'Bad DIALPAY_* variable: {error}. Write lists as ["a", "b"].'
        ) from None
    except ValidationError as error:
        source = path or "DIALPAY_* variables (no settings file was given)"
        raise SettingsError(f"Bad settings in {source}:\n{faults_of(error)}") from None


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
