"""What the simulated services share: one HTTP server, the phones, and the gateway's address."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aiohttp import ClientSession, web

from simulators.inbox import Inbox


@dataclass
class World:
    url: str
    gateway_url: str
    # Survives a restart of the demo: keys, and providers' own records.
    state_dir: Path
    client: ClientSession
    # Unwound when the world stops.
    cleanup: AsyncExitStack
    app: web.Application = field(default_factory=web.Application)
    inbox: Inbox = field(default_factory=Inbox)
    # Gateway settings that point at these services, by section, as in the TOML file.
    settings: dict[str, Any] = field(default_factory=dict)
    # The content of demo.json. Each service adds its own entries.
    demo: dict[str, Any] = field(default_factory=dict)
    # Running services by name, for tests and fault runs that steer them.
    services: dict[str, Any] = field(default_factory=dict)
