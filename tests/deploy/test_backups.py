"""A restored database is behind the providers, and must not charge anyone again."""

import signal
import subprocess
import uuid

import pytest

from gateway.cli.embedded import embedded_servers, postgres_program
from gateway.cli.sandbox import write_settings
from payments.database import Database
from payments.migrations import migrate
from payments.settlement import halt
from tests.conftest import administer
from tests.support.providers import set_scene
from tests.support.stack import eventually


@pytest.fixture
async def empty_url(servers):
    name = f"restored_{uuid.uuid4().hex}"
    await administer(servers, f"CREATE DATABASE {name}")
    yield servers.database_url(name)
    await administer(servers, f"DROP DATABASE {name} WITH (FORCE)")


async def charges_of(scene):
    path = f"/providers/{scene.name}/charges"
    return (await scene.stack.api.at(scene.stack.world.url).get(path))["data"]


async def backed_up_before_a_charge(start, world, dump):
    """In the backup a charge is still queued. By now M-Pesa, which cannot tell repeats, has it."""
    scene = await set_scene(start, world, "mpesa", works=False)
    stack = scene.stack
    payer = await stack.customer("1000")
    await payer.pay(await scene.merchant.ask(payer.msisdn, "40"))
    await scene.work_once()
    request_id = await scene.collect()
    assert (await stack.cli("backup", dump))[0] == 0
    await scene.work_once()
    await eventually(lambda: charges_of(scene))
    return scene, payer, request_id


async def test_backup_restore_reconcile_and_resume(empty_url, start, world, tmp_path):
    dump = tmp_path / "last night.dump"
    scene, payer, request_id = await backed_up_before_a_charge(start, world, dump)
    stack, merchant = scene.stack, scene.merchant
    assert dump.stat().st_mode & 0o777 == 0o600
    assert "exists" in (await stack.cli("backup", dump))[1]
    assert "not empty" in (await stack.cli("restore", dump))[1]

    changes = {
        "database_url": empty_url,
        "providers": {"mpesa": stack.values["providers"]["mpesa"]},
    }
    stack.values |= changes
    write_settings(stack.config, stack.values)
    (cut := tmp_path / "cut.dump").write_bytes(dump.read_bytes()[:-2000])
    status, output = await stack.cli("restore", cut)
    assert status == 1 and "Nothing was changed" in output
    status, steps = await stack.cli("restore", dump)
    assert status == 0 and "halted" in steps, steps

    url = (await stack.spawn()).url
    merchant.api, payer.api = merchant.api.at(url), payer.api.at(url)
    assert (await payer.pay(await merchant.ask(payer.msisdn, "60")))["outcome"] == "paid"
    assert await payer.balance() == "900.00"
    held = await scene.collect()
    assert "Not reconciled" in (await stack.cli("sends", "resume"))[1]
    assert len(await charges_of(scene)) == 1

    reconcile = steps.partition("3. dialpay ")[2].splitlines()[0]
    status, output = await stack.cli(*reconcile.split())
    assert status == 0, output
    assert await stack.cli("sends", "resume") == (0, "Sends are running.\n")
    await merchant.until(request_id, "paid")
    await merchant.until(held, "paid")
    assert len(await charges_of(scene)) == 2
    assert await merchant.balance() == "400.00"
    assert (await stack.cli("verify"))[0] == 0


async def test_a_restore_by_hand_halts_sends_too(empty_url, start, world, tmp_path):
    scene, _, _ = await backed_up_before_a_charge(start, world, dump := tmp_path / "dump")
    subprocess.run([postgres_program("pg_restore"), "-d", empty_url, dump], check=True)
    await scene.stack.spawn(database_url=empty_url)
    restored = await Database.connect(empty_url, 1)
    try:
        assert "restored" in (await eventually(lambda: halt.current(restored))).reason
        assert await restored.value("SELECT sends FROM attempts") == 0
    finally:
        await restored.close()
    assert len(await charges_of(scene)) == 1


async def test_recovery_to_a_point_in_time_halts_sends_and_a_crash_does_not(tmp_path):
    with embedded_servers(tmp_path, durable=False) as own:
        await migrate(own.database_url())

        async def halted():
            db = await Database.connect(own.database_url(), 1)
            try:
                return await db.value("SELECT sends_halted()")
            finally:
                await db.close()

        assert not await halted()
        own.postgres.stop(signal.SIGQUIT)
        own.postgres.start()
        assert not await halted()

        own.postgres.stop()
        (tmp_path / "postgres/recovery.signal").touch()
        (tmp_path / "postgres/postgresql.auto.conf").write_text(
            "restore_command = 'false'\nhot_standby = off\n"
        )
        own.postgres.start()
        assert await halted()
