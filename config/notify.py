"""SMS, push and webhook delivery. docs/notifications.md explains each key."""

from typing import Annotated, Literal, Self

from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import (
    AfterValidator,
    Field,
    HttpUrl,
    IPvAnyNetwork,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)

from config.section import Section


def _private_key(kind: type, name: str) -> AfterValidator:
    def check(key: SecretStr) -> SecretStr:
        # A key that is copied from a JSON file or set in a variable has its newlines escaped.
        pem = key.get_secret_value().replace("\\n", "\n")
        try:
            loaded = load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
        except (ValueError, TypeError):
            loaded = None
        on_other_curve = isinstance(loaded, ec.EllipticCurvePrivateKey) and not isinstance(
            loaded.curve, ec.SECP256R1
        )
        if on_other_curve or not isinstance(loaded, kind):
            raise ValueError(f"this must be the text of an unencrypted {name} private key, as PEM")
        return SecretStr(pem)

    return AfterValidator(check)


RsaKey = Annotated[SecretStr, _private_key(rsa.RSAPrivateKey, "RSA")]
P256Key = Annotated[SecretStr, _private_key(ec.EllipticCurvePrivateKey, "P-256")]


class Service(Section):
    # Sends in flight at once, in each process.
    concurrency: PositiveInt = 64


class SmsService(Service):
    # Empty takes every country that no other service names.
    countries: tuple[Annotated[str, Field(pattern=r"^[A-Z]{2}$")], ...] = ()


class AfricasTalking(SmsService):
    url: HttpUrl = HttpUrl("https://api.africastalking.com")
    username: str
    api_key: SecretStr
    sender: str | None = None


class Twilio(SmsService):
    url: HttpUrl = HttpUrl("https://api.twilio.com")
    account_sid: str
    auth_token: SecretStr
    # A number, a sender name, or a Messaging Service's SID.
    sender: str


class Fcm(Service):
    url: HttpUrl = HttpUrl("https://fcm.googleapis.com")
    # The rest are the fields of the same names in a service account's JSON file.
    token_uri: HttpUrl = HttpUrl("https://oauth2.googleapis.com/token")
    project_id: str
    client_email: str
    private_key: RsaKey


class Apns(Service):
    url: HttpUrl = HttpUrl("https://api.push.apple.com")
    team_id: str
    key_id: str
    private_key: P256Key
    bundle_id: str


class WebPush(Service):
    private_key: P256Key
    contact: Annotated[str, Field(pattern=r"^(mailto:|https://)\S+$")]


class Webhooks(Service):
    concurrency: PositiveInt = 256
    per_merchant: PositiveInt = 8


PushService = Literal["fcm", "apns", "webpush"]


class NotifySettings(Section):
    africastalking: AfricasTalking | None = None
    twilio: Twilio | None = None
    fcm: Fcm | None = None
    apns: Apns | None = None
    webpush: WebPush | None = None
    ussd: Service = Service()
    webhooks: Webhooks = Webhooks()
    # Webhook and Web Push URLs may reach these although they are internal, and by plain HTTP.
    allowed_networks: tuple[IPvAnyNetwork, ...] = ()
    send_timeout_s: PositiveFloat = 15

    @property
    def sms(self) -> dict[str, SmsService]:
        services = {"africastalking": self.africastalking, "twilio": self.twilio}
        return {name: service for name, service in services.items() if service}

    @model_validator(mode="after")
    def _check(self) -> Self:
        claims = [c for service in self.sms.values() for c in {*service.countries} or {""}]
        if len(claims) != len(set(claims)):
            raise ValueError("two SMS services take the same numbers: give them other countries")
        return self
