"""The payer's profile, sessions and blocked merchants."""

from typing import Literal

from msgspec import Struct

from gateway.api.routing import Body, Call, Routes
from gateway.api.shapes import language_of
from payments import accounts, credentials, paying
from payments.credentials import PayerSession

routes = Routes()


class Profile(Struct):
    id: str
    msisdn: str
    name: str | None
    currency: str
    language: str
    has_wallet: bool


class NewLanguage(Body):
    language: Literal["en", "sw", "fr"]


@routes.get("/v1/payer/profile")
async def get_profile(call: Call[PayerSession]) -> Profile:
    """Read who is signed in."""
    payer = await accounts.get(call.core, call.caller.account_id)
    has_wallet = call.core.settings.wallets and payer.registered
    return Profile(
        payer.id, call.caller.msisdn, payer.name, payer.currency, language_of(call), has_wallet
    )


@routes.post("/v1/payer/language", status=204)
async def set_language(call: Call[PayerSession], body: NewLanguage) -> None:
    """Choose the language of screens and messages."""
    await accounts.set_language(call.core, call.caller.account_id, body.language)


@routes.delete("/v1/payer/sessions/current")
async def sign_out(call: Call[PayerSession]) -> None:
    """Sign out."""
    await credentials.revoke(call.core.db, call.caller.id, call.caller.account_id)


@routes.delete("/v1/payer/sessions/others")
async def sign_out_elsewhere(call: Call[PayerSession]) -> None:
    """Sign out of every other device."""
    await credentials.revoke_others(call.core.db, call.caller)


@routes.post("/v1/payer/blocks/{merchant_id}", status=204)
async def block(call: Call[PayerSession], merchant_id: str) -> None:
    """Block a merchant, and decline its waiting requests."""
    await paying.block(call.core, call.caller.account_id, merchant_id, "app")


@routes.delete("/v1/payer/blocks/{merchant_id}")
async def unblock(call: Call[PayerSession], merchant_id: str) -> None:
    """Let a merchant send requests again."""
    await paying.unblock(call.core, call.caller.account_id, merchant_id)
