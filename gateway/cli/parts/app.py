"""The payer app."""

from gateway.cli.process import Process
from gateway.web.app.pages import pages
from gateway.web.pages import mount


async def attach(process: Process) -> None:
    mount(process.app, process.core, pages)
