"""What each key still protects, and moving it to the active one."""

from collections import Counter
from dataclasses import dataclass

from cryptography.fernet import InvalidToken

from config.settings import Settings
from payments import webhooks
from payments.console_users import users
from payments.core import Core
from payments.database import Queries
from payments.errors import Conflict
from payments.keys import Keyring

_SEALED = """
    SELECT convert_to(sealed, 'UTF8')
    FROM webhook_endpoints, unnest(ARRAY[secret, previous_secret]) AS sealed
    WHERE sealed IS NOT NULL
    UNION ALL SELECT totp_secret FROM console_users WHERE totp_secret IS NOT NULL
"""


@dataclass(frozen=True)
class Usage:
    # By key version, which may be one that the settings no longer hold.
    pins: dict[int, int]
    # Under None are those that no configured key opens.
    secrets: dict[int | None, int]


def _each_key(settings: Settings) -> dict[int, Keyring]:
    return {version: Keyring({version: key}) for version, key in settings.keys.items()}


def _fingerprints(settings: Settings) -> tuple[list[int], list[bytes]]:
    keys = _each_key(settings)
    return list(keys), [key.mac("fingerprint") for key in keys.values()]


async def check(db: Queries, settings: Settings) -> None:
    """Under a mistaken key every PIN would be wrong, and payers would lock themselves out."""
    if version := await db.value(
        "SELECT version FROM key_fingerprints"
        " JOIN unnest($1::int[], $2::bytea[]) AS given (version, fingerprint) USING (version)"
        " WHERE key_fingerprints.fingerprint <> given.fingerprint",
        *_fingerprints(settings),
    ):
        raise Conflict(
            "key_changed",
            f"keys.{version} is not the key that this database knows by that number."
            " Put the original back. A new key needs a new number.",
        )


async def register(db: Queries, settings: Settings) -> None:
    await db.value(
        "INSERT INTO key_fingerprints SELECT * FROM unnest($1::int[], $2::bytea[])"
        " ORDER BY 1 ON CONFLICT DO NOTHING",
        *_fingerprints(settings),
    )
    await check(db, settings)


async def next_version(core: Core) -> int:
    used: int = await core.db.value("SELECT coalesce(max(version), 0) FROM key_fingerprints")
    return max(used, *core.settings.keys) + 1


def _opener(keys: dict[int, Keyring], sealed: bytes) -> int | None:
    for version, key in keys.items():
        try:
            key.unseal(sealed)
        except InvalidToken:
            continue
        return version
    return None


async def usage(core: Core) -> Usage:
    pins = await core.db.rows(
        "SELECT pin_key_version, count(*) FROM accounts WHERE pin_state <> 'none' GROUP BY 1"
    )
    keys = _each_key(core.settings)
    secrets = Counter(_opener(keys, sealed) for (sealed,) in await core.db.rows(_SEALED))
    return Usage({row["pin_key_version"]: row["count"] for row in pins}, secrets)


async def reseal(core: Core, actor: str) -> None:
    """PINs cannot follow: only their owners know them, so each moves when it is next used."""
    await register(core.db, core.settings)
    if lost := (await usage(core)).secrets.get(None):
        raise Conflict("key_missing", f"{lost} secrets need a key that is missing. Put it back.")
    await webhooks.reseal(core)
    await users.reseal(core)
    await core.db.value("SELECT audit($1, 'keys.reseal', $2)", actor, str(core.keys.active))
