"""Providers' callbacks, and the jobs that see attempts through and reconcile them."""

from functools import partial

from gateway.api import callbacks
from gateway.cli.process import Process
from gateway.edge.jobs import Job
from payments.settlement import books, cases, deadlines, health, reconciliation
from payments.settlement.runner import Runner


async def attach(process: Process) -> None:
    core = process.core
    callbacks.mount(process.app, core)
    for provider in core.providers:
        runner = Runner(core, provider)
        name = f"attempts:{provider.name}"
        process.jobs.append(Job(name, runner.run_once, every_s=0.25, woken_by=name))
        process.drains.append(runner.drain)
        if provider.capabilities.statement:
            when_due = partial(reconciliation.when_due, core, provider)
            check_s = min(60, process.settings.settlement.reconcile_every_s)
            process.jobs.append(Job(f"reconciliation:{provider.name}", when_due, every_s=check_s))
    process.jobs += [
        Job("deadlines", partial(deadlines.enforce, core), every_s=1),
        Job("returns", partial(cases.return_separate_charges, core), every_s=2),
        Job("debts", partial(books.recover_debts, core), every_s=2),
        Job("provider health", partial(health.publish, core), every_s=10),
    ]
