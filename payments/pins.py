"""PINs. They leave this module only as keyed MACs; lockout lives in PostgreSQL."""

import re
import secrets
from itertools import pairwise

from payments.core import Core
from payments.errors import ActionRequired, Conflict, Forbidden, Invalid, Refusal

# Lines and corners of the keypad, and other favourites.
_COMMON = {"2580", "0852", "1379", "1397", "1004", "2468", "1357", "1122", "1230", "7410"}
_DETAILS = {
    "wrong_pin": "The PIN is wrong.",
    "pin_locked": "The PIN is locked after too many wrong tries, or a reset is cooling off.",
    "pin_not_set": "This account has no PIN yet.",
}


def check_strength(pin: str, msisdn: str) -> None:
    if not re.fullmatch(r"[0-9]{4,6}", pin):
        raise Invalid("invalid_pin", "A PIN is 4 to 6 digits.")
    steps = {(int(b) - int(a)) % 10 for a, b in pairwise(pin)}
    if (
        steps in ({0}, {1}, {9})
        or re.fullmatch(r"(..+)\1+|19[4-9].|20[0-3].", pin)
        or pin in _COMMON
        or msisdn.endswith(pin)
    ):
        raise Invalid(
            "weak_pin",
            "The PIN is easy to guess: a run, a repeat, a year or the end of the phone number.",
        )


def proof(core: Core, account_id: str, pin: str) -> bytes:
    return core.keys.proof("pin", account_id, pin)


def setup_proof(core: Core, account_id: str, secret: str) -> bytes:
    """For a member number or reset code. Keypads lose case and punctuation; spreadsheets, zeros."""
    plain = re.sub(r"[\W_]", "", secret).upper().lstrip("0")
    return core.keys.proof("pin setup", account_id, plain)


def refusal(code: str, tries_left: int | None = None) -> Refusal:
    if code == "account_frozen":
        return Forbidden(code, "This account is frozen.")
    facts = {} if tries_left is None else {"tries_left": tries_left}
    return ActionRequired(code, _DETAILS[code], **facts)


async def _check(
    core: Core,
    account_id: str,
    given: bytes,
    operation_id: str,
    states: list[str],
    replacement: bytes | None = None,
) -> None:
    [(code, tries_left)] = await core.db.rows(
        "SELECT * FROM check_pin($1, $2, $3, $4, $5, $6)",
        account_id,
        given,
        operation_id,
        core.settings.limits.pin_tries,
        states,
        replacement,
    )
    if code is not None:
        raise refusal(code, tries_left)


async def check(core: Core, account_id: str, msisdn: str, pin: str, operation_id: str) -> None:
    """Raise unless the PIN is right. The same wrong PIN counts once per operation."""
    if core.settings.wallets:
        await _check(core, account_id, proof(core, account_id, pin), operation_id, ["set"])
    else:
        await check_at_operator(core, msisdn, pin, operation_id)


async def check_at_operator(core: Core, msisdn: str, pin: str, operation_id: str) -> None:
    wallet = core.providers.operator_wallet
    answer = await wallet.check_pin(msisdn, pin, operation_id) if wallet else "no_account"
    if answer != "ok":
        raise refusal("pin_not_set" if answer == "no_account" else answer)


async def replace(
    core: Core,
    account_id: str,
    msisdn: str,
    given: bytes,
    new: str,
    operation_id: str,
    *,
    first: bool,
) -> None:
    """Set a new PIN and sign the account out everywhere. A wrong `given` counts as a PIN try.

    `given` is the old PIN's `proof`, or with `first` a member number's or reset code's
    `setup_proof`.
    """
    check_strength(new, msisdn)
    states = ["member_number", "reset_code"] if first else ["set"]
    await _check(core, account_id, given, operation_id, states, proof(core, account_id, new))


async def unlock(core: Core, account_id: str, actor: str) -> None:
    """Does not cut a reset's cooling-off period short."""
    await core.db.value(
        "WITH unlocked AS (UPDATE accounts SET pin_misses = '{}', pin_locked_until = NULL"
        " WHERE id = $1 AND pin_misses <> '{}' RETURNING id)"
        " SELECT audit($2, 'pin.unlock', id) FROM unlocked",
        account_id,
        actor,
    )


async def reset(core: Core, account_id: str, actor: str) -> str:
    """Void the PIN and return a code for the operator to hand over in person.

    The code works after the cooling-off period, in which the owner is warned by SMS.
    """
    code = f"{secrets.randbelow(10**8):08}"
    async with core.db.transaction() as tx:
        if not await tx.value(
            "SELECT true FROM accounts WHERE id = $1 AND pin_state <> 'none' FOR NO KEY UPDATE",
            account_id,
        ):
            raise Conflict("pin_not_set", "This account has never had a PIN.")
        given = setup_proof(core, account_id, code)
        await tx.value("SELECT store_pin($1, $2, 'reset_code')", account_id, given)
        await tx.value(
            "WITH cooling AS (UPDATE accounts SET pin_changed_by = NULL,"
            "  pin_locked_until = now() + make_interval(secs => $2) WHERE id = $1),"
            " revoked AS (DELETE FROM credentials WHERE account_id = $1)"
            " SELECT audit($3, 'pin.reset', $1), announce('account.pin_reset', $1)",
            account_id,
            core.settings.limits.pin_reset_cooling_off_s,
            actor,
        )
    return code
