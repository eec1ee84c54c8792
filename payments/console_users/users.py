"""Adding, resetting and removing users. Nobody but its owner ever chooses or sees a password."""

import re
import secrets
from datetime import datetime
from hashlib import sha256
from typing import Literal

import pyotp
from msgspec import Struct

from payments import audit
from payments.core import Core
from payments.database import Queries
from payments.errors import Conflict, Invalid, NotFound

Role = Literal["owner", "cashier", "operator"]

INVITATION_DAYS = 3
MOST_PER_MERCHANT = 500
# In a row, with the right password. Then the second factor must be reset.
WRONG_CODES = 10
_USERNAME = re.compile(r"[a-z0-9][a-z0-9._+@-]{1,63}")


class User(Struct, frozen=True):
    id: str
    role: Role
    merchant_id: str | None
    till: str | None
    username: str
    # They have yet to use their latest invitation.
    invited: bool
    totp_misses: int
    signed_in_at: datetime | None

    @property
    def state(self) -> str:
        if self.totp_misses >= WRONG_CODES:
            return "locked"
        return "invited" if self.invited else "active"

    @property
    def actor(self) -> str:
        """Their name in the audit log."""
        return f"staff:{self.till}/{self.username}" if self.till else f"operator:{self.username}"


SELECT = """
    SELECT u.*, m.till, u.invitation_hash IS NOT NULL AS invited
    FROM console_users u LEFT JOIN merchants m ON m.id = u.merchant_id
"""


def _belongs_to(merchant_id: str | None) -> str:
    # Spelled out, because no index serves IS NOT DISTINCT FROM.
    return "u.merchant_id = $1" if merchant_id else "u.merchant_id IS NULL AND $1::text IS NULL"


def plain_username(text: str) -> str:
    return text.strip().lower()


def invitation_hash(token: str) -> bytes:
    return sha256(token.encode(errors="replace")).digest()


async def of(db: Queries, merchant_id: str | None) -> list[User]:
    """A merchant's staff or, with None, the operators."""
    return await db.all(
        User, f"{SELECT} WHERE {_belongs_to(merchant_id)} ORDER BY u.username", merchant_id
    )


async def get(db: Queries, merchant_id: str | None, id_or_username: str) -> User:
    for user in await of(db, merchant_id):
        if plain_username(id_or_username) in (user.id, user.username):
            return user
    raise NotFound("user_not_found", "There is no such user.")


async def add(core: Core, merchant_id: str | None, username: str, role: Role, actor: str) -> str:
    """Returns the invitation: the address at which they choose a password."""
    username = plain_username(username)
    if not _USERNAME.fullmatch(username):
        raise Invalid(
            "invalid_username",
            "A username is 2 to 64 letters, digits or . _ + @ - with no spaces, such as mary.k.",
        )
    async with core.db.transaction() as tx:
        if len(await of(tx, merchant_id)) >= MOST_PER_MERCHANT:
            raise Conflict("too_many_users", f"The limit of {MOST_PER_MERCHANT} users is reached.")
        user_id = await tx.value(
            "INSERT INTO console_users (merchant_id, username, role, totp_secret)"
            " VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING id",
            *(merchant_id, username, role, _new_factor(core) if role == "operator" else None),
        )
        if user_id is None:
            raise Conflict("username_taken", f"There is already a user named {username}.")
        return await _invite(core, tx, await get(tx, merchant_id, user_id), "user.add", actor)


async def reset_password(core: Core, user: User, actor: str) -> str:
    """Voids the password and returns a new invitation. An operator still needs their code."""
    async with core.db.transaction() as tx:
        await tx.value("UPDATE console_users SET password_hash = NULL WHERE id = $1", user.id)
        return await _invite(core, tx, user, "user.reset_password", actor)


async def reset_second_factor(core: Core, operator: User, actor: str) -> str:
    """Voids the authenticator and returns a new invitation, which needs their password."""
    async with core.db.transaction() as tx:
        await tx.value(
            "UPDATE console_users SET totp_secret = $2, totp_step = NULL, totp_misses = 0"
            " WHERE id = $1",
            *(operator.id, _new_factor(core)),
        )
        return await _invite(core, tx, operator, "user.reset_second_factor", actor)


async def remove(core: Core, user: User, actor: str) -> None:
    async with core.db.transaction() as tx:
        await tx.value("DELETE FROM console_users WHERE id = $1", user.id)
        await sign_out_everywhere(tx, user)
        await record(tx, user, "user.remove", actor)


async def sign_out_everywhere(db: Queries, user: User) -> None:
    await db.value("DELETE FROM credentials WHERE holder = $1", user.id)


async def record(db: Queries, user: User, action: str, actor: str) -> None:
    subject = user.merchant_id or user.id
    await audit.record(db, actor, action, subject, username=user.username, role=user.role)


def _new_factor(core: Core) -> bytes:
    return core.keys.seal(pyotp.random_base32())


async def _invite(core: Core, tx: Queries, user: User, action: str, actor: str) -> str:
    token = secrets.token_urlsafe(24)
    await tx.value(
        "UPDATE console_users SET invitation_hash = $2,"
        " invitation_expires_at = now() + make_interval(days => $3) WHERE id = $1",
        *(user.id, invitation_hash(token), INVITATION_DAYS),
    )
    await sign_out_everywhere(tx, user)
    await record(tx, user, action, actor)
    console = "merchant" if user.merchant_id else "operator"
    return f"{core.settings.public_url}/{console}/invitations/{token}"


async def reseal(core: Core) -> int:
    """Seal every second factor under the newest key, so that older keys can be retired."""
    async with core.db.transaction() as tx:
        factors = await tx.rows(
            "SELECT id, totp_secret FROM console_users WHERE role = 'operator' FOR NO KEY UPDATE"
        )
        for user_id, sealed in factors:
            await tx.value(
                "UPDATE console_users SET totp_secret = $2 WHERE id = $1",
                *(user_id, core.keys.seal(core.keys.unseal(sealed))),
            )
    return len(factors)
