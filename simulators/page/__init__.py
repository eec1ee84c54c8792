"""The page with a till, a feature phone and a smartphone."""

from simulators.world import World


async def install(world: World) -> None:
    pass
