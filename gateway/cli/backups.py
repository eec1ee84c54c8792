"""Dumps and restores, made by PostgreSQL's own programs."""

import asyncio
import os
import shutil
import tempfile
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gateway.cli.embedded import POSTGRES_MAJOR, postgres_program
from payments import migrations
from payments.core import Core
from payments.errors import Conflict, Invalid, Unavailable
from payments.settlement import halt


async def _program(core: Core, name: str) -> str:
    """The bundled programs have no TLS, and write SQL for their own version of the server."""
    [(major, encrypted)] = await core.db.rows(
        "SELECT current_setting('server_version_num')::int / 10000, ssl"
        " FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    )
    if str(major) == POSTGRES_MAJOR and not encrypted:
        return str(postgres_program(name))
    if installed := shutil.which(name):
        return installed
    raise Invalid("no_program", f"{name} is not on PATH. Install PostgreSQL {major}'s client.")


async def _run(core: Core, name: str, *arguments: str | Path) -> None:
    url, environment = core.settings.session_database_url, dict(os.environ)
    # Other users can read a command line.
    if password := urlsplit(url).password:
        url, environment["PGPASSWORD"] = url.replace(f":{password}@", "@", 1), unquote(password)
    process = await asyncio.create_subprocess_exec(
        *(await _program(core, name), "--no-password", f"--dbname={url}", *arguments),
        env=environment,
        stderr=asyncio.subprocess.PIPE,
    )
    _, complaint = await process.communicate()
    if process.returncode:
        said = complaint.decode(errors="replace").strip()[:1000]
        raise Unavailable("program_failed", f"Nothing was changed. {said}")


async def _is_empty(core: Core) -> bool:
    return not await core.db.value("SELECT true FROM pg_tables WHERE schemaname = current_schema")


async def back_up(core: Core, target: Path) -> None:
    """The file appears whole or not at all, and only its owner can read it."""
    if target.exists():
        raise Conflict("file_exists", f"{target} exists. Give each backup a name of its own.")
    if await _is_empty(core):
        raise Conflict("database_empty", "The database is empty. Are these the right settings?")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".dialpay-") as aside:
            (draft := Path(aside, "dump")).touch(0o600)
            await _run(core, "pg_dump", "--format=custom", "--file", draft)
            draft.rename(target)
    except OSError as error:
        raise Invalid("cannot_write", f"Cannot write {target}: {error.strerror}.") from None


async def restore(core: Core, source: Path, actor: str) -> datetime:
    """Returns a time no later than the backup's."""
    if not await _is_empty(core):
        raise Conflict(
            "database_not_empty",
            "The database is not empty, and is left alone. Create a new one and point the"
            " settings at it: the old one may hold payments that the backup lacks.",
        )
    options = "--single-transaction", "--no-owner", "--no-privileges"
    await _run(core, "pg_restore", *options, source.absolute())
    await migrations.migrate(core.settings.session_database_url)
    # Noted now, or the first worker would halt sends again after they have been resumed.
    await core.db.value("SELECT sends_halted()")
    await halt.halt(core.db, f"Restored from {source.name}", actor)
    latest: datetime = await core.db.value(
        "SELECT coalesce((SELECT created_at FROM requests ORDER BY id DESC LIMIT 1),"
        " (SELECT min(applied_at) FROM migrations))"
    )
    return latest
