import asyncio

import asyncpg
import pytest

from payments.errors import Conflict
from payments.migrations import migrate
from tests.conftest import administer


async def test_processes_that_start_together_migrate_once(servers):
    await administer(servers, "CREATE DATABASE together")
    results = await asyncio.gather(*(migrate(servers.database_url("together")) for _ in range(4)))
    assert sorted(map(bool, results)) == [False, False, False, True]


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("INSERT INTO migrations VALUES ('9999_future', '')", "schema_too_new"),
        ("UPDATE migrations SET digest = '' WHERE name LIKE '0001%'", "migration_changed"),
    ],
)
async def test_a_schema_that_this_code_does_not_know_is_refused(database_url, statement, code):
    connection = await asyncpg.connect(database_url)
    await connection.execute(statement)
    await connection.close()
    with pytest.raises(Conflict) as refused:
        await migrate(database_url)
    assert refused.value.code == code


async def test_functions_can_be_applied_again(database_url):
    connection = await asyncpg.connect(database_url)
    await connection.execute("UPDATE migrations SET digest = '' WHERE name = 'functions'")
    assert await connection.fetchval("SHOW lock_timeout") == "3s"
    await connection.close()
    assert await migrate(database_url) == ["functions"]
