"""Seeded damage to the callbacks that the simulators really send."""

import json
import random
from contextlib import suppress

import msgspec
import pytest

from payments.errors import Invalid

ODD_VALUES = (None, True, -1, 10**30, 1e308, 0.001, "", "NaN", "1e999", "\0", "x" * 3000, [], {})


def damage(value, chance):
    if isinstance(value, dict | list) and value and chance.random() < 0.85:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = damage(value[key], chance)
        return value
    return chance.choice(ODD_VALUES)


@pytest.mark.parametrize(
    ("name", "operation"),
    [("mpesa", "collect"), ("mpesa", "payout"), ("momo", "collect")],
)
async def test_a_damaged_callback_is_a_storable_claim_or_refused(rig, operation, monkeypatch):
    bodies, read = [], rig.provider.read_callback

    async def record(headers, body, order):
        bodies.append(body)
        return await read(headers, body, order)

    monkeypatch.setattr(rig.provider, "read_callback", record)
    order, _ = await rig.send(operation)
    await rig.claim()
    chance, claims = random.Random(1), 0
    for _ in range(600):
        with suppress(Invalid):
            body = json.dumps(damage(json.loads(bodies[0]), chance)).encode()
            claim = (await read({}, body, order)).claim
            assert b"\\u0000" not in msgspec.json.encode(claim)
            assert claim is None or abs(claim.amount or 0) < 2**63
            claims += 1
    assert 0 < claims < 600
