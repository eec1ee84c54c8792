"""SMS through Africa's Talking and Twilio, routed by the number's country."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import aiohttp
import msgspec
from msgspec import Struct

from config.notify import AfricasTalking, NotifySettings, Twilio
from gateway.notify.lanes import HOUR, MINUTE, Lane, Verdict, by_status
from menus.wording import notices
from payments.core import Core
from payments.deliveries import Delivery
from payments.phones import country_of
from payments.sign_in import code_for

# Neither service deduplicates, so the few tries also bound the copies that timeouts can cause.
_GAPS_S = (1, 5, 30, 2 * MINUTE, 10 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR)
_ACCEPTED = (100, 101, 102)
# Our credit has run out, or the service or the network has a fault.
_MAY_PASS = (405, 500, 501)
_TWILIO_LONGEST_VALIDITY_S = 14_400


def lane_for(settings: NotifySettings, msisdn: str) -> str | None:
    country, rest = country_of(msisdn), None
    for name, service in settings.sms.items():
        if country in service.countries:
            return name
        if not service.countries:
            rest = name
    return rest


def code_lane(lane: str) -> str:
    """Someone is waiting for a sign-in code, so codes queue behind nothing else."""
    return f"{lane}_codes"


def lanes(core: Core, http: aiohttp.ClientSession) -> list[Lane]:
    senders: dict[str, Callable[..., Awaitable[Verdict]]] = {
        "africastalking": _africastalking,
        "twilio": _twilio,
    }
    return [
        Lane(
            lane,
            partial(senders[name], core, http, service),
            service.concurrency,
            service.concurrency,
            _GAPS_S,
        )
        for name, service in core.settings.notify.sms.items()
        for lane in (name, code_lane(name))
    ]


def _text(core: Core, delivery: Delivery) -> str:
    """A sign-in code is derived here, so that it is never written down."""
    content = delivery.content
    if "code_id" not in content:
        return content["text"]
    code = code_for(core, content["code_id"])
    return notices.sign_in_code(code, core.settings.operator_name, content["language"])


class _Recipient(Struct, rename="camel"):
    status_code: int


class _Recipients(Struct, rename="pascal"):
    recipients: list[_Recipient]


class _Sent(Struct):
    data: _Recipients = msgspec.field(name="SMSMessageData")


async def _africastalking(
    core: Core, http: aiohttp.ClientSession, service: AfricasTalking, delivery: Delivery
) -> Verdict:
    form = {
        "username": service.username,
        "to": delivery.address,
        "message": _text(core, delivery),
        "bulkSMSMode": "1",
    }
    async with http.post(
        f"{str(service.url).rstrip('/')}/version1/messaging",
        data=form | ({"from": service.sender} if service.sender else {}),
        headers={"apiKey": service.api_key.get_secret_value(), "Accept": "application/json"},
    ) as reply:
        body = await reply.read()
    if (verdict := by_status(reply.status, reply.headers)).kind != "sent":
        return verdict
    with suppress(msgspec.DecodeError, IndexError):
        code = msgspec.json.decode(body, type=_Sent).data.recipients[0].status_code
        if code in _ACCEPTED:
            return verdict
        return Verdict("retry" if code in _MAY_PASS else "refused", f"statusCode {code}")
    return Verdict("retry", "the answer names no recipient")


async def _twilio(
    core: Core, http: aiohttp.ClientSession, service: Twilio, delivery: Delivery
) -> Verdict:
    login = aiohttp.encode_basic_auth(service.account_sid, service.auth_token.get_secret_value())
    pooled = service.sender.startswith("MG") and len(service.sender) == 34
    async with http.post(
        f"{str(service.url).rstrip('/')}/2010-04-01/Accounts/{service.account_sid}/Messages.json",
        data={
            "To": delivery.address,
            "MessagingServiceSid" if pooled else "From": service.sender,
            "Body": _text(core, delivery),
            "ValidityPeriod": max(1, min(int(delivery.left_s), _TWILIO_LONGEST_VALIDITY_S)),
        },
        headers={"Authorization": login},
    ) as reply:
        await reply.read()
    return by_status(reply.status, reply.headers)
