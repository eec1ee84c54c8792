"""Paying a link. The request, its claim and its key commit together or not at all."""

import re
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from payments import cards, links, paying, progress, requests, sources
from payments.cards import Holder
from payments.core import Core
from payments.database import Key, Queries
from payments.errors import ActionRequired, Conflict, Forbidden, Invalid, Refusal, after_commit
from payments.links import Link, caps
from payments.progress import Progress
from payments.providers.base import CardProvider, Provider
from payments.transition import Channel, Move

Method = Literal["card", "mobile_money", "wallet"]

# How long 3-D Secure may take. Nobody else can pay a single-use link meanwhile.
_LIFETIME_S = 240
_CARD_TOKEN = re.compile(r"[a-z]+_[A-Za-z0-9_]{1,200}")


class Payer(Struct, frozen=True):
    msisdn: str
    address: str
    # None when the number is only typed in.
    holder: Holder | None

    @property
    def account_id(self) -> str | None:
        return self.holder.account_id if self.holder else None


class Offer(Struct, frozen=True, kw_only=True):
    """What the payer saw and chose."""

    amount: int
    method: Method
    # For a card, one of these: the token from the provider's own fields, or a saved card.
    payment_method: str | None = None
    card_id: str | None = None
    save_card: bool = False


def providers_of(core: Core, link: Link, method: str) -> list[Provider]:
    """Those worth offering before the payer's number is known, the preferred one first."""
    accounts = core.settings.providers.root
    return [
        provider
        for provider in core.providers
        if provider.capabilities.method == method
        and "collect" in provider.capabilities.operations
        and accounts[provider.name].enabled
        and link.currency in accounts[provider.name].currencies
    ]


def card_provider(core: Core, link: Link) -> CardProvider | None:
    """A card's token is good only at the provider whose fields took it."""
    return next((p for p in providers_of(core, link, "card") if isinstance(p, CardProvider)), None)


def _visitor(secret: str) -> bytes:
    return sha256(secret.encode()).digest()


async def pay(
    core: Core, link: Link, payer: Payer, offer: Offer, key: Key, channel: Channel
) -> Progress:
    """`key.owner_id` is the browser or session. A repeat gets the first payment, up to date."""
    check_offer(link, offer)
    _check_payer(payer, offer)
    if payer.holder:
        await cards.check_pin(core, payer.holder, key.key)
    names = (link.id, _visitor(key.owner_id), key.key)
    mine = "link_id = $1 AND visitor = $2 AND operation_id = $3"
    async with core.db.transaction() as tx:
        if await tx.value(
            "INSERT INTO link_payments VALUES ($1, $2, $3, $4)"
            " ON CONFLICT DO NOTHING RETURNING true",
            *(*names, key.fingerprint),
        ):
            request_id = await _start(
                core, tx, await links.lock(tx, link.id), payer, offer, channel
            )
            await tx.value(
                f"UPDATE link_payments SET request_id = $4 WHERE {mine}", *names, request_id
            )
        else:
            request_id = await tx.value(
                f"SELECT request_id FROM link_payments WHERE {mine} AND fingerprint = $4",
                *(*names, key.fingerprint),
            )
    if request_id is None:
        raise Invalid(
            "idempotency_key_reused",
            "This Idempotency-Key was already used with a different request.",
        )
    with after_commit():
        return await progress.of_link_payment(core, request_id)


def check_offer(link: Link, offer: Offer) -> None:
    if link.amount not in (None, offer.amount):
        raise Invalid("amount_mismatch", "The amount is not the one that this link asks for.")
    named = (offer.payment_method is not None) + (offer.card_id is not None)
    if named != (offer.method == "card") or (offer.save_card and not offer.payment_method):
        raise Invalid(
            "invalid_card_choice",
            "The method card, and no other, takes either a payment_method, which may be saved,"
            " or a card_id.",
        )
    if offer.payment_method is not None and not _CARD_TOKEN.fullmatch(offer.payment_method):
        raise Invalid(
            "invalid_payment_method",
            "payment_method must be the token from the provider's card fields, never card details.",
        )


def _check_payer(payer: Payer, offer: Offer) -> None:
    if payer.holder is None and (offer.save_card or offer.card_id is not None):
        raise caps.code_required("to save a card or use a saved one")
    if offer.method == "wallet" and (payer.holder is None or payer.holder.pin is None):
        raise Invalid("pin_required", "The pin is needed to pay from a wallet.")


