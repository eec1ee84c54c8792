import asyncio

from payments.database import Database
from payments.queueing import QueuedDatabase


async def test_a_call_under_way_finishes_before_a_crowd_of_new_ones(database_url):
    shared = await Database.connect(database_url, 2)
    db, finished = QueuedDatabase(shared), []

    async def call(name, queries):
        for _ in range(queries):
            await db.value("SELECT 1")
        finished.append(name)

    await asyncio.gather(call("page", 5), *(call("new", 1) for _ in range(50)))
    await shared.close()
    assert finished.index("page") < 10
    assert len(finished) == 51
