"""Payment providers, each with its own record of the money moved."""

from simulators.providers.controls import control_routes
from simulators.providers.momo import Momo
from simulators.providers.mpesa import Mpesa
from simulators.providers.operator_wallet import OperatorWallet
from simulators.providers.stripe import Stripe
from simulators.world import World


async def install(world: World) -> None:
    configured = (Mpesa(world), Momo(world), Stripe(world))
    # The operator's wallet replaces ours, so it is configured only by those who want that.
    for simulator in (*configured, OperatorWallet(world)):
        world.app.add_routes(control_routes(simulator))
        world.app.add_subapp(f"/providers/{simulator.name}/api", simulator.api)
        world.services[simulator.name] = simulator
    world.settings["providers"] = {simulator.name: simulator.settings for simulator in configured}
    world.demo["provider_customers"] = {"mpesa": "+254722000001", "momo": "+256772000001"}
