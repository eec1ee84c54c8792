"""Payment providers, each with its own record of the money moved."""

from simulators.world import World


async def install(world: World) -> None:
    pass
