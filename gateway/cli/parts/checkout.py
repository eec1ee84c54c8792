"""The checkout and the guest's page."""

from gateway.cli.process import Process
from gateway.web.checkout import GROUPS
from gateway.web.pages import mount


async def attach(process: Process) -> None:
    mount(process.app, process.core, *GROUPS)
