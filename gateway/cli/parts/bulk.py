"""The jobs that check and send uploaded files of requests."""

from functools import partial

from gateway.cli.process import Process
from gateway.edge.jobs import Job
from payments.bulk import checking, sending


async def attach(process: Process) -> None:
    process.jobs += [
        Job("bulk names", partial(checking.check_names, process.core), 5, "bulk_uploads"),
        Job("bulk sending", partial(sending.send_due, process.core), 1, "bulk_uploads"),
    ]
