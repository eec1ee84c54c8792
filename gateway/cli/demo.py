"""The whole system on loopback: embedded servers, a gateway, the simulators and sample data."""

import gc
import json
import pkgutil
import shlex
import socket
import sys
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from config.settings import SettingsError, exact_settings
from gateway.cli import samples
from gateway.cli.embedded import Embedded
from gateway.cli.options import listen
from gateway.cli.process import run_process, stop_signal
from gateway.cli.sandbox import sandbox_settings, write_private, write_settings
from gateway.edge.logs import configure_logs
from payments.core import Core
from payments.migrations import migrate
from simulators.server import run_world, url_of
from simulators.world import World


@dataclass
class Demo:
    core: Core
    world: World
    customers: int
    # The content of demo.json.
    listing: dict[str, Any]
    # Kept from one start to the next, for secrets that the database holds only as hashes.
    remembered: dict[str, Any]
    # Further things to try, as (what, where) pairs.
    pointers: list[tuple[str, str]] = field(default_factory=list)


def _beside(gateway: socket.socket) -> socket.socket:
    try:
        return listen("127.0.0.1", gateway.getsockname()[1] + 1)
    except SettingsError:
        return listen("127.0.0.1", 0)


async def run_demo(
    servers: Embedded, gateway: socket.socket, data_dir: Path, customers: int
) -> None:
    configure_logs("warning")
    stopped = stop_signal()
    listing_file, memory_file = data_dir / "demo.json", data_dir / "remembered.json"
    listing_file.unlink(missing_ok=True)
    await migrate(servers.database_url())
    async with run_world(_beside(gateway), url_of(gateway), data_dir / "world") as world:
        values = sandbox_settings(world, servers.database_url(), servers.redis_url)
        values["http"]["shutdown_grace_s"] = 3
        write_settings(data_dir / "dialpay.toml", values)
        async with run_process(exact_settings(values), gateway) as process:
            world.demo |= {
                "base_url": world.gateway_url,
                "simulator_url": world.url,
                "database_url": servers.database_url(),
                "redis_url": servers.redis_url,
                "config": str(data_dir.resolve() / "dialpay.toml"),
            }
            remembered = json.loads(memory_file.read_text()) if memory_file.exists() else {}
            demo = Demo(process.core, world, customers, world.demo, remembered)
            # In name order, so the others find what `accounts` has made.
            for module in pkgutil.iter_modules(samples.__path__):
                await import_module(f"{samples.__name__}.{module.name}").add(demo)
            write_private(memory_file, json.dumps(remembered))
            write_private(listing_file, json.dumps(demo.listing, indent=2))
            print(_welcome(demo, data_dir), flush=True)
            gc.freeze()
            await stopped()


def _welcome(demo: Demo, data_dir: Path) -> str:
    listing = demo.listing
    merchant, customer = listing["merchants"][0], listing["customers"][0]
    dialpay = shlex.quote(str(Path(sys.executable).with_name("dialpay")))
    body = json.dumps({"msisdn": customer["msisdn"], "amount": "250.00", "currency": "KES"})
    pointers = "".join(f"\n  {what}\n    {where}\n" for what, where in demo.pointers)
    return f"""
Dialpay is running. All money here is simulated. Ctrl-C stops it.

  Open the simulator: a till, a feature phone and a smartphone
    {listing["simulator_url"]}/

  Or dial in as {customer["name"]}, PIN {customer["pin"]}, who starts with a request waiting
    {dialpay} dial --data-dir {shlex.quote(str(data_dir.resolve()))}

  Ask for more money as {merchant["name"]}
    curl -s {listing["base_url"]}/v1/payment-requests \\
      -H 'Authorization: Bearer {merchant["api_key"]}' \\
      -H "Idempotency-Key: $(date +%s)" -d {shlex.quote(body)}

  Read the phone's messages
    curl -s {listing["simulator_url"]}/phones/{customer["msisdn"]}/messages
{pointers}
  Audit the books
    {dialpay} verify --config {shlex.quote(listing["config"])}

Every key, number and address is in {data_dir / "demo.json"}
"""
