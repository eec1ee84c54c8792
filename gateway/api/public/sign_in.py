"""Opening payer and guest sessions."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from gateway.api.routing import Body, Call, Msisdn, Pin, Routes
from payments import sign_in
from payments.phones import parse_msisdn

routes = Routes()

Code = Annotated[str, Meta(max_length=12, description="The six digits sent by SMS.")]


class NewCode(Body):
    msisdn: Msisdn


class NewGuestSession(Body):
    msisdn: Msisdn
    code: Code | None = None


class NewPayerSession(Body):
    msisdn: Msisdn
    code: Code
    pin: Pin


class NewRegistration(NewPayerSession):
    name: Annotated[str, Meta(max_length=200)]
    language: Literal["en", "sw", "fr"] | None = None


class CodeSent(Struct):
    expires_in: int


class Session(Struct):
    token: str


@routes.post("/v1/auth/codes", status=202)
async def send_code(call: Call[None], body: NewCode) -> CodeSent:
    """Send a one-time code by SMS."""
    settings = call.core.settings
    await sign_in.send_code(call.core, parse_msisdn(body.msisdn, settings.country), call.address)
    return CodeSent(settings.limits.code_lifetime_s)


@routes.post("/v1/auth/payer-sessions", status=201)
async def open_payer_session(call: Call[None], body: NewPayerSession) -> Session:
    """Sign in with a code and the PIN."""
    msisdn = parse_msisdn(body.msisdn, call.core.settings.country)
    return Session(await sign_in.as_payer(call.core, msisdn, body.code, body.pin))


@routes.post("/v1/auth/registrations", status=201)
async def register(call: Call[None], body: NewRegistration) -> Session:
    """Register and sign in. A guest's account is upgraded in place."""
    msisdn = parse_msisdn(body.msisdn, call.core.settings.country)
    return Session(
        await sign_in.register(call.core, msisdn, body.code, body.name, body.pin, body.language)
    )


@routes.post("/v1/auth/guest-sessions", status=201)
async def open_guest_session(call: Call[None], body: NewGuestSession) -> Session:
    """Open a guest session. Without a code it sees and saves nothing under the number."""
    msisdn = parse_msisdn(body.msisdn, call.core.settings.country)
    return Session(await sign_in.as_guest(call.core, msisdn, body.code))
