"""Who may post, and what is refused."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from config.settings import SettingsError
from config.ussd import UssdSettings
from gateway.ussd.metrics import DIALOGUES_DROPPED
from simulators.ussd import HTTP_WIRES, Phone, PhoneError
from simulators.ussd.wires import Session
from tests.gateway.ussd.calls import CODE, EXAMPLE, at_pin_screen, metric, phone_of

SECRET = "s" * 24
XML = ("truroute", "flares")


async def post(stack, dialect, body, url=None, **headers):
    url = url or stack.world.demo["ussd_urls"][dialect]
    async with stack.http.post(url, data=body, headers=headers) as response:
        return response.status, await response.text()


def first_hop(dialect, session="1", msisdn="+254711000001"):
    return HTTP_WIRES[dialect].write(Session(session, msisdn, EXAMPLE), "dial").body


def last_screen(dialect, body):
    """Read with the simulator's reader. A refusal cannot echo what it could not read."""
    if body.startswith("{"):
        echoes = {"userID": "SIMULATOR", "USERID": "simulator", "operator": "vodacom"}
        body = json.dumps(json.loads(body) | echoes)
    text, ends = HTTP_WIRES[dialect].read(Session("", "", ""), body)
    assert ends
    return text


async def test_refusals_name_their_cause_in_the_dialects_own_format(start):
    stack = await start(works=False)

    async def endless():
        for _ in range(20):
            yield b"x" * 1024

    for dialect, url in stack.world.demo["ussd_urls"].items():
        for body, target, status, cause in [
            (first_hop(dialect), url[:-1], 403, "secret"),
            (first_hop(dialect), url + "%C3%A9", 403, "secret"),
            (b"", url, 400, "Refused"),
            (b"\xff\xfe{", url, 400, "Refused"),
            (b"[" * 10_000, url, 400, "Refused"),
            (first_hop(dialect, msisdn="+12"), url, 400, "phone number"),
            (first_hop(dialect, session="9" * 129), url, 400, "session id"),
            (first_hop(dialect, session="1\0"), url, 400, "XML" if dialect in XML else "NUL"),
            (b" " * 20_000, url, 413, "over 16384 bytes"),
            (endless(), url, 413, "over 16384 bytes"),
        ]:
            answer = await post(stack, dialect, body, target)
            assert answer[0] == status and cause in last_screen(dialect, answer[1]), answer
    assert await stack.process.redis.keys("ussd:*") == []


async def test_xml_entities_are_never_expanded(start):
    stack = await start(works=False)
    for dialect in XML:
        body = first_hop(dialect, session="ID").replace(b">ID<", b">&id;<")
        body = body.replace(b"?>", b'?><!DOCTYPE x [<!ENTITY id "1">]>')
        status, text = await post(stack, dialect, body)
        assert status == 400 and "entities" in last_screen(dialect, text)


async def test_one_payer_however_the_number_is_written(start):
    stack = await start(works=False)
    await (await stack.merchant()).ask((await stack.customer()).msisdn, "150.00")
    numbers = ["%2B254711000001", "+254711000001", "254711000001", "0711+000+001", "711000001"]
    for session, number in enumerate([*numbers, "%2B254+(0)711-000001", "00254711000001"]):
        body = f"sessionId={session}&serviceCode=*384*1%23&phoneNumber={number}&text="
        assert "150" in (await post(stack, "africastalking", body))[1], number


async def test_the_allowlist_believes_only_trusted_proxies(start):
    allow = {"allowed_addresses": ["203.0.113.0/28"]}
    stack = await start(
        works=False,
        http={"trusted_proxies": ["127.0.0.1"]},
        ussd={"aggregators": {"hubtel": allow}},
    )
    for forwarded, status in [("", 403), ("203.0.113.5", 200), ("203.0.113.5, 192.0.2.1", 403)]:
        answer = await post(stack, "hubtel", first_hop("hubtel"), **{"X-Forwarded-For": forwarded})
        assert answer[0] == status
    assert (await post(stack, "nalo", first_hop("nalo")))[0] == 200


async def test_each_connection_has_its_own_secret_country_and_code(start):
    ghana = {"dialect": "arkesel", "secret": SECRET, "previous_secret": "p" * 24}
    ghana |= {"country": "GH", "service_code": "*928*9#"}
    stack = await start(works=False, ussd={"aggregators": {"ghana": ghana}})
    customer = await stack.customer(msisdn="+233200000001")
    await (await stack.merchant(country="GH")).ask(customer.msisdn, "25.00")
    for secret in (SECRET, "p" * 24):
        phone = Phone(stack.http, "0200000001", "arkesel", f"{stack.url}/ussd/ghana/{secret}")
        assert "GHS" in (await phone.dial("*928*9#")).text
    with pytest.raises(PhoneError, match="403"):
        await Phone(
            stack.http, customer.msisdn, "arkesel", f"{stack.url}/ussd/arkesel/{SECRET}"
        ).dial(CODE)


