"""Points to the payer app."""

from gateway.cli.demo import Demo


async def add(demo: Demo) -> None:
    what = "Open the payer app; its sign-in code arrives on the simulator's phones"
    demo.pointers.append((what, f"{demo.world.gateway_url}/app/"))
