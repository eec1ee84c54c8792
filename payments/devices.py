"""The phones and browsers that get a payer's pushes."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import datetime

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    PublicFormat,
    load_pem_private_key,
)
from msgspec import Struct

from config.notify import PushService, WebPush
from payments.core import Core
from payments.credentials import PayerSession
from payments.database import Queries
from payments.destinations import check_url
from payments.errors import Invalid, NotFound

_TOKENS = {"fcm": re.compile(r"[!-~]{20,2000}"), "apns": re.compile(r"(?:[0-9a-f]{2}){16,100}")}


class Device(Struct, frozen=True):
    id: str
    service: PushService
    created_at: datetime


def key_bytes(key: str) -> bytes:
    """Browsers give a subscription's keys as base64url with no padding."""
    return urlsafe_b64decode(key + "==")


def vapid_public_key(settings: WebPush) -> str:
    """What a browser subscribes with, as its `applicationServerKey`."""
    key = load_pem_private_key(settings.private_key.get_secret_value().encode(), None)
    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return urlsafe_b64encode(point).decode().rstrip("=")


def _check_keys(p256dh: str, auth: str) -> None:
    try:
        ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), key_bytes(p256dh))
        usable = len(key_bytes(p256dh)) == 65 and len(key_bytes(auth)) == 16
    except ValueError:
        usable = False
    if not usable:
        raise Invalid("invalid_keys", "p256dh and auth must be the subscription's keys, base64url.")


async def register(
    core: Core,
    session: PayerSession,
    service: PushService,
    token: str,
    p256dh: str | None = None,
    auth: str | None = None,
) -> Device:
    """Replaces the session's device. Registering the same one again changes nothing."""
    if getattr(core.settings.notify, service) is None:
        raise Invalid("push_service_off", f"This gateway does not send through {service}.")
    if service == "webpush":
        token = check_url(token, core.settings.notify.allowed_networks)
        _check_keys(p256dh or "", auth or "")
    else:
        # iOS prints a token as <01ab 23cd>.
        token = re.sub(r"[<>\s]", "", token).lower() if service == "apns" else token.strip()
        p256dh = auth = None
        if not _TOKENS[service].fullmatch(token):
            raise Invalid("invalid_token", f"This is not a device token that {service} gives.")
    call = "register_device($1, $2, $3, $4, $5)"
    return await core.db.once(Device, None, call, session.id, service, token, p256dh, auth)


async def of_payer(core: Core, account_id: str) -> list[Device]:
    return await core.db.all(
        Device,
        "SELECT id, service, created_at FROM devices WHERE account_id = $1 ORDER BY id",
        account_id,
    )


async def unregister(core: Core, account_id: str, device_id: str) -> None:
    if not await core.db.value(
        "DELETE FROM devices WHERE id = $1 AND account_id = $2 RETURNING true",
        device_id,
        account_id,
    ):
        raise NotFound("device_not_found", "There is no such device.")


async def drop(db: Queries, device_id: str) -> None:
    """Its push service says that it is gone."""
    await db.value("DELETE FROM devices WHERE id = $1", device_id)
