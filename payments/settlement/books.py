"""The operator's own money at providers, and what each provider should be holding."""

from typing import Literal

from msgspec import Struct

from payments.core import Core
from payments.errors import Invalid
from payments.limits import amount_limits

Movement = Literal["provider_fee", "sweep", "float"]

_LONGEST_REFERENCE = 100


class Position(Struct, frozen=True):
    provider: str
    currency: str
    # What the provider's own balance should be.
    expected: int
    # Of that: on its way out, and waiting in the queue.
    reserved: int
    in_suspense: int


async def book(
    core: Core,
    movement: Movement,
    provider: str,
    amount: int,
    currency: str,
    reference: str,
    actor: str,
) -> bool:
    """False if it was booked before. With the provider's receipt, a statement recognises it."""
    amount_limits(core.settings.limits, currency)
    if not 0 < len(reference := reference.strip()) <= _LONGEST_REFERENCE:
        raise Invalid("invalid_reference", f"A reference is 1 to {_LONGEST_REFERENCE} characters.")
    booked: bool = await core.db.value(
        "SELECT book_by_hand($1, $2, $3, $4, $5, $6)",
        *(movement, core.providers.get(provider).name, amount, currency, reference, actor),
    )
    return booked


async def positions(core: Core) -> list[Position]:
    return await core.db.all(
        Position,
        """
        SELECT owner AS provider, currency,
            coalesce(-sum(balance) FILTER (WHERE kind = 'clearing'), 0)::bigint AS expected,
            coalesce(sum(balance) FILTER (WHERE kind = 'reserve'), 0)::bigint AS reserved,
            coalesce(sum(balance) FILTER (WHERE kind = 'suspense'), 0)::bigint AS in_suspense
        FROM ledger_accounts WHERE kind IN ('clearing', 'reserve', 'suspense')
        GROUP BY owner, currency ORDER BY owner, currency
        """,
    )


async def recover_debts(core: Core) -> bool:
    """Set what accounts owe after a reversal against what has since come in."""
    for debt, debtor in await core.db.rows(
        "SELECT debt.id, debt.owner FROM ledger_accounts debt"
        " WHERE debt.kind = 'receivable' AND debt.balance < 0"
        ' AND (SELECT balance FROM ledger_accounts WHERE id = debt.owner COLLATE "C") > 0'
    ):
        await core.db.value("SELECT recover_debt($1, $2)", debt, debtor)
    return False
