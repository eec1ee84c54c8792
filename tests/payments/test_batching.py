import asyncio

import pytest

from payments.batching import Batcher
from payments.errors import Unavailable, Unconfirmed


def recording(fail_with=None):
    batches = []

    async def run(items):
        batches.append(items)
        if fail_with and "bad" in items:
            raise fail_with
        return [item.upper() for item in items]

    return Batcher(run), batches


async def test_calls_of_one_turn_share_a_batch():
    batcher, batches = recording()
    assert await asyncio.gather(*map(batcher, "abc")) == ["A", "B", "C"]
    assert await batcher("d") == "D"
    assert batches == [["a", "b", "c"], ["d"]]


async def test_a_rolled_back_batch_is_tried_item_by_item():
    batcher, _ = recording(ValueError())
    good, bad = await asyncio.gather(batcher("a"), batcher("bad"), return_exceptions=True)
    assert good == "A" and isinstance(bad, ValueError)


async def test_a_batch_that_may_have_committed_is_never_sent_again():
    batcher, batches = recording(Unconfirmed("not_confirmed", ""))
    results = await asyncio.gather(batcher("a"), batcher("bad"), return_exceptions=True)
    assert [type(result) for result in results] == [Unconfirmed] * 2
    assert len(batches) == 1


async def test_the_queue_is_bounded_and_drops_callers_who_left():
    batcher, batches = recording()
    waiting = []
    with pytest.raises(Unavailable):
        while True:
            waiting.append(batcher("a"))
    for future in waiting[1:]:
        future.cancel()
    assert await waiting[0] == "A"
    assert batches == [["a"]]
