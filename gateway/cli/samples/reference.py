"""Points to the API reference."""

from gateway.cli.demo import Demo


async def add(demo: Demo) -> None:
    demo.pointers.append(("Read the API reference", f"{demo.world.gateway_url}/docs"))
