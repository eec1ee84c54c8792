"""An operator's file, kept from its preview until its import."""

from payments.console_users.users import User
from payments.core import Core
from payments.errors import Conflict


async def hold(core: Core, user: User, data: bytes) -> str:
    """Takes the place of their last one."""
    file_id: str = await core.db.value(
        "INSERT INTO held_files (user_id, data, expires_at) VALUES ($1, $2, now() + '1 hour')"
        " ON CONFLICT (user_id) DO UPDATE"
        " SET id = excluded.id, data = excluded.data, expires_at = excluded.expires_at"
        " RETURNING id",
        *(user.id, data),
    )
    return file_id


async def take(core: Core, user: User, file_id: str) -> bytes:
    data: bytes | None = await core.db.value(
        "DELETE FROM held_files WHERE user_id = $1 AND id = $2 AND expires_at > now()"
        " RETURNING data",
        *(user.id, file_id),
    )
    if data is None:
        raise Conflict(
            "file_gone", "That preview has been imported or has expired. Upload the file again."
        )
    return data


async def prune(core: Core) -> bool:
    await core.db.value("DELETE FROM held_files WHERE expires_at < now()")
    return False
