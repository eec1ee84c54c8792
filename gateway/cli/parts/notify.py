"""The outbox's workers, and the lanes that are configured."""

import aiohttp

from gateway.cli.process import Process
from gateway.edge.jobs import Job
from gateway.notify import sms, ussd
from gateway.notify.courier import Courier
from gateway.notify.fanout import FanOut


async def attach(process: Process) -> None:
    if not process.works:
        return
    core, settings, cleanup = process.core, process.settings, process.cleanup

    def prompter() -> ussd.Prompter | None:
        return process.prompter  # type: ignore[no-any-return]

    # Each lane bounds its own sends, so a shared limit could only let one starve another.
    http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
    await cleanup.enter_async_context(http)
    lanes = [*sms.lanes(core, http), ussd.lane(core, prompter)]
    courier = Courier(core.db, lanes, settings.notify.send_timeout_s)
    cleanup.push_async_callback(courier.close, settings.http.shutdown_grace_s)
    process.jobs += [
        Job("fan-out", FanOut(core, prompter).run_once, every_s=1, woken_by="outbox"),
        Job("courier", courier.run_once, every_s=0.5, woken_by="deliveries"),
    ]
