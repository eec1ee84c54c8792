"""Checks that it is the payer who agrees, and settles what will be charged."""

from msgspec import Struct

from payments import cards, pins, sources
from payments.accounts import Account
from payments.core import Core
from payments.errors import Invalid
from payments.schedules.records import Method
from payments.transition import Channel


class Consent(Struct, frozen=True, kw_only=True):
    channel: Channel
    # Names one confirmation, so that sending it again makes no second schedule and costs no try.
    operation_id: str
    # The wallet or a provider, as `sources.for_payer` names them; by default the first of those.
    source: str | None = None
    # A saved card, in place of a source. It needs the PIN or the browser that saved it.
    card_id: str | None = None
    pin: str | None = None
    browser: str | None = None

    def __repr__(self) -> str:
        return f"Consent({self.operation_id})"


class Checked(Struct, frozen=True):
    payer_id: str
    channel: Channel
    method: Method
    source: str
    card_id: str | None
    under_pin: bool


def can_collect(core: Core, provider: str | None, msisdn: str, amount: int, currency: str) -> bool:
    return any(p.name == provider for p in sources.providers_for(core, msisdn, amount, currency))


async def check(
    core: Core, payer: Account, amount: int, currency: str, consent: Consent, *, guest: bool
) -> Checked:
    """Mobile money needs no PIN of ours, since it asks for its own at every charge."""
    msisdn, pin = payer.msisdn or "", consent.pin or None
    if consent.card_id is not None:
        holder = cards.Holder(payer.id, msisdn, consent.browser, pin)
        card = await cards.authorise(core, holder, consent.card_id, consent.operation_id)
        if not can_collect(core, card.provider, msisdn, amount, currency):
            raise Invalid("source_unavailable", "That card cannot pay this schedule.")
        return Checked(payer.id, consent.channel, "card", card.provider, card.id, bool(pin))
    able = [
        source
        for source in sources.for_payer(core, payer, amount, currency)
        if consent.source in (None, source.name) and not (guest and source.needs_pin)
    ]
    if not able:
        raise Invalid("source_unavailable", "That source cannot pay this schedule.")
    source = able[0]
    if source.needs_pin and pin is None:
        raise Invalid("pin_required", "The pin is needed to agree to payments from a wallet.")
    if pin and source.method == "operator_wallet":
        await pins.check_at_operator(core, msisdn, pin, consent.operation_id)
    elif pin:
        await pins.check(core, payer.id, msisdn, pin, consent.operation_id)
    return Checked(payer.id, consent.channel, source.method, source.name, None, bool(pin))
