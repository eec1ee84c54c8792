"""Repeats, races, outages and bad input, on a flow with no money in it."""

import asyncio

import pytest
from redis.asyncio import Redis
from structlog.testing import capture_logs

from config.menus import MenuSettings
from menus.engine.codes import Directory
from menus.engine.dialogues import Dialogues
from menus.engine.flow import Flow
from menus.engine.hops import Hop, Phase
from menus.engine.screens import Act, Ask, Choice, End, Item, Menu, Pick, Pin
from menus.flows import example
from sessions.store import Store
from tests.support.dialling import STYLES, Call

EXAMPLE = "*384*2#"


async def record(turn):
    turn.services.append(turn.pin)
    await asyncio.sleep(0.02)
    if turn.pin == "666666":
        raise ValueError(turn.pin)
    return "done"


async def fruit(turn):
    return [Item(f"id{n}", f"Fruit number {n} {{€}}") for n in range(1, 80)]


FLOW = Flow(
    "trial",
    {
        "menu": Menu("Menu", Choice("Act", "number"), Choice("List", "list"), Choice("Sub", "sub")),
        "sub": Menu("Sub", Choice("A", "menu"), Choice("B", "menu"), Choice("C", "list")),
        "number": Ask("Number", into="number", then="pin"),
        "pin": Pin("PIN for {number}", then="act"),
        "act": Act(record, done="done"),
        "done": End("Done {number}"),
        "list": Pick("Fruit", items=fruit, into="number", then="done"),
    },
)


@pytest.fixture
async def redis(servers):
    async with Redis.from_url(servers.redis_url) as client:
        await client.flushall()
        yield client


@pytest.fixture
def acts():
    return []


@pytest.fixture
def process(redis, acts):
    def process(client=redis, **settings):
        directory = Directory(FLOW, {EXAMPLE: example.flow})
        store = Store(client, 300)
        return Dialogues(directory, store, MenuSettings(**settings), mac_key=b"k", services=acts)

    return process


@pytest.fixture(params=STYLES)
async def call(request, process):
    call = Call(process(), style=request.param)
    await call.dial()
    return call


async def test_the_example_flow_is_served_by_processes_in_turn(call, process):
    processes = [call.dialogues, process()]
    await call.dial(EXAMPLE)
    for turn, entry in enumerate([" 1 ", "0711 000 001", "1,000", "1"], 1):
        call.dialogues = processes[turn % 2]
        await call.send(entry)
    assert call.reply.ends and "KES 1,000.00 to +254711000001" in call.text


@pytest.mark.parametrize("entry", ["", "*", "#", "1*1", "1#", "9", "one"])
async def test_a_bad_choice_gets_an_error_line_and_the_dialogue_goes_on(call, entry):
    await call.send("3")
    assert (await call.send(entry)).startswith("Not a choice.\nSub")
    assert (await call.send("1")).startswith("Menu")


async def test_an_entry_may_hold_stars(call):
    assert "PIN for 4*5#" in await call.send("1", "4*5#")


async def test_the_same_key_twice_is_two_choices(call):
    assert (await call.send("3", "3")).startswith("Fruit")


async def test_a_repeated_entry_is_not_taken_for_a_pin(call, acts):
    shown = await call.send("1", "5000")
    assert await call.repeat() == shown and call.reply.replayed
    assert acts == []


async def test_an_amount_of_one_repeated_does_not_confirm(process):
    call = Call(process(), style="unnumbered")
    await call.dial(EXAMPLE)
    shown = await call.send("1", "0711000001", "1")
    assert await call.repeat() == shown
    assert "KES 1.00" in await call.choose("Confirm") and call.reply.ends


async def test_copies_at_several_processes_act_once(call, process, acts):
    await call.send("1", "7")
    hop = call.hop_for("4826")
    replies = await asyncio.gather(*(process().answer(call.channel, hop) for _ in range(5)))
    assert ({reply.text for reply in replies}, acts) == ({"Done 7"}, ["4826"])


