"""Merchants, customers and the request that waits for the first of them."""

import asyncio
from typing import Any

from gateway.cli.demo import Demo
from payments import accounts, ledger, merchants, requests
from payments.core import Core
from payments.database import Key
from payments.errors import Unauthenticated
from payments.money import format_amount

_MERCHANTS = (
    ("Mama Njeri Grocers", "KE", "+254722000101", 0),
    ("Baraka Academy", "KE", "+254722000102", 0),
    ("Kampala Solar", "UG", "+256772000103", 100),
    ("Green Lawns", "US", "+12025550104", 250),
)
_GIVEN_NAMES = ("Amina", "Brian", "Wanjiru", "Otieno", "Zawadi", "Kiprop", "Neema", "Juma")
_FAMILY_NAMES = ("Wekesa", "Mwangi", "Odhiambo", "Chebet", "Hassan", "Kamau", "Mutua")
_PIN = "4826"
_OPENING_BALANCE = 10_000_00
_AT_ONCE = 8


async def add(demo: Demo) -> None:
    core = demo.core
    existing = {merchant.name: merchant for merchant in reversed(await merchants.every(core))}
    old_keys = demo.remembered.setdefault("api_keys", {})
    listed = demo.listing["merchants"] = []
    for name, country, msisdn, fee in _MERCHANTS:
        merchant = existing.get(name) or await merchants.create(
            core, name, country, actor="demo", msisdn=msisdn, fee_basis_points=fee
        )
        if merchant.status == "pending":
            await merchants.set_approved(core, merchant.id, True, "demo")
        old_keys[name] = await _working_key(core, merchant.id, old_keys.get(name, ""))
        listed.append(
            {
                "id": merchant.id,
                "name": name,
                "currency": merchant.currency,
                "till": merchant.till,
                "msisdn": msisdn,
                "api_key": old_keys[name],
            }
        )
    customers = demo.listing["customers"] = []
    for start in range(0, demo.customers, _AT_ONCE):
        numbers = range(start, min(start + _AT_ONCE, demo.customers))
        customers += await asyncio.gather(*(_customer(core, number) for number in numbers))
    waiting = requests.Draft(
        payee_id=listed[0]["id"],
        msisdn=customers[0]["msisdn"],
        amount=150_00,
        currency="KES",
        description="Milk and bread",
        expires_in_s=30 * 86_400,
    )
    await requests.create(core, waiting, Key(waiting.payee_id, "demo", b""))


async def _working_key(core: Core, merchant_id: str, old_key: str) -> str:
    try:
        await core.credentials.merchant(old_key)
    except Unauthenticated:
        return await merchants.new_key(core, merchant_id, "demo")
    return old_key


async def _customer(core: Core, number: int) -> dict[str, Any]:
    msisdn = f"+{254_711_000_001 + number}"
    name = f"{_GIVEN_NAMES[number % 8]} {_FAMILY_NAMES[number % 7]}"
    account = await accounts.find(core, msisdn)
    if account is None or not account.registered:
        account = await accounts.register(core, msisdn, name, _PIN)
    balance = await ledger.credit_wallet(core, account.id, _OPENING_BALANCE, "opening", "demo")
    return {"msisdn": msisdn, "name": name, "pin": _PIN, "balance": format_amount(balance, "KES")}
