from decimal import Decimal

import pytest
from msgspec.structs import replace

from payments.errors import Unavailable
from payments.providers.base import State


@pytest.fixture
def name():
    return "operator_wallet"


@pytest.mark.parametrize(
    ("status", "category", "ambiguous"),
    [
        *((status, "invalid", False) for status in (400, 401, 403, 404, 422)),
        (429, "retryable", False),
        (500, "retryable", True),
        (503, "retryable", True),
        (409, "unknown", True),
        (202, "unknown", True),
    ],
)
async def test_answers_to_a_debit(rig, status, category, ambiguous):
    rig.script("/transactions", status, {"code": "theirs"})
    _, report = await rig.send()
    assert (report.state, report.category, report.ambiguous) == (State.ERROR, category, ambiguous)


async def test_a_repeated_debit_takes_the_money_once(rig):
    order, first = await rig.send()
    assert await rig.provider.send(order) == first
    assert rig.simulator.balance(rig.msisdn) == Decimal("9849.50")
    assert (await rig.provider.send(replace(order, amount=1))).category == "unknown"


async def test_a_wallet_cannot_be_overdrawn_or_missing(rig):
    assert (await rig.send(amount=10_000_01))[1].code == "insufficient_funds"
    assert (await rig.send(msisdn="+254711000901"))[1].code == "no_account"


async def test_a_cancelled_key_stops_a_debit_that_arrives_later(rig):
    order = rig.order()
    assert (await rig.provider.cancel(order)).state is State.FAILED
    assert (await rig.provider.send(order)).state is State.FAILED
    assert rig.simulator.charges() == []


async def test_a_proxys_404_is_not_the_wallets(rig):
    rig.script("/transactions", 404, "nginx")
    assert (await rig.provider.look_up(rig.order())).state is State.ERROR


async def test_pin_checks(rig):
    tries = [
        ("2580", "a"),
        ("1111", "b"),
        ("1111", "b"),
        ("2222", "b"),
        ("3333", "c"),
        ("2580", "d"),
    ]
    verdicts = [await rig.provider.check_pin(rig.msisdn, *each) for each in tries]
    assert verdicts == ["ok", "wrong_pin", "wrong_pin", "wrong_pin", "pin_locked", "pin_locked"]
    assert await rig.provider.check_pin("+254711000901", "2580", "e") == "no_account"


@pytest.mark.parametrize("status", [200, 400, 500])
async def test_a_pin_echoed_by_the_wallet_reaches_no_error(rig, status):
    rig.script("/pin-checks", status, {"result": "9731", "code": "9731"})
    with pytest.raises(Unavailable) as refusal:
        await rig.provider.check_pin(rig.msisdn, "9731", "a")
    assert "9731" not in f"{refusal.value} {refusal.value.__context__.__context__}"


async def test_names(rig):
    assert await rig.provider.name_of(rig.msisdn) == "Wanjiru Kamau"
    assert await rig.provider.name_of("+254711000901") is None
