"""What a browser needs before it can subscribe to pushes."""

from msgspec import Struct

from gateway.api.routing import Call, Routes
from payments.devices import vapid_public_key
from payments.errors import NotFound

routes = Routes()


class VapidKey(Struct):
    public_key: str


@routes.get("/v1/push/vapid-key")
async def get_vapid_key(call: Call[None]) -> VapidKey:
    """Read the key that a browser subscribes to Web Push with."""
    settings = call.core.settings.notify.webpush
    if settings is None:
        raise NotFound("push_service_off", "This gateway does not send through webpush.")
    return VapidKey(vapid_public_key(settings))
