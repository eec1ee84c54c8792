"""Signing in, by password or invitation. A refusal never says which part was wrong."""

import pyotp
from msgspec import Struct
from pyotp.exceptions import OTPVerificationError

from payments import credentials, merchants
from payments.console_users import passwords, users
from payments.console_users.users import User
from payments.core import Core
from payments.database import Queries
from payments.errors import Forbidden, NotFound, Unauthenticated
from payments.merchants import Merchant

STAFF_SESSION_S = 12 * 3600
OPERATOR_SESSION_S = 8 * 3600
TRIES_PER_USER_AND_ADDRESS = 10
TRIES_PER_USER = 50
TRIES_PER_ADDRESS = 200
_TRIES_WINDOW_S = 15 * 60


class Staff(Struct, frozen=True):
    session_id: str
    user: User
    merchant: Merchant


class Operator(Struct, frozen=True):
    session_id: str
    user: User


class Login(User, frozen=True):
    """A user with what they must show."""

    password_hash: str | None
    totp_secret: bytes | None
    totp_step: int | None
    invitation_hash: bytes | None

    def __repr__(self) -> str:
        return f"Login({self.id})"


async def _user_of(core: Core, credential: credentials.Credential) -> User:
    user = await core.db.first(User, f"{users.SELECT} WHERE u.id = $1", credential.holder)
    if user is None:
        raise Unauthenticated("unauthenticated", "This user has been removed.")
    return user


async def staff(core: Core, token: str) -> Staff:
    credential = await core.credentials.admit("staff", token)
    user = await _user_of(core, credential)
    return Staff(credential.id, user, await merchants.get(core, str(user.merchant_id)))


async def operator(core: Core, token: str) -> Operator:
    credential = await core.credentials.admit("operator", token)
    return Operator(credential.id, await _user_of(core, credential))


async def sign_in_staff(core: Core, till: str, username: str, password: str, address: str) -> str:
    till, username = "".join(till.split()), users.plain_username(username)
    tries = await _use_try(core, f"{till}/{username}", address)
    login = await core.db.first(
        Login, f"{users.SELECT} WHERE m.till = $1 AND u.username = $2", till, username
    )
    wrong = Forbidden("sign_in_refused", "The till number, username or password is wrong.")
    return await _sign_in(core, login, password, "", tries, wrong)


async def sign_in_operator(
    core: Core, username: str, password: str, code: str, address: str
) -> str:
    username = users.plain_username(username)
    tries = await _use_try(core, f"operator {username}", address)
    login = await core.db.first(
        Login, f"{users.SELECT} WHERE u.merchant_id IS NULL AND u.username = $1", username
    )
    wrong = Forbidden(
        "sign_in_refused", "The username, password or code is wrong. Each code works only once."
    )
    return await _sign_in(core, login, password, code, tries, wrong)


async def _sign_in(
    core: Core, login: Login | None, password: str, code: str, tries: list[str], wrong: Forbidden
) -> str:
    stored = login.password_hash if login and not login.invited else None
    if not await passwords.matches(password, stored) or login is None or stored is None:
        raise wrong
    return await _open(core, login, stored, code, tries, wrong)


async def invited(core: Core, token: str, *, as_operator: bool) -> Login:
    login = await core.db.first(
        Login,
        f"{users.SELECT} WHERE invitation_hash = $1 AND invitation_expires_at > now()"
        " AND (role = 'operator') = $2",
        *(users.invitation_hash(token), as_operator),
    )
    if login is None:
        raise NotFound(
            "invitation_not_found", "This link has been used or has expired. Ask for a new one."
        )
    return login


def factor_to_enrol(core: Core, login: Login) -> pyotp.TOTP | None:
    """Shown only until their app has given its first code."""
    if login.totp_secret is None or login.totp_step is not None:
        return None
    secret = core.keys.unseal(login.totp_secret)
    return pyotp.TOTP(secret, name=login.username, issuer=core.settings.operator_name)


