"""Someone to sign in to each console as."""

from gateway.cli.demo import Demo
from payments.console_users import sessions, users
from payments.core import Core

_PASSWORD = "mango-ladder-sunrise"


async def _enrol(core: Core, merchant_id: str | None, role: users.Role) -> None:
    if any(user.username == role for user in await users.of(core.db, merchant_id)):
        return
    token = (await users.add(core, merchant_id, role, role, "demo")).rpartition("/")[2]
    login = await sessions.invited(core, token, as_operator=merchant_id is None)
    factor = sessions.factor_to_enrol(core, login)
    await sessions.accept(core, login, _PASSWORD, factor.now() if factor else "", "demo")
    if factor:
        # Enrolling used up the code that is showing, which a visitor is about to type.
        await core.db.value("UPDATE console_users SET totp_step = 0 WHERE id = $1", login.id)


async def add(demo: Demo) -> None:
    core, url = demo.core, demo.world.gateway_url
    staff = []
    roles: tuple[users.Role, ...] = ("owner", "cashier")
    for merchant in demo.listing["merchants"]:
        for role in roles:
            await _enrol(core, merchant["id"], role)
            staff.append({"till": merchant["till"], "username": role, "password": _PASSWORD})
    await _enrol(core, None, "operator")
    sealed = await core.db.value(
        "SELECT totp_secret FROM console_users WHERE merchant_id IS NULL AND username = 'operator'"
    )
    code_url = f"{demo.world.url}/authenticator"
    demo.listing["merchant_console"] = {"url": f"{url}/merchant/", "users": staff}
    demo.listing["operator_console"] = {
        "url": f"{url}/operator/",
        "username": "operator",
        "password": _PASSWORD,
        "totp_secret": core.keys.unseal(sealed),
        "code_url": code_url,
    }
    demo.pointers += [
        (
            f"Open the merchant console as owner or cashier, password {_PASSWORD}",
            f"{url}/merchant/sign-in?till={staff[0]['till']}",
        ),
        (
            f"Open the operator console as operator, same password, with the code at {code_url}",
            f"{url}/operator/",
        ),
    ]
