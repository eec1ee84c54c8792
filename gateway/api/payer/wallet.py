"""The payer's wallet."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from gateway.api.routing import Amount, Body, Call, Page, Paging, Routes, page
from gateway.api.shapes import BalanceAnswer, OutcomeAnswer, language_of, outcome_answer
from payments import accounts, ledger, paying, requests, sources
from payments.credentials import PayerSession
from payments.errors import Invalid
from payments.money import format_amount, parse_amount

routes = Routes()


class NewTopUp(Body):
    amount: Amount
    source: Annotated[str, Meta(max_length=64)] | None = None


class EntryPaging(Paging):
    cursor: Annotated[str, Meta(pattern="^[0-9]{1,18}$")] | None = None


class WalletEntry(Struct):
    id: str
    at: datetime
    kind: str
    amount: str
    balance_after: str
    currency: str
    other_party: str | None
    receipt: str | None


@routes.get("/v1/payer/balance")
async def get_wallet_balance(call: Call[PayerSession]) -> BalanceAnswer:
    """Read the wallet's balance."""
    return BalanceAnswer.of(await ledger.balance(call.core, call.caller.account_id))


@routes.get("/v1/payer/entries")
async def list_entries(call: Call[PayerSession], query: EntryPaging) -> Page[WalletEntry]:
    """List money in and out of the wallet, newest first."""
    before = int(query.cursor) if query.cursor else None
    found = await ledger.entries(call.core, call.caller.account_id, query.limit + 1, before)
    shown = [
        WalletEntry(
            str(entry.posting_id),
            entry.at,
            entry.kind,
            format_amount(entry.amount, entry.currency),
            format_amount(entry.balance_after, entry.currency),
            entry.currency,
            entry.other_party,
            entry.receipt,
        )
        for entry in found
    ]
    return page(shown, query, lambda entry: entry.id)


@routes.post("/v1/payer/top-ups", keyed=True)
async def top_up(call: Call[PayerSession], body: NewTopUp) -> OutcomeAnswer:
    """Add money from mobile money, which prompts for its own PIN."""
    payer = await accounts.get(call.core, call.caller.account_id)
    key = call.key(payer.id).key
    amount = parse_amount(body.amount, payer.currency)
    able = [
        source.name
        for source in sources.for_payer(call.core, payer, amount, payer.currency)
        if source.method == "mobile_money" and body.source in (None, source.name)
    ]
    # A repeat needs no provider: the one that took the first may since have been switched off.
    if not able and not await requests.made_under(call.core, payer.id, key):
        raise Invalid("source_unavailable", "No mobile money provider can take this amount.")
    outcome = await paying.pay_directly(
        call.core, payer, "topup", payer.id, amount, "app", key, source=able[0] if able else ""
    )
    return outcome_answer(outcome, language_of(call))
