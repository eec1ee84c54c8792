"""SMS and push services, the apps that they reach, and merchants' webhook servers."""

from typing import Any

from simulators.messaging.apns import Apns
from simulators.messaging.apps import Apps
from simulators.messaging.fcm import Fcm
from simulators.messaging.shops import Shops
from simulators.messaging.sms import AfricasTalking, Twilio
from simulators.messaging.webpush import WebPush
from simulators.world import World


async def install(world: World) -> None:
    apps = Apps(world)
    services: dict[str, Any] = {
        "africastalking": AfricasTalking(world),
        "twilio": Twilio(world),
        "fcm": Fcm(world, apps),
        "apns": Apns(apps),
        "webpush": WebPush(world, apps),
    }
    await services["apns"].listen(world)
    world.services |= services | {"apps": apps, "shops": Shops(world)}
    world.settings["notify"] = {
        "allowed_networks": ["127.0.0.1/32"],
        **{name: service.settings for name, service in services.items()},
    }
