"""The scheduler."""

from functools import partial

from gateway.cli.process import Process
from gateway.edge.jobs import Job
from payments.schedules import scheduler


async def attach(process: Process) -> None:
    process.jobs.append(Job("scheduler", partial(scheduler.run_due, process.core), every_s=1))
