import csv
import uuid

import pytest

from simulators.providers.faults import Faults
from simulators.server import loopback_socket, run_world

PAYER = "+254711000900"


async def post(world, path, **body):
    async with world.client.post(f"{world.url}/providers/{path}", json=body) as reply:
        return reply.status, await reply.text()


async def get(world, path):
    async with world.client.get(f"{world.url}/providers/{path}") as reply:
        return await (reply.json() if "json" in reply.content_type else reply.text())


async def debit(world, key=None):
    wallet = world.services["operator_wallet"]
    order = {"type": "debit", "msisdn": PAYER, "amount": "150", "currency": "KES", "reference": "A"}
    async with world.client.post(
        f"{wallet.url}/transactions",
        json=order | {"key": key or str(uuid.uuid4())},
        headers={"Authorization": f"Bearer {wallet.settings['token']}"},
    ) as reply:
        return (await reply.json())["status"]


async def open_account(world):
    account = {"msisdn": PAYER, "name": "Wanjiru Kamau", "pin": "2580", "balance": "1000"}
    assert (await post(world, "operator_wallet/accounts", **account))[0] == 201


async def test_faults_apply_one_to_each_coming_charge(world):
    await open_account(world)
    await post(world, "operator_wallet/faults", next=["decline", "none", "hold"])
    statuses = [await debit(world) for _ in range(4)]
    assert statuses == ["failed", "succeeded", "pending", "succeeded"]
    await post(world, "operator_wallet/release")
    charges = (await get(world, "operator_wallet/charges"))["data"]
    assert [(charge["msisdn"], charge["amount"]) for charge in charges] == [(PAYER, "150.00")] * 3
    assert await get(world, "operator_wallet/sent-out") == {"data": []}


@pytest.mark.parametrize(
    ("plan", "complaint"),
    [
        ({"next": ["explode"]}, "drop_reply"),
        ({"nxt": []}, "nxt"),
        ({"rates": {"hang": 2}}, "rates"),
    ],
)
async def test_a_mistyped_plan_is_refused(world, plan, complaint):
    status, text = await post(world, "mpesa/faults", **plan)
    assert status == 400
    assert complaint in text


def test_a_seed_fixes_the_faults_and_a_phones_own_come_first():
    def draws(seed):
        faults = Faults()
        faults.set(seed=seed, rates={"decline": 0.3, "hang": 0.3}, phones={PAYER[1:]: ["busy"]})
        return [faults.draw(PAYER, outgoing=False) for _ in range(40)]

    assert draws(1) == draws(1) != draws(2)
    assert draws(1)[0] == {"busy"}


async def test_the_record_outlives_a_restart_and_half_a_line(tmp_path):
    async with run_world(loopback_socket(), "", tmp_path) as world:
        await open_account(world)
        await debit(world, "first")
    with (tmp_path / "operator_wallet-transactions.jsonl").open("a") as record:
        record.write('["second", {"id"')
    for charges in (2, 3):
        async with run_world(loopback_socket(), "", tmp_path) as world:
            assert [await debit(world, "first"), await debit(world)] == ["succeeded"] * 2
            assert world.services["operator_wallet"].balance(PAYER) == 1000 - 150 * charges


async def test_a_paybill_payment_and_its_fee_are_in_the_statement_file(world):
    await post(world, "mpesa/faults", fee_basis_points=50)
    await post(world, "mpesa/direct-payments", msisdn=PAYER, amount="1200", reference="INV7")
    payment, fee = csv.DictReader((await get(world, "mpesa/statement.csv")).splitlines()[2:])
    assert (payment["Paid In"], payment["A/C No."]) == ("1,200.00", "INV7")
    assert (fee["Withdrawn"], fee["Receipt No."]) == ("-6.00", payment["Receipt No."])
