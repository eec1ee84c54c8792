"""Service codes, and the connections to networks. docs/aggregators.md explains each key."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, IPvAnyNetwork, PositiveInt, SecretStr, model_validator

from config.section import Section

DialectName = Literal[
    "africastalking", "hubtel", "arkesel", "nalo", "beem", "truroute", "flares", "mtn"
]
ConnectionName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,31}$")]
ServiceCode = Annotated[str, Field(pattern=r"^\*[0-9]+(\*[0-9]+)*#$", max_length=22)]
NumberPrefix = Annotated[str, Field(pattern=r"^\+[0-9]{1,14}$")]
Octet = Annotated[int, Field(ge=0, le=255)]
UrlSecret = Annotated[SecretStr, Field(min_length=24)]


class Connection(Section):
    # Unset, these two are the gateway's own.
    country: Annotated[str, Field(pattern=r"^[A-Z]{2}$")] | None = None
    service_code: ServiceCode | None = None
    # Unset, the dialect's usual limit.
    screen_septets: Annotated[int, Field(ge=120, le=182)] | None = None
    # Under the shortest limit that any aggregator is known to set, Hubtel's five seconds.
    deadline_s: Annotated[float, Field(gt=0, le=30)] = 4.0
    # Prompts to numbers that start with one of these are pushed through this connection.
    push_prefixes: tuple[NumberPrefix, ...] = ()


class Aggregator(Connection):
    dialect: DialectName
    secret: UrlSecret
    # Still accepted while the aggregator is being moved to a new URL.
    previous_secret: UrlSecret | None = None
    # Empty admits any address.
    allowed_addresses: tuple[IPvAnyNetwork, ...] = ()
    push_url: HttpUrl = HttpUrl("https://api.mtn.com/v1/messages/ussd/outbound")
    push_api_key: SecretStr | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for secret in filter(None, (self.secret, self.previous_secret)):
            text = secret.get_secret_value()
            if not (text.isascii() and text.replace("-", "").replace("_", "").isalnum()):
                raise ValueError("a secret goes in a URL: use only letters, digits, - and _")
        if self.push_prefixes and self.dialect != "mtn":
            raise ValueError(f"{self.dialect} has no way to push: remove push_prefixes")
        if self.push_prefixes and self.push_api_key is None:
            raise ValueError("push_prefixes needs push_api_key")
        return self


class SmppOps(Section):
    """Values of the ussd_service_op parameter, on which gateways disagree."""

    dialled: Octet = 1
    prompt: Octet = 2
    answer: Octet = 18
    end_dialled: Octet = 17
    end_pushed: Octet = 3
    aborts: tuple[Octet, ...] = (0x81,)


class SmppLink(Connection):
    host: str
    port: Annotated[int, Field(ge=1, le=65_535)] = 2775
    # The lengths are SMPP 3.4's own.
    system_id: Annotated[str, Field(pattern=r"^[ -~]{1,15}$")]
    password: Annotated[SecretStr, Field(max_length=8)]
    system_type: Annotated[str, Field(pattern=r"^[ -~]{0,12}$")] = ""
    tls: bool = False
    ops: SmppOps = SmppOps()
    session_tlv: Literal["its_session_info", "user_message_reference"] = "its_session_info"
    # What data_coding 0, "the SMSC's default alphabet", means on this link.
    alphabet: Literal["gsm03.38", "ascii", "latin-1"] = "gsm03.38"


class UssdSettings(Section):
    service_code: ServiceCode = "*384*1#"
    aggregators: dict[ConnectionName, Aggregator] = {}  # noqa: RUF012
    smpp: dict[ConnectionName, SmppLink] = {}  # noqa: RUF012
    # In one process. New dialogues are turned away at a quarter of this.
    most_hops_in_flight: Annotated[int, Field(ge=4)] = 2_048
    # A network may take a prompt and never show it, so the SMS follows unless it is answered.
    sms_after_prompt_s: PositiveInt = 60

    @model_validator(mode="after")
    def _check(self) -> Self:
        if shared := self.aggregators.keys() & self.smpp.keys():
            raise ValueError(f"{min(shared)} names both an aggregator and an SMPP link")
        connections = (*self.aggregators.values(), *self.smpp.values())
        for prefix, uses in Counter(p for c in connections for p in c.push_prefixes).items():
            if uses > 1:
                raise ValueError(f"{prefix} is in push_prefixes more than once")
        return self
