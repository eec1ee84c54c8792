"""What `dialpay doctor` checks. It moves no money, sends no message and changes no row."""

from collections.abc import AsyncIterator
from pathlib import Path

from config.settings import Settings
from gateway.cli.doctor import database, services, settings_file, state
from gateway.cli.doctor.findings import Finding
from gateway.cli.redis import connect_redis
from payments.core import open_core


async def examine(settings: Settings, path: Path) -> AsyncIterator[Finding]:
    for finding in settings_file.examine(settings, path):
        yield finding
    usable = True
    async for finding in database.examine(settings):
        usable &= not finding.blocks
        yield finding
    async with connect_redis(settings) as redis, open_core(settings, redis) as core:
        if usable:
            async for finding in state.examine(core):
                yield finding
        async for finding in services.examine(core, redis):
            yield finding
