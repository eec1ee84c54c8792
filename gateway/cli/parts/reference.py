"""The API reference."""

from gateway.cli.process import Process
from gateway.web.pages import mount
from gateway.web.reference.pages import reference_pages


async def attach(process: Process) -> None:
    mount(process.app, process.core, reference_pages())