def _closed(link: Link) -> Refusal:
    if link.status in ("paid", "processing"):
        return Conflict("already_taken", "This is already paid or being paid.")
    return Invalid(f"link_{link.status}", f"This payment link is {link.status}.")


async def _start(
    core: Core, tx: Queries, link: Link, payer: Payer, offer: Offer, channel: Channel
) -> str:
    if link.status != "active":
        raise _closed(link)
    draft = requests.Draft(
        kind="link",
        payee_id=link.payee_id,
        payer_id=payer.account_id,
        anonymous=payer.holder is None,
        msisdn=payer.msisdn,
        amount=offer.amount,
        currency=link.currency,
        description=link.description,
        reference=link.reference,
        origin_id=link.id,
        exclusive_key=link.id if link.single_use else None,
        expires_in_s=_LIFETIME_S,
        prompts=False,
        reopens=False,
    )
    request = await requests.create(core, draft, db=tx)
    move = Move(request.id, "claim", payer.account_id, channel)
    if link.single_use and offer.method != "wallet":
        await caps.count_hold(tx, link, payer.account_id)
    await _fund(core, tx, link, payer, offer, move)
    if payer.holder and payer.holder.pin is not None and core.settings.wallets:
        # Judged again under the account's lock, in case the PIN has just been reset.
        move.pin_proof = paying.pin_argument(core, payer.holder.account_id, payer.holder.pin)
    [outcome] = await core.transition.run(tx, [move])
    if outcome.verdict not in ("claimed", "paid"):
        forbidden = outcome.verdict in ("account_frozen", "payee_unavailable")
        reason = outcome.verdict.replace("_", " ")
        raise (Forbidden if forbidden else ActionRequired)(outcome.verdict, f"Not paid: {reason}.")
    if offer.save_card and payer.holder and outcome.attempt_id:
        await cards.save_with(core, tx, payer.holder, outcome.attempt_id)
    return request.id


async def _fund(
    core: Core, tx: Queries, link: Link, payer: Payer, offer: Offer, move: Move
) -> None:
    """Say in the move where the money comes from."""
    if offer.method == "wallet" and core.settings.wallets:
        move.action = "pay"
    elif offer.card_id is not None and payer.holder:
        card = await cards.unlock(core, tx, payer.holder, offer.card_id)
        move.provider = _route(core, link, payer, offer, [core.providers.get(card.provider)])
        move.instrument = card.instrument
    elif offer.payment_method is not None:
        fields = card_provider(core, link)
        move.provider = _route(core, link, payer, offer, [fields] if fields else [])
        move.instrument = {"payment_method": offer.payment_method} | (
            {"save": "true"} if offer.save_card else {}
        )
        await caps.count_typed_card(
            core, tx, link, move.provider, payer.account_id, payer.msisdn, payer.address
        )
    else:
        method = "operator_wallet" if offer.method == "wallet" else "mobile_money"
        move.provider = _route(core, link, payer, offer, providers_of(core, link, method))
        if payer.holder is None:
            await caps.count_unproven_prompt(tx, link, move.provider, payer.msisdn, payer.address)


def _route(core: Core, link: Link, payer: Payer, offer: Offer, among: list[Provider]) -> str:
    for provider in sources.providers_for(core, payer.msisdn, offer.amount, link.currency):
        if provider in among:
            return provider.name
    for provider in core.providers.route(payer.msisdn, link.currency):
        if provider in among:
            provider.check_amount("collect", offer.amount, link.currency)  # It says why not.
    raise Invalid("source_unavailable", "That method cannot pay this link from this number.")


async def latest(core: Core, link: Link, visitor: str) -> Progress | None:
    """The last payment of this link by this browser or session."""
    request_id = await core.db.value(
        "SELECT max(request_id) FROM link_payments WHERE link_id = $1 AND visitor = $2",
        link.id,
        _visitor(visitor),
    )
    return await progress.of_link_payment(core, request_id) if request_id else None


async def made_by(core: Core, visitor: str, request_id: str) -> Progress:
    if not await core.db.value(
        "SELECT true FROM link_payments WHERE request_id = $1 AND visitor = $2",
        request_id,
        _visitor(visitor),
    ):
        raise requests.not_found()
    return await progress.of_link_payment(core, request_id)
