"""Puts the flows, the store and the payments core together."""

from pkgutil import resolve_name

from redis.asyncio import Redis

from config.menus import MenuSettings
from config.settings import Settings, SettingsError
from menus.engine.codes import Directory
from menus.engine.dialogues import Dialogues
from menus.engine.flow import Flow, FlowError
from menus.flows import payer
from menus.wording.refusals import explain
from payments.core import Core
from payments.errors import Unavailable, Unconfirmed
from sessions.store import Store


def load_flow(path: str) -> Flow:
    """From `module:name`."""
    try:
        flow = resolve_name(path)
    except (ImportError, AttributeError, ValueError, FlowError) as error:
        raise SettingsError(f"Cannot load the flow {path}: {error}") from None
    if not isinstance(flow, Flow):
        raise SettingsError(f"Cannot load the flow {path}: it is not a Flow.")
    return flow


def load_directory(settings: MenuSettings, service_code: str) -> Directory:
    own = {code: load_flow(path) for code, path in settings.flows.items()}
    try:
        return Directory(payer.flow, {service_code: payer.flow} | own)
    except FlowError as error:
        raise SettingsError(f"Bad menus.flows: {error}") from None


def build_dialogues(settings: Settings, redis: Redis, core: Core) -> Dialogues:
    return Dialogues(
        load_directory(settings.menus, settings.ussd.service_code),
        Store(redis, settings.menus.dialogue_lifetime_s),
        settings.menus,
        mac_key=core.keys.mac("dialogue entries"),
        services=core,
        explain=explain,
        outages=(Unavailable, Unconfirmed),
    )
