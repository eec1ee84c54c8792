"""Sessions for payers and guests, opened with an SMS code."""

import hmac

from payments import accounts, credentials, pins
from payments.core import Core
from payments.errors import ActionRequired, Forbidden, Invalid, Unauthenticated
from payments.phones import country_of

PAYER_SESSION_S = 90 * 86_400
GUEST_SESSION_S = 180 * 86_400
UNVERIFIED_GUEST_SESSION_S = 86_400


def code_for(core: Core, code_id: str) -> str:
    return f"{int.from_bytes(core.keys.mac('sign-in code', code_id)) % 10**6:06}"


async def send_code(core: Core, msisdn: str, address: str) -> None:
    """Behaves the same whether or not the number has an account."""
    limits = core.settings.limits
    country = country_of(msisdn)
    if country not in limits.code_countries:
        raise Invalid("country_not_served", f"Codes are not sent to numbers in {country}.")
    caps = {
        "number": limits.codes_per_number_per_hour,
        "address": limits.codes_per_address_per_hour,
        "country": limits.codes_per_country_per_hour,
        "day": limits.codes_per_day,
        "lifetime_s": limits.code_lifetime_s,
    }
    await core.db.value("SELECT new_sign_in_code($1, $2, $3, $4)", msisdn, country, address, caps)


def _bad_code() -> Unauthenticated:
    return Unauthenticated("invalid_code", "The code is wrong, used or expired.")


async def _try_code(core: Core, msisdn: str, code: str) -> str:
    """The try is committed before the comparison, so parallel guesses gain nothing."""
    code_id: str | None = await core.db.value(
        "UPDATE sign_in_codes SET tries = tries + 1"
        " WHERE msisdn = $1 AND tries < $2 AND expires_at > now() RETURNING id",
        msisdn,
        core.settings.limits.code_tries,
    )
    given = "".join(code.split()).encode()
    if code_id is None or not hmac.compare_digest(code_for(core, code_id).encode(), given):
        raise _bad_code()
    return code_id


async def _use_up(core: Core, code_id: str) -> None:
    if not await core.db.value("DELETE FROM sign_in_codes WHERE id = $1 RETURNING true", code_id):
        raise _bad_code()


async def payer_token(core: Core, account_id: str) -> str:
    return await credentials.issue(
        core.db, "payer", account_id=account_id, lifetime_s=PAYER_SESSION_S
    )


async def as_payer(core: Core, msisdn: str, code: str, pin: str) -> str:
    code_id = await _try_code(core, msisdn, code)
    account = await accounts.find_or_open(core, msisdn)
    if core.settings.wallets and not account.registered:
        raise ActionRequired("not_registered", "This number is not registered yet.")
    await pins.check(core, account.id, msisdn, pin, code_id)
    await _use_up(core, code_id)
    token = await payer_token(core, account.id)
    # A new PIN or a detached number revokes only the sessions that exist by then.
    if not await core.db.value(
        "SELECT true FROM accounts WHERE id = $1 AND msisdn = $2 AND pin_state = $3"
        " AND pin_changed_by IS NOT DISTINCT FROM $4 FOR SHARE",
        *(account.id, msisdn, account.pin_state, account.pin_changed_by),
    ):
        raise Unauthenticated("account_changed", "The account has just changed; sign in again.")
    return token


async def register(
    core: Core, msisdn: str, code: str, name: str, pin: str, language: str | None = None
) -> str:
    # Checked first, so that a weak PIN does not cost a try of the code.
    accounts.clean_name(name)
    pins.check_strength(pin, msisdn)
    await _use_up(core, await _try_code(core, msisdn, code))
    account = await accounts.register(core, msisdn, name, pin, language=language)
    return await payer_token(core, account.id)


async def as_guest(core: Core, msisdn: str, code: str | None) -> str:
    """Without a code, the session is tied to no account."""
    if code is None:
        return await credentials.issue(
            core.db, "guest", holder=msisdn, lifetime_s=UNVERIFIED_GUEST_SESSION_S
        )
    await _use_up(core, await _try_code(core, msisdn, code))
    account = await accounts.find_or_open(core, msisdn)
    if not account.active:
        raise Forbidden("account_frozen", "This account is frozen.")
    return await credentials.issue(
        core.db, "guest", account_id=account.id, holder=msisdn, lifetime_s=GUEST_SESSION_S
    )
