"""Everything that is on record about one request."""

from datetime import datetime

from msgspec import Struct

from payments import audit, search
from payments.core import Core
from payments.requests import Request
from payments.settlement import callbacks, cases, disbursements
from payments.settlement.attempts import Attempt
from payments.settlement.callbacks import Received
from payments.settlement.cases import Case
from payments.settlement.disbursements import Disbursement

_MOST = 200


class Answer(Struct, frozen=True):
    """A confirmation, refusal or cancel that moved nothing."""

    at: datetime
    action: str
    channel: str | None
    verdict: str


class Leg(Struct, frozen=True):
    posting_id: int
    at: datetime
    kind: str
    account_kind: str
    # A person's or merchant's name, a provider, or "operator".
    owner: str
    amount: int
    currency: str


class Timeline(Struct, frozen=True):
    request: Request
    attempts: list[Attempt]
    sent_back: list[Disbursement]
    # What people did to it in a console.
    actions: list[audit.Record]
    answers: list[Answer] = []
    callbacks: list[Received] = []
    cases: list[Case] = []
    legs: list[Leg] = []
    # Open cases of money from this number that nothing of ours accounts for.
    strays: list[Case] = []
    lookalikes: list[Request] = []

    @property
    def collections(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.operation == "collect"]


async def _attempts(core: Core, request: Request) -> list[Attempt]:
    return await core.db.all(
        Attempt,
        "SELECT *, key::text AS key FROM attempts WHERE request_id = $1 ORDER BY id",
        request.id,
    )


async def for_payee(core: Core, request: Request) -> Timeline:
    """Leaves out what is the payer's own business, such as a wrong PIN or an empty wallet."""
    sent_back = await disbursements.of_request(core, request.id)
    return Timeline(
        request,
        await _attempts(core, request),
        [sent for sent in sent_back if sent.account_id == request.payee_id],
        await audit.latest(core.db, _MOST, about=request.id),
    )


async def for_operator(core: Core, request: Request) -> Timeline:
    attempts = await _attempts(core, request)
    attempt_ids = [attempt.id for attempt in attempts]
    opened = await cases.of_attempts(core, attempt_ids)
    case_ids = [case.id for case in opened]
    rows = await core.db.rows(
        "SELECT id FROM disbursements WHERE request_id = $1 OR case_id = ANY ($2)",
        *(request.id, case_ids),
    )
    sent_ids = [sent_id for (sent_id,) in rows]
    return Timeline(
        request,
        attempts,
        await disbursements.with_ids(core, sent_ids),
        await audit.latest(core.db, _MOST, about=request.id),
        await core.db.all(
            Answer,
            "SELECT * FROM request_answers WHERE request_id = $1 ORDER BY at DESC LIMIT $2",
            *(request.id, _MOST),
        ),
        await callbacks.of_attempts(core, attempt_ids),
        opened,
        await _legs(core, [request.id, *case_ids, *sent_ids]),
        await search.unplaced_money(core, request.msisdn),
        await search.lookalikes(core, request),
    )


async def _legs(core: Core, subject_ids: list[str]) -> list[Leg]:
    return await core.db.all(
        Leg,
        """
        SELECT p.id AS posting_id, p.created_at AS at, p.kind, e.amount, l.currency,
            l.kind AS account_kind,
            coalesce((SELECT name FROM accounts WHERE id = l.owner COLLATE "C"), l.owner) AS owner
        FROM postings p, LATERAL (SELECT * FROM entries WHERE posting_id = p.id OFFSET 0) e,
            LATERAL (SELECT * FROM ledger_accounts WHERE id = e.account_id LIMIT 1) l
        WHERE p.subject_id = ANY ($1) ORDER BY p.id, e.amount
        """,
        subject_ids,
    )
