import pytest

from config.settings import exact_settings
from gateway.cli.doctor import examine, settings_file
from gateway.cli.doctor.database import judge_clock
from gateway.cli.sandbox import merged, sandbox_settings
from payments.settlement import halt
from simulators.ports import reserved_port
from tests.conftest import administer
from tests.support.providers import set_scene

# The tests' own server does not sync its disk.
NOT_DURABLE = "With fsync off, a power cut can undo payments that were confirmed."


def faults_among(findings):
    assert all(bool(finding.fix) == (finding.level != "ok") for finding in findings)
    return [finding.text for finding in findings if finding.level == "FAILED"]


async def faults(stack, **changes):
    settings = exact_settings(stack.values | changes)
    found = faults_among([finding async for finding in examine(settings, stack.config)])
    return [text for text in found if text != NOT_DURABLE]


async def test_a_sound_gateway_has_only_its_one_fault_and_no_provider_is_charged(start, world):
    stack = await start(
        works=False, providers={"operator_wallet": world.services["operator_wallet"].settings}
    )
    status, report = await stack.cli("doctor")
    assert status == 1 and f"FAILED  {NOT_DURABLE}\n        Fix: Set fsync to on" in report
    assert "Faults: 1." in report, report
    for name in ("mpesa", "momo", "stripe", "operator_wallet"):
        assert f"ok      {name} answers" in report
        charges = await stack.api.at(world.url).get(f"/providers/{name}/charges")
        assert charges["data"] == []


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"public_url": "http://pay.example.com"}, "is not HTTPS"),
        ({"public_url": "https://pay.example.com"}, "No proxy is trusted"),
        ({"http": {"trusted_proxies": ["0.0.0.0/0"]}}, "any caller can pose"),
        ({"notify": {}}, "No SMS service covers KE"),
        ({"ussd": {}}, "nobody can dial in"),
        ({"menus": {"flows": {"*384*9#": "absent:flow"}}}, "Cannot load the flow"),
        ({"limits": {"code_countries": ["UG"]}}, "codes are not sent to KE"),
        ({"country": "ET", "limits": {"code_countries": ["ET"]}}, "ETB has no limits"),
    ],
)
async def test_faults_in_the_settings(world, tmp_path, changes, text):
    settings = exact_settings(sandbox_settings(world, "postgresql://", "redis://") | changes)
    [found] = faults_among(list(settings_file.examine(settings, tmp_path / "none")))
    assert text in found


async def test_an_open_file_and_a_misspelt_variable(world, tmp_path, monkeypatch):
    monkeypatch.setenv("DIALPAY_HTTP_PORT", "1")
    (path := tmp_path / "open.toml").touch()
    path.chmod(0o644)
    settings = exact_settings(sandbox_settings(world, "postgresql://", "redis://"))
    found = " ".join(finding.text for finding in settings_file.examine(settings, path))
    assert f"can open {path}" in found and "DIALPAY_HTTP_PORT is no setting" in found


async def test_stores_that_are_down_or_not_ready(start, servers):
    stack = await start(works=False, providers={"mpesa": {"timeout_s": 2}})
    nowhere = f"me:sesame@127.0.0.1:{reserved_port()}"
    down = await faults(
        stack,
        database_url=f"postgresql://{nowhere}/x",
        redis_url=f"redis://{nowhere}",
        providers={},
    )
    assert [text.partition(":")[0] for text in down] == [
        "PostgreSQL cannot be used",
        "Redis cannot be used",
    ]
    assert "sesame" not in str(down)

    await administer(servers, "CREATE DATABASE unmigrated")
    [behind] = await faults(stack, database_url=servers.database_url("unmigrated"))
    assert "schema is behind" in behind
    [split] = await faults(stack, direct_database_url=servers.database_url("unmigrated"))
    assert "different databases" in split


async def test_wrong_credentials_at_each_provider(start):
    stack = await start(works=False)
    wrong = {
        "mpesa": {"consumer_key": "wrong", "pull_transactions": False},
        "momo": {"collection": {"api_key": "wrong"}},
        "stripe": {"secret_key": "sk_test_wrong"},
    }
    found = await faults(stack, providers=merged(stack.values["providers"], wrong))
    assert sorted(text.partition(":")[0] for text in found) == sorted(wrong)
    no_list = merged(stack.values["providers"], {"mpesa": {"pull_transactions": False}})
    assert await faults(stack, providers=no_list) == []


async def test_halted_sends_a_lost_key_and_a_lost_provider(start, world):
    scene = await set_scene(start, world, "momo", works=False)
    stack = scene.stack
    await stack.customer()
    await scene.merchant.api.post("/v1/webhook-endpoints", url=f"{world.url}/hook")
    await scene.collect()
    await halt.halt(stack.db, "a drill", "test")
    assert await faults(stack, keys={"2": "n" * 32}, providers={}) == [
        "A key is missing, which locks PINs under key 1: 1; sealed secrets: 1.",
        "Sends to providers are halted, by test: a drill",
        "Unfinished attempts at momo, which is not configured: 1.",
    ]


@pytest.mark.parametrize(("theirs", "level"), [(94, "FAILED"), (110, "ok"), (126, "FAILED")])
def test_a_slow_answer_is_not_clock_skew(theirs, level):
    assert judge_clock(theirs, before=100, after=120).level == level
