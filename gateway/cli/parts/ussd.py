"""Connects the configured aggregators and SMPP links to the menus."""

from aiohttp import ClientSession

from gateway.cli.process import Process
from gateway.ussd.callbacks import CallbackUrl
from gateway.ussd.dialects import DIALECTS
from gateway.ussd.lines import InFlight, Line
from gateway.ussd.mtn_push import MtnPusher
from gateway.ussd.prompts import Prompts, Pusher
from menus.service import build_dialogues


async def attach(process: Process) -> None:
    settings, cleanup = process.settings, process.cleanup
    dialogues = build_dialogues(settings, process.redis, process.core)
    in_flight: InFlight = {}
    pushers: dict[str, Pusher] = {}
    for name, aggregator in settings.ussd.aggregators.items():
        dialect = DIALECTS[aggregator.dialect]
        line = Line(
            name,
            aggregator,
            settings,
            dialogues,
            in_flight,
            dialect.screen_septets,
            dialect.cumulative,
        )
        CallbackUrl(line, aggregator, settings.http.trusted_proxies).mount(process.app)
        if key := aggregator.push_api_key:
            client = await cleanup.enter_async_context(ClientSession())
            pusher = MtnPusher(line, client, str(aggregator.push_url), key.get_secret_value())
            pushers |= dict.fromkeys(aggregator.push_prefixes, pusher)
    for name, link in settings.ussd.smpp.items():
        from gateway.ussd.smpp import SmppConnection  # Its library starts threads of its own.

        connection = SmppConnection(Line(name, link, settings, dialogues, in_flight), link)
        await cleanup.enter_async_context(connection.running())
        pushers |= dict.fromkeys(link.push_prefixes, connection)
    process.prompter = Prompts(pushers)