async def test_of_two_different_hops_at_once_one_applies(call, process):
    hops = [call.hop_for("1"), call.entries.pop() and call.hop_for("3")]
    first, second = await asyncio.gather(*(call.dialogues.answer(call.channel, h) for h in hops))
    assert first.text == second.text and first.replayed != second.replayed


@pytest.mark.parametrize("style", ["cumulative", "sequenced"])
async def test_an_old_hop_changes_nothing(process, redis, style):
    call = Call(process(), style=style)
    await call.dial()
    old = [call.hop, await call.send("1") and call.hop]
    shown = await call.send("7")
    [key] = await redis.keys()
    held = await redis.get(key)
    assert [await call.deliver(hop) for hop in old] == [shown, shown]
    assert await redis.get(key) == held


async def test_a_session_named_by_the_number_restarts_when_dialled_again(process):
    call = Call(process(), style="unnumbered")
    for phase, text, title in [(Phase.BEGIN, "", "Menu"), (Phase.ENTRY, "3", "Sub")] * 2:
        assert (await call.deliver(Hop(phase, call.msisdn, call.msisdn, "", text))).startswith(
            title
        )


async def test_another_phone_cannot_use_the_session(call, acts):
    await call.send("1", "7")
    hop = call.hop_for("4826")
    stolen = Hop(hop.phase, hop.session_id, "+254722000002", hop.dialled, hop.text, hop.sequence)
    await call.deliver(stolen)
    assert acts == []
    assert await call.deliver(hop) == "Done 7"


async def test_a_lost_dialogue_says_so_and_keeps_nothing_typed(call, redis):
    await call.dial(EXAMPLE)
    await call.send("1")
    await redis.flushall()
    assert (await call.send("482613")).startswith("This session has ended.")
    assert not any([b"482613" in await redis.get(key) for key in await redis.keys()])


async def test_nothing_is_taken_after_the_network_ends_the_dialogue(call, acts):
    await call.send("1", "7")
    assert [(await call.hang_up()).screen for _ in range(2)] == ["trial.pin", ""]
    assert "has ended" in await call.send("4826")
    assert acts == []


async def test_a_broken_act_is_unconfirmed_and_logs_nothing_typed(call, acts):
    with capture_logs() as logged:
        shown = await call.send("1", "7", "666666")
    assert (
        shown == "This is not confirmed. If it was paid, an SMS will follow. Dial *384*1# to check."
    )
    assert await call.repeat() == shown and acts == ["666666"]
    [line] = logged
    assert line["error"] == "ValueError" and "666666" not in str(line)


async def test_without_redis_every_hop_still_gets_a_screen(call, process, tmp_path):
    async with Redis(unix_socket_path=str(tmp_path / "none"), retry=None) as dead:
        call.dialogues = process(dead, default_language="sw")
        assert (await call.send("1")).startswith("Haijathibitishwa")
        assert (await call.dial()).startswith("Huduma ina shughuli")


async def test_lists_page_on_the_configured_keys(process):
    call = Call(process(back_key="*", home_key="#", more_key="99"), limit=120)
    await call.dial()
    pages = [await call.send("2")]
    while "99 More" in call.text:
        pages.append(await call.send("99"))
    keys = [line.split()[0] for page in pages for line in page.splitlines() if "number" in line]
    assert keys == [str(n) for n in range(1, 51)]
    assert await call.send("*") == pages[-2]
    assert (await call.send("1")).startswith("Not a choice.")
    assert (await call.send("#")).startswith("Menu")
    assert await call.send("2", "99", pages[1].split()[0]) == f"Done id{pages[1].split()[0]}"


async def test_a_long_dial_carries_no_pin_and_picks_from_no_list(call, acts):
    assert (await call.dial("*384*1*1*7*4826#")).startswith("PIN for 7")
    assert (await call.dial("*384*1*2*1#")).startswith("Fruit")
    assert acts == []