async def accept(core: Core, login: Login, password: str, code: str, address: str) -> str:
    """Use up an invitation. `password` is new unless they still have one."""
    if login.password_hash is None:
        passwords.check_strength(password, login.username)
    tries = await _use_try(core, login.id, address)
    wrong = Forbidden("sign_in_refused", "The password or the code is wrong.")
    if login.password_hash and not await passwords.matches(password, login.password_hash):
        raise wrong
    stored = login.password_hash or await passwords.hashed(password)
    return await _open(core, login, stored, code, tries, wrong)


async def change_password(core: Core, user: User, old: str, new: str, address: str) -> str:
    """Ends every session of theirs, and returns a new one."""
    passwords.check_strength(new, user.username)
    await _use_try(core, user.id, address)
    stored = await core.db.value("SELECT password_hash FROM console_users WHERE id = $1", user.id)
    wrong = Forbidden("wrong_password", "The current password is wrong.")
    if not await passwords.matches(old, stored):
        raise wrong
    replacement = await passwords.hashed(new)
    async with core.db.transaction() as tx:
        if not await tx.value(
            "UPDATE console_users SET password_hash = $3"
            " WHERE id = $1 AND password_hash = $2 AND invitation_hash IS NULL RETURNING true",
            *(user.id, stored, replacement),
        ):
            raise wrong
        await users.sign_out_everywhere(tx, user)
        await users.record(tx, user, "user.change_password", user.actor)
        return await _issue(tx, user)


async def _use_try(core: Core, who: str, address: str) -> list[str]:
    """Counted before the check, so parallel guesses gain nothing, and whether or not `who` exists.

    Someone at one address runs out of tries long before they can lock the user out elsewhere.
    """
    # People type passwords into the wrong box, so the name is not kept as it was typed.
    who = core.keys.mac("sign-in", who).hex()
    names = [f"sign-in:{address}", f"sign-in:{who}", f"sign-in:{who}:{address}"]
    await core.db.rows(
        "SELECT use_allowance(name, most, $3, 'too_many_sign_ins', 'tries in 15 minutes')"
        " FROM unnest($1::text[], $2::integer[]) AS allowance (name, most)",
        *(names, [TRIES_PER_ADDRESS, TRIES_PER_USER, TRIES_PER_USER_AND_ADDRESS], _TRIES_WINDOW_S),
    )
    return names


async def _step_of(core: Core, sealed: bytes, code: str) -> int | None:
    """One step either way allows for a phone's clock, and for slow typing."""
    totp = pyotp.TOTP(core.keys.unseal(sealed))
    now = await core.db.value("SELECT now()")
    try:
        return totp.verify_and_get_timecode("".join(code.split()), for_time=now, valid_window=1)
    except OTPVerificationError:
        return None


async def _open(
    core: Core, login: Login, password_hash: str, code: str, tries: list[str], wrong: Forbidden
) -> str:
    step = login.totp_secret and await _step_of(core, login.totp_secret, code)
    if login.totp_secret and step is None:
        await core.db.value(
            "UPDATE console_users SET totp_misses = totp_misses + 1 WHERE id = $1", login.id
        )
        await users.record(core.db, login, "user.wrong_code", login.actor)
        raise wrong
    async with core.db.transaction() as tx:
        # The update is the check: of a reset since the look-up, and of a code used before.
        if not await tx.value(
            "UPDATE console_users SET password_hash = $2, totp_step = $3, totp_misses = 0,"
            " invitation_hash = NULL, invitation_expires_at = NULL, signed_in_at = now()"
            " WHERE id = $1 AND (totp_step >= $3) IS NOT TRUE AND totp_misses < $4"
            " AND (password_hash, invitation_hash) IS NOT DISTINCT FROM ($5::text, $6::bytea)"
            " RETURNING true",
            *(login.id, password_hash, step, users.WRONG_CODES),
            *(login.password_hash, login.invitation_hash),
        ):
            raise wrong
        for name in tries:
            await tx.value("UPDATE allowances SET used = used - 1 WHERE name = $1", name)
        await users.record(tx, login, "user.sign_in", login.actor)
        return await _issue(tx, login)


async def _issue(db: Queries, user: User) -> str:
    return await credentials.issue(
        db,
        "staff" if user.merchant_id else "operator",
        holder=user.id,
        lifetime_s=STAFF_SESSION_S if user.merchant_id else OPERATOR_SESSION_S,
    )
