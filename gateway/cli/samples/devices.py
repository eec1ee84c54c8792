"""An app for every customer, signed in and registered for pushes."""

import asyncio
from itertools import cycle

from config.notify import PushService
from gateway.cli.demo import Demo
from payments import accounts, devices, sign_in
from payments.errors import Unauthenticated

_SERVICES: tuple[PushService, ...] = ("fcm", "apns", "webpush")
_AT_ONCE = 8


async def add(demo: Demo) -> None:
    customers = list(zip(demo.listing["customers"], cycle(_SERVICES)))
    for start in range(0, len(customers), _AT_ONCE):
        some = customers[start : start + _AT_ONCE]
        await asyncio.gather(*(_install(demo, who["msisdn"], service) for who, service in some))


async def _install(demo: Demo, msisdn: str, service: PushService) -> None:
    core, tokens = demo.core, demo.remembered.setdefault("app_tokens", {})
    try:
        session = await core.credentials.payer(tokens.get(msisdn, ""))
    except Unauthenticated:
        account = await accounts.find_or_open(core, msisdn)
        tokens[msisdn] = await sign_in.payer_token(core, account.id)
        session = await core.credentials.payer(tokens[msisdn])
    device = demo.world.services["apps"].install(msisdn, service, name="demo")
    await devices.register(core, session, **device)
