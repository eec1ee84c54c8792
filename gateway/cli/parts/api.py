"""The JSON APIs, and the jobs that keep requests and keys tidy."""

from functools import partial

from gateway.api import mounting, openapi
from gateway.cli.process import Process
from gateway.edge.jobs import Job
from payments import housekeeping, paying


async def attach(process: Process) -> None:
    mounting.mount(process.app, process.core)
    openapi.mount(process.app, process.settings.public_url)
    process.jobs += [
        Job("expiry", partial(paying.expire_due, process.core), every_s=0.5),
        Job("housekeeping", partial(housekeeping.prune, process.core), every_s=300),
    ]
