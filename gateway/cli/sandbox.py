"""Settings that point a gateway at embedded servers and simulated services."""

import os
import secrets
from pathlib import Path
from typing import Any

import tomli_w

from simulators.world import World


def write_private(path: Path, text: str) -> None:
    """Whole or not at all, and readable by this user alone."""
    draft = path.with_name(f".{path.name}.new")
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
    draft.replace(path)


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }


def sandbox_settings(world: World, database_url: str, redis_url: str) -> dict[str, Any]:
    key_file = world.state_dir / "gateway.key"
    if not key_file.exists():
        write_private(key_file, secrets.token_urlsafe(32))
    own = {
        "database_url": database_url,
        "redis_url": redis_url,
        "public_url": world.gateway_url,
        "keys": {"1": key_file.read_text()},
        "http": {"port": int(world.gateway_url.rpartition(":")[2]), "public_metrics": True},
    }
    return merged(own, world.settings)


def write_settings(path: Path, values: dict[str, Any]) -> None:
    write_private(path, tomli_w.dumps(values))
