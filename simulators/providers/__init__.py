"""Payment providers, each with its own record of the money moved."""

from simulators.providers.controls import control_routes
from simulators.providers.momo import Momo
from simulators.providers.mpesa import Mpesa
from simulators.providers.operator_wallet import OperatorWallet
from simulators.providers.stripe import Stripe
from simulators.world import World

# Simulated payers answer at once, so the gateway need not be as patient as with real ones.
_BRISK_SETTLEMENT = {
    "dialogue_close_s": 0.5,
    "first_retry_s": 0.1,
    "first_poll_s": 1,
    "slowest_poll_s": 2,
    "polls_per_s": 500,
    "lease_s": 5,
    "escalate_unknown_after_s": 15,
    "reconcile_every_s": 300,
}


async def install(world: World) -> None:
    configured = (Mpesa(world), Momo(world), Stripe(world))
    # The operator's wallet replaces ours, so it is configured only by those who want that.
    for simulator in (*configured, OperatorWallet(world)):
        world.app.add_routes(control_routes(simulator))
        world.app.add_subapp(f"/providers/{simulator.name}/api", simulator.api)
        world.services[simulator.name] = simulator
    world.settings["providers"] = {simulator.name: simulator.settings for simulator in configured}
    world.settings["settlement"] = dict(_BRISK_SETTLEMENT)
    world.demo["provider_customers"] = {"mpesa": "+254722000001", "momo": "+256772000001"}
