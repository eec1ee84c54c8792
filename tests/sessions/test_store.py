import asyncio

import pytest
from fakeredis import FakeAsyncRedis
from redis.asyncio import Redis

from sessions.dialogue import Dialogue, decode, encode
from sessions.store import ABSENT, Store, StoreDown


@pytest.fixture(params=["fake", "real"])
async def redis(request):
    real = request.param == "real"
    client = (
        Redis.from_url(request.getfixturevalue("servers").redis_url) if real else FakeAsyncRedis()
    )
    async with client:
        await client.flushall()
        yield client


async def test_a_swap_writes_only_over_what_it_expects(redis):
    store = Store(redis, 300)
    assert await store.swap("k", ABSENT, b"one") is None
    assert await store.swap("k", ABSENT, b"two") == b"one"
    assert await store.swap("gone", b"one", b"two") == ABSENT
    assert await store.swap("k", b"one", b"\xff\x00") is None
    assert await store.read("k") == b"\xff\x00"
    assert 0 < await redis.ttl("k") <= 300
    await store.write("k", ABSENT)
    assert await redis.keys() == []


async def test_a_swap_that_is_sent_twice_still_succeeds(redis):
    store = Store(redis, 300)
    assert [await store.swap("k", ABSENT, b"one") for _ in range(2)] == [None, None]


async def test_racing_swaps_have_one_winner(redis):
    stores = [Store(redis, 300), Store(redis, 300)]
    results = await asyncio.gather(*(stores[n % 2].swap("k", ABSENT, b"%d" % n) for n in range(40)))
    assert results.count(None) == 1
    assert set(results) == {None, await redis.get("k")}


async def test_calls_made_together_share_a_round_trip(redis, monkeypatch):
    store, sent, send = Store(redis, 300), [], redis.execute_command
    await store.read("loads the script")
    monkeypatch.setattr(redis, "execute_command", lambda *a, **k: sent.append(a) or send(*a, **k))
    await asyncio.gather(*(store.write(f"k{n}", b"v") for n in range(200)))
    assert len(sent) == 1
    assert await redis.dbsize() == 200


async def test_a_cancelled_call_is_not_sent_and_does_not_disturb_the_rest(redis):
    store = Store(redis, 300)
    dropped, kept = store.swap("a", ABSENT, b"1"), store.swap("b", ABSENT, b"2")
    dropped.cancel()
    assert await kept is None
    assert await redis.keys() == [b"b"]


async def test_every_waiting_call_hears_that_the_server_is_down(tmp_path):
    async with Redis(unix_socket_path=str(tmp_path / "none"), retry=None) as redis:
        store = Store(redis, 300)
        errors = await asyncio.gather(store.read("a"), store.read("b"), return_exceptions=True)
    assert [type(error) for error in errors] == [StoreDown, StoreDown]


def test_a_dialogue_in_another_shape_reads_as_none():
    dialogue = Dialogue("flow", "screen", "sw", data={"a": 1})
    assert decode(encode(dialogue)) == dialogue
    assert decode(b"\x93\x01\x02\x03") is None
