import dataclasses

import pytest
from pydantic import SecretStr

from payments import pins, sign_in
from payments.errors import Invalid, Refusal
from payments.keys import Keyring


@pytest.fixture
async def stack(start):
    return await start(works=False)


async def answer(core, customer, pin, operation="op"):
    try:
        await pins.check(core, customer.id, customer.msisdn, pin, operation)
    except Refusal as refusal:
        return refusal.code
    return "ok"


async def change(core, customer, old, new, operation, first=False):
    given = (pins.setup_proof if first else pins.proof)(core, customer.id, old)
    await pins.replace(core, customer.id, customer.msisdn, given, new, operation, first=first)


async def end_lock(stack):
    await stack.db.value("UPDATE accounts SET pin_locked_until = now()")


@pytest.mark.parametrize("pin", ["0000", "1234", "9876", "7890", "1212", "1984", "2580", "0001"])
def test_weak_pins_are_refused(pin):
    with pytest.raises(Invalid, match="easy to guess"):
        pins.check_strength(pin, "+254711000001")


async def test_the_same_wrong_pin_counts_once_per_operation(stack):
    amina = await stack.customer()
    tried = [await answer(stack.core, amina, pin) for pin in ("1111", "2222") * 3]
    assert set(tried) == {"wrong_pin"}
    assert await answer(stack.core, amina, "1111", "another") == "pin_locked"
    assert await answer(stack.core, amina, amina.pin) == "pin_locked"


async def test_the_right_pin_clears_the_count(stack):
    amina = await stack.customer()
    tried = [await answer(stack.core, amina, pin) for pin in ("1111", "2222", amina.pin) * 2]
    assert tried == ["wrong_pin", "wrong_pin", "ok"] * 2


async def test_each_round_of_misses_locks_for_longer(stack):
    amina = await stack.customer()
    hours = []
    for round in range(3):
        await end_lock(stack)
        for guess in range(3):
            await answer(stack.core, amina, f"10{round}{guess}")
        hours.append(
            await stack.db.value(
                "SELECT round(extract(epoch FROM pin_locked_until - now()) / 3600, 1)::float8"
                " FROM accounts"
            )
        )
    assert hours[:2] == [0.5, 24] and hours[2] > 24 * 365 * 100
    await pins.unlock(stack.core, amina.id, "test")
    assert await answer(stack.core, amina, amina.pin) == "ok"


async def test_a_change_sent_twice_costs_no_try_and_signs_out(stack):
    amina = await stack.customer()
    for _ in range(2):
        await change(stack.core, amina, amina.pin, "7305", "change")
    assert await stack.db.value("SELECT pin_misses FROM accounts") == []
    assert await answer(stack.core, amina, "7305") == "ok"
    assert (await amina.api.get("/v1/payer/balance")).status == 401


async def test_a_repeated_change_is_no_way_to_guess(stack):
    amina = await stack.customer()
    await change(stack.core, amina, amina.pin, "7305", "change")
    codes = []
    for guess in ("7302", "7303", "7304", "7305"):
        with pytest.raises(Refusal) as refused:
            await change(stack.core, amina, "0000", guess, "change")
        codes.append(refused.value.code)
    assert codes == ["wrong_pin", "wrong_pin", "pin_locked", "pin_locked"]


async def test_a_reset_code_works_only_after_cooling_off_and_only_to_choose_a_pin(stack):
    amina = await stack.customer()
    code = await pins.reset(stack.core, amina.id, "test")
    await pins.unlock(stack.core, amina.id, "test")
    assert (await amina.api.get("/v1/payer/balance")).status == 401
    with pytest.raises(Refusal, match="cooling off"):
        await change(stack.core, amina, code, "7305", "first", first=True)
    await end_lock(stack)
    assert await answer(stack.core, amina, code) == "pin_not_set"
    assert await answer(stack.core, amina, amina.pin) == "pin_not_set"
    await change(stack.core, amina, code, "7305", "first", first=True)
    assert await answer(stack.core, amina, "7305") == "ok"


async def test_a_pin_moves_to_the_newest_key_when_used(stack):
    amina = await stack.customer()
    new_key = {2: SecretStr("n" * 32)}
    both = dataclasses.replace(stack.core, keys=Keyring(stack.core.settings.keys | new_key))
    only_new = dataclasses.replace(stack.core, keys=Keyring(new_key))
    assert await answer(only_new, amina, amina.pin) == "pin_not_set"
    assert await answer(both, amina, amina.pin) == "ok"
    assert await answer(only_new, amina, amina.pin) == "ok"


async def test_a_reset_during_sign_in_leaves_no_session(stack, monkeypatch):
    amina = await stack.customer()
    await sign_in.send_code(stack.core, amina.msisdn, "here")
    code = sign_in.code_for(stack.core, await stack.db.value("SELECT id FROM sign_in_codes"))
    check = pins.check

    async def check_then_reset(*arguments):
        await check(*arguments)
        await pins.reset(stack.core, amina.id, "test")

    monkeypatch.setattr(pins, "check", check_then_reset)
    with pytest.raises(Refusal, match="just changed"):
        await sign_in.as_payer(stack.core, amina.msisdn, code, amina.pin)
