"""The listening socket, and who is trusted in front of it."""

from typing import Annotated

from pydantic import Field, IPvAnyNetwork, NonNegativeFloat, PositiveInt, SecretStr

from config.section import Section


class HttpSettings(Section):
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65_535)] = 8080
    # X-Forwarded-For is believed only when it comes from these.
    trusted_proxies: tuple[IPvAnyNetwork, ...] = ()
    # /metrics needs this bearer token, and is off without one unless it is made public.
    metrics_token: SecretStr | None = None
    public_metrics: bool = False
    most_calls_in_flight: PositiveInt = 1_024
    shutdown_grace_s: NonNegativeFloat = 15.0
