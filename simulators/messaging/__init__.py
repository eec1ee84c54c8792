"""SMS and push services."""

from simulators.messaging.sms import AfricasTalking, Twilio
from simulators.world import World


async def install(world: World) -> None:
    services = {"africastalking": AfricasTalking(world), "twilio": Twilio(world)}
    world.services |= services
    world.settings["notify"] = {name: service.settings for name, service in services.items()}
