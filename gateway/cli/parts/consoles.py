"""The merchant and operator consoles."""

import pkgutil
from functools import partial
from importlib import import_module

from gateway.cli.process import Process
from gateway.edge.jobs import Job
from gateway.web import console, merchant, operator
from gateway.web.pages import Pages, mount
from payments.console_users import held_files


async def attach(process: Process) -> None:
    for package in (console, merchant, operator):
        for found in pkgutil.iter_modules(package.__path__):
            values = vars(import_module(f"{package.__name__}.{found.name}")).values()
            mount(process.app, process.core, *(v for v in values if isinstance(v, Pages)))
    process.jobs.append(Job("held files", partial(held_files.prune, process.core), every_s=300))
