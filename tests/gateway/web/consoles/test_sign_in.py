import asyncio
import dataclasses
import time

import pytest
from pydantic import SecretStr

from payments.console_users import passwords, sessions, users
from payments.errors import Forbidden, Invalid, LimitReached
from payments.keys import Keyring
from tests.support.consoles import PASSWORD, Desk, enrol, unused_code

NEW = "a quite different one"


def sign_in(stack, till, username="owner", password=PASSWORD):
    return Desk(stack).post("/merchant/sign-in", till=till, username=username, password=password)


def sign_in_operator(stack, code, password=PASSWORD):
    return Desk(stack).post("/operator/sign-in", username="operator", password=password, code=code)


async def test_a_refusal_does_not_say_which_part_was_wrong(stack):
    shop = await stack.merchant()
    await enrol(stack, shop)
    await users.add(stack.core, shop.id, "invited", "cashier", "test")
    pages = [
        await sign_in(stack, shop.till, password="not the password"),
        await sign_in(stack, shop.till, "nobody"),
        await sign_in(stack, shop.till, "invited", ""),
        await sign_in(stack, "999999"),
    ]
    assert len({(page.status, page.text) for page in pages}) == 1
    assert pages[0].status == 403 and "not the password" not in pages[0].html
    typed_loosely = await sign_in(stack, f" {shop.till[:3]} {shop.till[3:]}", "Owner ")
    assert typed_loosely.path == "/merchant/"
    stored = await stack.db.value("SELECT max(password_hash) FROM console_users")
    assert stored.startswith("$argon2id$")


@pytest.mark.parametrize("username", ["owner", "nobody"])
async def test_parallel_guesses_are_throttled_whether_or_not_the_user_exists(stack, username):
    shop = await stack.merchant()
    await enrol(stack, shop)
    pages = await asyncio.gather(*(sign_in(stack, shop.till, username, "x") for _ in range(14)))
    assert sorted(page.status for page in pages) == [403] * 10 + [429] * 4
    with pytest.raises(LimitReached):
        await sessions.sign_in_staff(stack.core, shop.till, username, PASSWORD, "127.0.0.1")
    assert await sessions.sign_in_staff(stack.core, shop.till, "owner", PASSWORD, "elsewhere")


async def test_signing_in_uses_up_no_tries(stack, monkeypatch):
    monkeypatch.setattr(sessions, "TRIES_PER_USER_AND_ADDRESS", 1)
    shop = await stack.merchant()
    await enrol(stack, shop)
    assert [(await sign_in(stack, shop.till)).status for _ in range(3)] == [200] * 3


async def test_an_operator_needs_a_code_and_each_works_once(stack):
    desk = await enrol(stack)
    for wrong in ("", "12345", "１２３４５６", desk.factor.at(int(time.time()) - 300)):
        assert (await sign_in_operator(stack, wrong)).status == 403
    code = unused_code(desk)
    assert (await sign_in_operator(stack, code, "not the password")).status == 403
    spaced = f"{code[:3]} {code[3:]}"
    pages = await asyncio.gather(*(sign_in_operator(stack, spaced) for _ in range(3)))
    assert sorted(page.status for page in pages) == [200, 403, 403]


async def test_someone_with_the_password_cannot_guess_codes_for_ever(stack):
    desk = await enrol(stack)
    for address in range(users.WRONG_CODES):
        with pytest.raises(Forbidden):
            await sessions.sign_in_operator(stack.core, "operator", PASSWORD, "0", str(address))
    assert (await sign_in_operator(stack, unused_code(desk))).status == 403
    assert (await stack.cli("user", "list"))[1].split() == ["operator", "locked", "operator"]


