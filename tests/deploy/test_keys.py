"""A key is rotated as docs/operations.md says, while old and new processes overlap."""

import dataclasses
import tomllib

import pytest

from config.settings import exact_settings
from gateway.cli.sandbox import write_settings
from payments import key_rotation, pins, webhooks
from payments.errors import Conflict
from payments.keys import Keyring


def configured(stack, **changes):
    """The core of a process with these settings, which the next command also reads."""
    write_settings(stack.config, stack.values | changes)
    settings = exact_settings(stack.values | changes)
    keys = Keyring(settings.keys, settings.active_key)
    return dataclasses.replace(stack.core, settings=settings, keys=keys)


async def test_rotation(start, world):
    stack = await start(works=False)
    merchant, payer, dormant = await stack.merchant(), *[await stack.customer() for _ in "ab"]
    hook = await merchant.api.post("/v1/webhook-endpoints", url=f"{world.url}/hook")
    await stack.cli("user", "add", "amina", "--role", "operator")
    _, printed = await stack.cli("keys", "new")
    new = tomllib.loads(next(line for line in printed.splitlines() if line.startswith("2 = ")))
    both = stack.values["keys"] | new

    async def enter_pin(core, who):
        await pins.check(core, who.id, who.msisdn, who.pin, "operation")

    knowing = configured(stack, keys=both, active_key=1)
    using = configured(stack, keys=both, active_key=2)
    for core in (knowing, stack.core, using, knowing, using):
        await enter_pin(core, payer)

    assert await stack.cli("keys", "reseal") == (
        0,
        "Key 1: still needed. PINs: 1. Secrets: 0.\nKey 2: active. PINs: 1. Secrets: 2.\n",
    )
    await enter_pin(using, dormant)
    assert "Key 1: may be removed" in (await stack.cli("keys", "list"))[1]

    only_new = configured(stack, keys=new)
    await enter_pin(only_new, dormant)
    sealed = await stack.db.value("SELECT secret FROM webhook_endpoints")
    assert webhooks.unseal(only_new, sealed) == hook["secret"]


async def test_a_gateway_does_not_start_with_another_key_under_the_same_number(start):
    stack = await start(works=False)
    assert (await stack.cli("migrate"))[0] == 0
    configured(stack, keys={"1": "from another dialpay init, by mistake"})
    status, output = await stack.cli("serve")
    assert status == 1 and "keys.1 is not the key that this database knows" in output


async def test_nothing_is_resealed_while_a_key_is_missing(start, world):
    stack = await start(works=False)
    await (await stack.merchant()).api.post("/v1/webhook-endpoints", url=f"{world.url}/hook")
    with pytest.raises(Conflict, match="missing"):
        await key_rotation.reseal(configured(stack, keys={"2": "n" * 32}), "test")