async def test_nalo_without_session_ids_starts_afresh_on_each_dial(start):
    stack = await start(works=False)

    async def hop(first, text):
        body = {"USERID": "u", "MSISDN": "233200000001", "USERDATA": text, "MSGTYPE": first}
        return json.loads((await post(stack, "nalo", json.dumps(body)))[1])["MSG"]

    menu, asked = await hop(True, EXAMPLE), await hop(False, "1")
    assert asked != menu
    assert [await hop(True, EXAMPLE), await hop(False, "1")] == [menu, asked]


async def test_no_pin_or_secret_reaches_logs_metrics_or_redis(start):
    stack = await start(works=False)
    gateway = await stack.spawn(log_level="debug", http={"public_metrics": True})
    shop, canary = await stack.merchant(), "7391"
    urls = {
        name: url.replace(stack.url, gateway.url)
        for name, url in stack.world.demo["ussd_urls"].items()
    }
    for dialect, url in urls.items():
        customer = await stack.customer(pin=canary)
        await shop.ask(customer.msisdn)
        phone = await at_pin_screen(stack, customer, dialect, gateway.url)
        assert (await phone.send(canary)).ends
        if notice := HTTP_WIRES[dialect].write(phone.session, "cancel"):
            assert (await post(stack, dialect, notice.body, url + notice.path))[0] == 200
        await post(stack, dialect, f"text={canary}", url)
        await stack.http.get(url)
    redis = stack.process.redis
    stored = b"\n".join([await redis.get(key) for key in await redis.keys("ussd:*")])
    metrics, log = (
        await (await stack.http.get(gateway.url + "/metrics")).text(),
        gateway.log.read_text(),
    )
    assert "dialpay_ussd_hop_seconds" in metrics and stored
    assert not any(url.rpartition("/")[2] in log + metrics for url in urls.values())
    # Not inside an id or a time, where any four digits turn up by chance.
    assert not re.search(rf"(?<![\w.]){canary}(?!\w)", log + stored.decode(errors="replace"))


async def test_metrics_show_the_screen_where_a_dialogue_was_dropped(start):
    stack = await start(works=False)
    names = ("screens_asked_total", "screens_answered_total", "dialogues_dropped_total")

    def counts(connection):
        return [
            metric(name, connection=connection, flow="example", screen="menu") for name in names
        ]

    for dialect, reported in (("africastalking", 1), ("arkesel", 0)):
        before, phone = counts(dialect), phone_of(stack, "+254711000001", dialect)
        await phone.dial(EXAMPLE)
        await phone.drop("timeout")
        await phone.dial(EXAMPLE)
        await phone.send("1")
        await phone.repeat()
        assert [a - b for a, b in zip(counts(dialect), before, strict=True)] == [2, 1, reported]


async def test_the_end_event_of_a_finished_dialogue_is_no_drop(start):
    stack = await start(works=False)
    phone = phone_of(stack, "+254711000001")
    await phone.dial(EXAMPLE)
    for entry in ("1", "0711000002", "50", "1"):
        await phone.send(entry)
    before, event = (
        dict(DIALOGUES_DROPPED),
        HTTP_WIRES["africastalking"].write(phone.session, "cancel"),
    )
    url = stack.world.demo["ussd_urls"]["africastalking"] + event.path
    assert (await post(stack, "africastalking", event.body, url))[0] == 200
    assert dict(DIALOGUES_DROPPED) == before


@pytest.mark.parametrize(
    ("aggregator", "cause"),
    [
        ({"secret": "short"}, "at least 24"),
        ({"secret": SECRET + "/x"}, "letters, digits"),
        ({"push_prefixes": ["+254"]}, "no way to push"),
        ({"dialect": "mtn", "push_prefixes": ["+254"]}, "push_api_key"),
        ({"dialect": "mtn", "push_api_key": "k", "push_prefixes": ["+2", "+2"]}, "more than once"),
    ],
)
def test_settings_that_cannot_work_are_refused(aggregator, cause):
    with pytest.raises(ValueError, match=cause):
        UssdSettings(aggregators={"a": {"dialect": "nalo", "secret": SECRET} | aggregator})


def test_the_settings_in_the_docs_are_valid():
    page = (Path(__file__).parents[3] / "docs" / "aggregators.md").read_text()
    values = tomllib.loads("".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)))
    settings = UssdSettings(**values["ussd"])
    assert [*settings.aggregators, *settings.smpp] == ["kenya", "ghana", "mtn", "safaricom"]


async def test_an_unknown_country_stops_start_up(start):
    with pytest.raises(SettingsError, match="XX"):
        await start(ussd={"aggregators": {"nalo": {"country": "XX"}}})
