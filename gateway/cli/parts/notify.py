"""The outbox's workers, and the lanes that are configured."""

from collections.abc import Iterator

import aiohttp

from gateway.cli.process import Process
from gateway.edge.jobs import Job
from gateway.notify import push, sms, ussd, webhooks
from gateway.notify.courier import Courier
from gateway.notify.fanout import FanOut
from gateway.notify.guarded import GuardedClient
from gateway.notify.lanes import Lane


async def attach(process: Process) -> None:
    if not process.works:
        return
    core, settings, cleanup = process.core, process.settings, process.cleanup

    def prompter() -> ussd.Prompter | None:
        return process.prompter

    # Each lane bounds its own sends, so a shared limit could only let one starve another.
    http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
    await cleanup.enter_async_context(http)
    guarded = GuardedClient(settings.notify.allowed_networks)
    cleanup.push_async_callback(guarded.close)
    lanes = [
        *sms.lanes(core, http),
        ussd.lane(core, prompter),
        *_push_lanes(process, http, guarded),
        webhooks.lane(core, guarded),
    ]
    courier = Courier(core.db, lanes, settings.notify.send_timeout_s)
    process.drains.append(courier.close)
    process.jobs += [
        Job("fan-out", FanOut(core, prompter).run_once, every_s=1, woken_by="outbox"),
        Job("courier", courier.run_once, every_s=0.5, woken_by="deliveries"),
    ]


def _push_lanes(
    process: Process, http: aiohttp.ClientSession, guarded: GuardedClient
) -> Iterator[Lane]:
    core, notify = process.core, process.settings.notify
    if notify.fcm:
        from gateway.notify.push.fcm import FcmSender

        yield push.lane(core, "fcm", notify.fcm.concurrency, FcmSender(notify.fcm, http))
    if notify.apns:
        from gateway.notify.push.apns import ApnsSender

        apns = ApnsSender(notify.apns)
        process.cleanup.push_async_callback(apns.close)
        yield push.lane(core, "apns", notify.apns.concurrency, apns)
    if notify.webpush:
        from gateway.notify.push.webpush import WebPushSender

        web = WebPushSender(notify.webpush, guarded)
        yield push.lane(core, "webpush", notify.webpush.concurrency, web)
