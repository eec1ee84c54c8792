"""Handsets and aggregators."""

from simulators.world import World


async def install(world: World) -> None:
    pass
