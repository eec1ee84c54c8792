"""The devices that get the payer's pushes."""

from typing import Annotated

from msgspec import Meta

from config.notify import PushService
from gateway.api.routing import Body, Call, Page, Routes
from payments import devices
from payments.credentials import PayerSession
from payments.destinations import LONGEST_URL
from payments.devices import Device

routes = Routes()

SubscriptionKey = Annotated[str, Meta(max_length=100, description="Web Push only.")]


class NewDevice(Body):
    service: PushService
    token: Annotated[str, Meta(max_length=LONGEST_URL, description="For Web Push, the endpoint.")]
    p256dh: SubscriptionKey | None = None
    auth: SubscriptionKey | None = None


@routes.post("/v1/payer/devices", status=201)
async def register_device(call: Call[PayerSession], body: NewDevice) -> Device:
    """Get pushes on this device for as long as this session lasts."""
    return await devices.register(
        call.core, call.caller, body.service, body.token, body.p256dh, body.auth
    )


@routes.get("/v1/payer/devices")
async def list_devices(call: Call[PayerSession]) -> Page[Device]:
    """List the devices that get pushes."""
    return Page(await devices.of_payer(call.core, call.caller.account_id))


@routes.delete("/v1/payer/devices/{id}")
async def unregister_device(call: Call[PayerSession], id: str) -> None:
    """Stop pushes to a device."""
    await devices.unregister(call.core, call.caller.account_id, id)
