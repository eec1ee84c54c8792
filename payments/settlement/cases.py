"""The operator's queue: what could not be settled, and the audited ways to resolve it."""

from contextlib import suppress
from datetime import datetime
from typing import Literal

from msgspec import Struct

from payments import accounts, merchants
from payments.core import Core
from payments.errors import Conflict, Invalid, NotFound, after_commit
from payments.phones import parse_msisdn
from payments.providers.base import Operation
from payments.settlement import payouts, refunds

Kind = Literal[
    "unknown_outcome",
    "late_money",
    "late_payout",
    "wrong_amount",
    "missing_here",
    "missing_there",
    "duplicate",
]


class Action(Struct, frozen=True):
    does: str
    # What must be named with it.
    target: str | None = None


ACTIONS = {
    "succeeded": Action("The provider confirms that the money moved.", "the provider's receipt"),
    "failed": Action("The provider confirms that no money moved."),
    "abandon": Action("Reopen the request; the payer hears that the payment is unconfirmed."),
    "account": Action("Credit or charge an account.", "a phone number, till or account id"),
    "request": Action("Pay a pending request, or reverse a paid one.", "its id or receipt"),
    "attempt": Action("This line is the record of an attempt of ours.", "the attempt's id"),
    "return": Action("Send the money back to the payer."),
    "bank": Action("It is a sweep to the operator's bank, or float from it."),
    "write_off": Action("The operator bears the loss or keeps the gain."),
    "dismiss": Action("The books are right without it."),
}
_BATCH = 100


class Case(Struct, frozen=True):
    id: str
    kind: Kind
    provider: str
    # Positive if the provider has, or may have, more than our books have placed.
    amount: int
    currency: str
    held: bool
    detail: str
    attempt_id: str | None
    operation: Operation | None
    request_id: str | None
    line_id: int | None
    receipt: str | None
    reference: str | None
    msisdn: str | None
    opened_at: datetime
    resolution: str | None
    resolved_by: str | None
    note: str | None
    resolved_at: datetime | None

    @property
    def actions(self) -> list[str]:
        if self.resolved_at is not None:
            return []
        if self.kind == "unknown_outcome":
            return ["succeeded", "failed", *["abandon"] * (self.operation == "collect")]
        unmatched_line = self.line_id is not None and (self.held or self.kind == "missing_here")
        allowed = {
            "account": True,
            "request": self.held or self.amount < 0,
            "attempt": unmatched_line,
            "return": self.held,
            "bank": unmatched_line,
            "write_off": True,
            # Money that the provider confirmed for an attempt must be placed somewhere.
            "dismiss": self.line_id is not None or self.kind == "missing_there",
        }
        return [action for action, fits in allowed.items() if fits]


_SELECT = """
    SELECT c.*, a.operation, a.request_id, coalesce(l.receipt, a.receipt) AS receipt,
        coalesce(l.reference, a.reference) AS reference,
        CASE WHEN l.id IS NULL THEN a.msisdn ELSE l.msisdn END AS msisdn
    FROM cases c LEFT JOIN attempts a ON a.id = c.attempt_id
    LEFT JOIN statement_lines l ON l.id = c.line_id
"""


async def get(core: Core, case_id: str) -> Case:
    found = await core.db.first(Case, f"{_SELECT} WHERE c.id = $1", case_id)
    if found is None:
        raise NotFound("case_not_found", "There is no such case.")
    return found


async def waiting(
    core: Core, limit: int, after: str | None = None, provider: str | None = None
) -> list[Case]:
    """Oldest first."""
    return await core.db.all(
        Case,
        f"{_SELECT} WHERE c.resolved_at IS NULL AND c.id > $1"
        " AND c.provider = coalesce($2, c.provider) ORDER BY c.id LIMIT $3",
        *(after or "", provider, limit),
    )


async def of_attempts(core: Core, attempt_ids: list[str]) -> list[Case]:
    query = f"{_SELECT} WHERE c.attempt_id = ANY ($1) ORDER BY c.id"
    return await core.db.all(Case, query, attempt_ids)


async def resolve(
    core: Core, case_id: str, action: str, *, actor: str, note: str, target: str | None = None
) -> Case:
    """A case is resolved once. `return` may name a phone, where the statement shows none."""
    case, target = await get(core, case_id), (target or "").strip() or None
    if case.resolved_at is not None:
        raise Conflict("case_resolved", f"This case is already resolved: {case.resolution}.")
    if action not in case.actions:
        raise Invalid("action_not_allowed", f"This case allows: {', '.join(case.actions)}.")
    if not note.strip():
        raise Invalid("note_required", "A note saying why is needed for the audit log.")
    if (needed := ACTIONS[action].target) and target is None:
        raise Invalid("target_required", f"{action!r} needs {needed}.")
    if target is not None and not needed and (action != "return" or case.line_id is None):
        raise Invalid("target_not_allowed", f"{action!r} takes no target here.")
    if action == "account" and target:
        target = (await account_named(core, target)).id
    route = _way_back(core, case, target) if action == "return" else None
    await core.db.value(
        "SELECT resolve_case($1, $2, $3, $4, $5, $6, $7)",
        *(case.id, action, target, route, note.strip(), actor, core.transition.rules),
    )
    with after_commit():
        return await get(core, case.id)


async def account_named(core: Core, name: str) -> accounts.Account:
    """By id, till or phone number."""
    if "_" in name:
        return await accounts.get(core, name)
    try:
        found = await accounts.find(core, parse_msisdn(name, core.settings.country))
    except Invalid:
        return await accounts.get(core, (await merchants.get(core, name)).id)
    if found is None:
        raise NotFound("not_registered", "That number has no account.")
    return found


def _way_back(core: Core, case: Case, phone: str | None) -> dict[str, str] | None:
    """None for a refund of the attempt that collected the money."""
    if case.line_id is None:
        refunds.check_refundable(core, case.provider, case.amount, case.amount, case.currency)
        return None
    msisdn = parse_msisdn(phone, core.settings.country) if phone else case.msisdn
    if msisdn is None:
        raise Invalid("target_required", "The statement hides the payer's number; name it.")
    provider = payouts.provider_for_phone(core, msisdn, case.amount, case.currency)
    return {"provider": provider.name, "msisdn": msisdn}


async def return_separate_charges(core: Core) -> bool:
    """Send back late money that provably paid for nothing. True if more may be waiting."""
    refunding = [p.name for p in core.providers if "refund" in p.capabilities.operations]
    separate = await core.db.rows(
        """
        SELECT c.id FROM cases c JOIN attempts late ON late.id = c.attempt_id
        JOIN requests r ON r.id = late.request_id
        LEFT JOIN attempts paying ON paying.id = r.attempt_id
        WHERE c.resolved_at IS NULL AND c.kind = 'late_money' AND c.provider = ANY ($1)
            AND NOT EXISTS (SELECT FROM disbursements WHERE case_id = c.id)
            AND NOT EXISTS (SELECT FROM halt)
            AND (r.status IN ('declined', 'cancelled', 'expired') OR (r.status = 'paid' AND (
                paying.provider IS DISTINCT FROM late.provider
                OR paying.provider_ref <> late.provider_ref OR paying.receipt <> late.receipt)))
        ORDER BY c.id LIMIT $2
        """,
        refunding,
        _BATCH,
    )
    returned = 0
    for (case_id,) in separate:
        # Another process was first, or the provider cannot send this sum: it stays in the queue.
        with suppress(Conflict, Invalid):
            await resolve(core, case_id, "return", actor="system", note="A separate charge.")
            returned += 1
    return returned == _BATCH
