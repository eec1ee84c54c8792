"""Handsets, aggregators and networks."""

import hmac
import secrets
from typing import Any

from simulators.ussd.mtn import MtnOutbound
from simulators.ussd.network import Network
from simulators.ussd.phone import Phone, PhoneError, Screen
from simulators.ussd.script import Caller, ScriptError
from simulators.ussd.smsc import Smsc
from simulators.ussd.wires import HTTP_WIRES, WIRES
from simulators.world import World

__all__ = [
    "HTTP_WIRES",
    "WIRES",
    "Caller",
    "Phone",
    "PhoneError",
    "Screen",
    "ScriptError",
    "install",
]

SERVICE_CODE, EXAMPLE_SERVICE_CODE = "*384*1#", "*384*2#"


def _secret(world: World, purpose: str) -> str:
    seed = world.state_dir / "ussd.seed"
    if not seed.exists():
        seed.write_text(secrets.token_hex())
    return hmac.new(seed.read_bytes(), purpose.encode(), "sha256").hexdigest()[:32]


async def install(world: World) -> None:
    aggregators: dict[str, dict[str, Any]] = {
        name: {"dialect": name, "secret": _secret(world, name)} for name in HTTP_WIRES
    }
    urls = {
        name: f"{world.gateway_url}/ussd/{name}/{aggregator['secret']}"
        for name, aggregator in aggregators.items()
    }
    network = Network(world.inbox)
    mtn_key, mtn_path = _secret(world, "mtn push"), "/mtn/v1/messages/ussd/outbound"
    login = {"system_id": "dialpay", "password": _secret(world, "smpp")[:8]}
    smsc = world.services["smsc"] = Smsc(network, f"{world.url}/smsc", **login)
    smsc_port = await world.cleanup.enter_async_context(smsc.listening())

    routes = world.app.router
    routes.add_put("/phones/{msisdn}/ussd", network.switch)
    routes.add_post("/phones/{msisdn}/ussd/prompt", network.open_prompt)
    routes.add_delete("/phones/{msisdn}/ussd/prompt", network.dismiss_prompt)
    routes.add_post(mtn_path, MtnOutbound(network, mtn_key, urls["mtn"]).push)
    routes.add_post("/smsc", smsc.relay)

    aggregators["mtn"] |= {
        "push_url": world.url + mtn_path,
        "push_api_key": mtn_key,
        "push_prefixes": ["+25471"],
    }
    link = {"host": "127.0.0.1", "port": smsc_port, "push_prefixes": ["+25473"], **login}
    world.settings["ussd"] = {
        "service_code": SERVICE_CODE,
        "aggregators": aggregators,
        "smpp": {"smpp": link},
        "sms_after_prompt_s": 1,
    }
    world.settings["menus"] = {"flows": {EXAMPLE_SERVICE_CODE: "menus.flows.example:flow"}}
    world.demo |= {
        "simulator_url": world.url,
        "service_code": SERVICE_CODE,
        "example_service_code": EXAMPLE_SERVICE_CODE,
        "ussd_urls": urls,
        "smsc_url": f"{world.url}/smsc",
    }
