import asyncio

from gateway.cli.embedded import embedded_servers
from simulators.ports import reserved_port
from tests.conftest import administer
from tests.support.manual import ROOT, blocks_of, run_blocks

PAGE = ROOT / "docs/go-live.md"


async def test_the_page_ends_in_a_payment(world, tmp_path):
    sms = world.settings["notify"]["africastalking"]
    # Durable, and under a role with no special rights, as an operator's would be.
    with embedded_servers(tmp_path / "stores") as stores:
        await administer(stores, "CREATE ROLE umoja LOGIN")
        await administer(stores, "CREATE DATABASE live OWNER umoja")
        [examples] = blocks_of(PAGE, "console")
        own = {
            "DATABASE_URL": stores.database_url("live").replace("dialpay@", "umoja@"),
            "REDIS_URL": stores.redis_url,
            "PORT": reserved_port(),
            "SMS_URL": sms["url"],
            "SMS_USERNAME": sms["username"],
            "SMS_API_KEY": sms["api_key"],
        }
        assert all(f"{name}=" in examples for name in own)
        steps = [examples, *(f"{name}='{value}'" for name, value in own.items()), *blocks_of(PAGE)]
        printed = await asyncio.to_thread(run_blocks, steps, tmp_path / "operator", {})

    assert "Faults: 0. Warnings: 0." in printed
    assert '{"amount":"10.00","currency":"KES"}' in printed
    assert "The books are sound." in printed
    texts = [message["text"] for message in world.inbox.messages("+254711000001")]
    assert any(text.startswith("Pay KES 10") for text in texts), texts
    assert any("Paid" in text for text in texts), texts
