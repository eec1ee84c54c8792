"""Providers' callbacks, and the jobs that see attempts through."""

from functools import partial

from gateway.api import callbacks
from gateway.cli.process import Process
from gateway.edge.jobs import Job
from payments.settlement import deadlines
from payments.settlement.runner import Runner


async def attach(process: Process) -> None:
    core = process.core
    callbacks.mount(process.app, core)
    for provider in core.providers:
        runner = Runner(core, provider)
        process.jobs.append(
            Job(f"attempts:{provider.name}", runner.run_once, every_s=0.25, woken_by="attempts")
        )
        process.cleanup.push_async_callback(runner.drain, process.settings.http.shutdown_grace_s)
    process.jobs.append(Job("deadlines", partial(deadlines.enforce, core), every_s=1))
