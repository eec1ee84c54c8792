"""What payers and merchants do to a request. Each of these is a move of the one transition."""

import asyncio
from collections.abc import Mapping

from msgspec.structs import replace

from payments import accounts, pins, requests
from payments.accounts import Account
from payments.core import Core
from payments.errors import ActionRequired, Invalid, Refusal, after_commit
from payments.requests import Draft, Kind, Request
from payments.sources import WALLET
from payments.transition import Channel, Move, Outcome

# An operator's wallet answers at once, so its payer is kept waiting this long to hear "paid".
_OPERATOR_WALLET_WAIT_S = 2.0
_OWN_PAYMENT_LIFETIME_S = 600
_EXPIRY_BATCH = 256


def pin_argument(core: Core, payer_id: str, pin: str) -> str:
    return "\\x" + pins.proof(core, payer_id, pin).hex()


async def pay(
    core: Core,
    payer_id: str,
    request_id: str,
    channel: Channel,
    *,
    pin: str | None = None,
    source: str | None = None,
    operation_id: str | None = None,
) -> Outcome:
    """Pay from `source`: by default the wallet, ours or the operator's. Cards use `claim`."""
    operator_wallet = core.providers.operator_wallet
    if source is None:
        source = WALLET if core.settings.wallets or not operator_wallet else operator_wallet.name
    if source == WALLET:
        if not core.settings.wallets:
            raise Invalid("source_unavailable", "Dialpay's own wallets are switched off.")
        proof = pin_argument(core, payer_id, _required(pin))
        return await core.transition(
            Move(request_id, "pay", payer_id, channel, operation_id, proof)
        )

    request = await requests.get_as_payer(core, payer_id, request_id)
    if operator_wallet is None or source != operator_wallet.name:
        return await claim(core, request, source, channel, operation_id=operation_id)
    if request.status != "pending":
        return await _standing(core, request, operation_id)
    await pins.check_at_operator(core, request.msisdn, _required(pin), request_id)
    outcome = await claim(
        core, request, source, channel, operation_id=operation_id, method="operator_wallet"
    )
    return await _await_attempt(core, outcome) if outcome.verdict == "claimed" else outcome


async def _standing(core: Core, request: Request, operation_id: str | None) -> Outcome:
    """This move can never claim, so nothing is paid unchecked if the request has just reopened."""
    return await core.transition(Move(request.id, "expire", operation_id=operation_id))


def _required(pin: str | None) -> str:
    if not pin:
        raise Invalid("pin_required", "The pin is needed to pay from a wallet.")
    return pin


async def claim(
    core: Core,
    request: Request,
    provider_name: str,
    channel: Channel,
    *,
    method: str = "mobile_money",
    operation_id: str | None = None,
    instrument: Mapping[str, str] | None = None,
    pin: str | None = None,
) -> Outcome:
    """Queue an attempt at a provider of this method. The caller has authorised the payer."""
    routed = core.providers.route(request.msisdn, request.currency)
    provider = next((p for p in routed if p.name == provider_name), None)
    if provider is None or provider.capabilities.method != method:
        if request.status != "pending":  # It may have been switched off since the first tap.
            return await _standing(core, request, operation_id)
        raise Invalid("source_unavailable", "That source cannot pay this request.")
    provider.check_amount("collect", request.amount, request.currency)
    move = Move(request.id, "claim", request.payer_id, channel, operation_id)
    move.provider, move.instrument = provider.name, instrument
    if pin is not None:
        move.pin_proof = pin_argument(core, request.payer_id or "", pin)
    if channel == "ussd" and method == "mobile_money":
        # A phone holds one dialogue at a time: ours must close before the provider's opens.
        move.delay_s = core.settings.settlement.dialogue_close_s
    return await core.transition(move)


async def _await_attempt(core: Core, claimed: Outcome) -> Outcome:
    deadline = asyncio.get_running_loop().time() + _OPERATOR_WALLET_WAIT_S
    while asyncio.get_running_loop().time() < deadline:
        await asyncio.sleep(0.05)
        try:
            attempts = await requests.attempts_of(core, [claimed.request_id])
            attempt = next(a for a in attempts if a.id == claimed.attempt_id)
            paid = attempt.status == "succeeded" and await requests.get(core, claimed.request_id)
        except Refusal:
            break  # The claim has committed, so "nothing changed" would be untrue.
        if attempt.status == "failed":
            raise ActionRequired(attempt.code or "declined", "The wallet refused the payment.")
        if paid and paid.attempt_id == attempt.id:
            return replace(
                claimed,
                verdict="paid",
                status="paid",
                receipt=paid.receipt,
                settled_at=paid.settled_at,
            )
    return claimed


async def pay_directly(
    core: Core,
    payer: Account,
    kind: Kind,
    payee_id: str,
    amount: int,
    channel: Channel,
    operation_id: str,
    *,
    pin: str | None = None,
    source: str | None = None,
) -> Outcome:
    """A till payment, transfer or top-up. Repeats of `operation_id` are the same payment."""
    draft = Draft(
        kind=kind,
        payee_id=payee_id,
        payer_id=payer.id,
        msisdn=payer.msisdn or "",
        amount=amount,
        currency=payer.currency,
        expires_in_s=_OWN_PAYMENT_LIFETIME_S,
        prompts=False,
        reopens=False,
    )
    key = requests.operation_key(payer.id, operation_id, draft)
    request = await requests.create(core, draft, key)
    return await pay(
        core, payer.id, request.id, channel, pin=pin, source=source, operation_id=operation_id
    )


async def decline(core: Core, payer_id: str, request_id: str, channel: Channel) -> Outcome:
    return await core.transition(Move(request_id, "decline", payer_id, channel))


async def cancel(core: Core, payee_id: str, request_id: str) -> Outcome:
    return await core.transition(Move(request_id, "cancel", payee_id))


async def block(core: Core, payer_id: str, merchant_id: str, channel: Channel) -> None:
    """Refuse the merchant's future requests and decline those that are waiting."""
    await accounts.get(core, merchant_id)
    await core.db.value(
        "INSERT INTO blocks VALUES ($1, $2) ON CONFLICT DO NOTHING", payer_id, merchant_id
    )
    with after_commit():
        waiting = await core.db.rows(
            "SELECT id FROM requests WHERE payer_id = $1 AND status = 'pending' AND payee_id = $2",
            payer_id,
            merchant_id,
        )
        await asyncio.gather(*(decline(core, payer_id, row["id"], channel) for row in waiting))


async def unblock(core: Core, payer_id: str, merchant_id: str) -> None:
    await core.db.value(
        "DELETE FROM blocks WHERE payer_id = $1 AND merchant_id = $2", payer_id, merchant_id
    )


async def blocked_by(core: Core, payer_id: str) -> list[Account]:
    return await core.db.all(
        Account,
        f"SELECT {accounts.COLUMNS} FROM accounts"
        " WHERE id IN (SELECT merchant_id FROM blocks WHERE payer_id = $1) ORDER BY name",
        payer_id,
    )


async def expire_due(core: Core) -> bool:
    """One pass. True if more may be waiting."""
    due = await core.db.rows(
        "SELECT id FROM requests WHERE status = 'pending' AND expires_at <= now()"
        " ORDER BY expires_at LIMIT $1",
        _EXPIRY_BATCH,
    )
    if due:
        await core.transition.run(core.db, [Move(row["id"], "expire") for row in due])
    return len(due) == _EXPIRY_BATCH