async def test_commands_add_reset_and_remove_an_operator(stack):
    async def link(*arguments):
        code, output = await stack.cli("user", *arguments)
        assert code == 0, output
        return output.split()[-1]

    async def factor_at(url):
        login = await sessions.invited(stack.core, url.rpartition("/")[2], as_operator=True)
        return sessions.factor_to_enrol(stack.core, login)

    desk, url = Desk(stack), await link("add", "Operator", "--role", "operator")
    desk.factor = await factor_at(url)
    assert desk.factor.secret in (await desk.get(url)).text
    assert (await desk.get(url.replace("/operator/", "/merchant/"))).status == 404
    entered = await desk.post(url, password=PASSWORD, again=PASSWORD, code=desk.factor.now())
    assert entered.path == "/operator/" and (await desk.get(url)).status == 404

    url = await link("reset-password", "operator")
    assert (await desk.get("/operator/")).path == "/operator/sign-in"
    assert desk.factor.secret not in (await desk.get(url)).text
    assert (await desk.post(url, password=NEW, again=NEW, code="0")).status == 403
    assert (await desk.post(url, password=NEW, again=NEW, code=unused_code(desk))).status == 200

    url = await link("reset-second-factor", "operator")
    factor = await factor_at(url)
    assert factor.secret != desk.factor.secret
    assert (await sign_in_operator(stack, factor.now(), NEW)).status == 403
    assert (await desk.post(url, password=PASSWORD, code=factor.now())).status == 403
    assert (await desk.post(url, password=NEW, code=factor.now())).path == "/operator/"

    await link("remove", "operator")
    assert (await desk.get("/operator/")).path == "/operator/sign-in"


async def test_sessions_end_on_sign_out_a_new_password_and_expiry(stack):
    shop = await stack.merchant()
    desk, stolen = await enrol(stack, shop), Desk(stack)

    async def works(someone):
        return (await someone.get("/merchant/")).path == "/merchant/"

    stolen.cookies = dict(desk.cookies)
    wrong = await desk.post("/merchant/password", current="x", password=NEW, again=NEW)
    assert wrong.status == 403 and await works(stolen)
    await desk.post("/merchant/password", current=PASSWORD, password=NEW, again=NEW)
    assert await works(desk) and not await works(stolen)
    stolen.cookies = dict(desk.cookies)
    await desk.post("/merchant/sign-out")
    assert not await works(stolen)
    await desk.post("/merchant/sign-in", till=shop.till, username="owner", password=NEW)
    assert await works(desk)
    await stack.db.value("UPDATE credentials SET expires_at = expires_at - interval '12 hours'")
    assert not await works(desk)


async def test_an_invitation_expires(stack):
    url = await users.add(stack.core, (await stack.merchant()).id, "mary", "cashier", "test")
    assert (await Desk(stack).get(url)).status == 200
    await stack.db.value("UPDATE console_users SET invitation_expires_at = now()")
    assert (await Desk(stack).post(url, password=PASSWORD, again=PASSWORD)).status == 404


async def test_second_factors_outlive_the_key_that_sealed_them(stack):
    desk, new = await enrol(stack), {2: SecretStr("n" * 43)}
    both = dataclasses.replace(stack.core, keys=Keyring(stack.core.settings.keys | new))
    assert await users.reseal(both) == 1
    only_new = dataclasses.replace(stack.core, keys=Keyring(new))
    assert await sessions.sign_in_operator(
        only_new, "operator", PASSWORD, unused_code(desk), "here"
    )


@pytest.mark.parametrize(
    "weak",
    ["short one", "a" * 12, "123456789012", "Password12345", "wanjiku2027!", "qwertyuiopasdf"],
)
def test_guessable_passwords_are_refused(weak):
    with pytest.raises(Invalid):
        passwords.check_strength(weak, "wanjiku")


async def test_a_password_matches_however_its_accents_are_composed():
    stored = await passwords.hashed("caf\u00e9 au lait chaud")
    assert await passwords.matches("cafe\u0301 au lait chaud", stored)
    assert not await passwords.matches("cafe au lait chaud", stored)
