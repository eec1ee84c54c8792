"""Holds our books against a provider's own record. A second run changes nothing."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import phonenumbers
from msgspec import structs

from payments.core import Core
from payments.errors import Invalid
from payments.phones import parse_msisdn, time_zone_of
from payments.providers.base import Provider, StatementLine
from payments.settlement.statement_files import StatementFile

# Told what is being done, and how many lines have been through it.
Progress = Callable[[str, int], None]

_BATCH = 1_000
_DEFAULT_PERIOD = timedelta(days=1)
# A provider's list may lag, and its clock may differ from ours.
_LIST_LAG = timedelta(minutes=2)
# Each scheduled run goes back over the end of the last, for payments that straddled it.
_OVERLAP = timedelta(hours=6)
_RETRY_S = 900


def _quietly(doing: str, lines: int) -> None:
    pass


@dataclass
class Run:
    provider: str
    start: datetime | None
    end: datetime | None
    lines: int = 0
    # Which of our movements its source is known to list.
    operations: set[str] = field(default_factory=set)


async def against_list(
    core: Core,
    provider: Provider,
    start: datetime | None = None,
    end: datetime | None = None,
    progress: Progress = _quietly,
) -> Run:
    """By default, the last day."""
    if not provider.capabilities.statement:
        raise Invalid("no_statement", f"{provider.name} has no list; give a statement file.")
    now: datetime = await core.db.value("SELECT now()")
    end = min(end or now, now)
    start = start or end - _DEFAULT_PERIOD
    _check_period(start, end)
    run = Run(provider.name, start, end, operations={"collect"})
    if provider.capabilities.statement_lists_outgoing:
        run.operations |= {"refund", "payout"}
    run_id = await _begin(core, provider.name, "list")
    lines = provider.statement(start - _LIST_LAG, end + _LIST_LAG)
    await _keep(core, run_id, run, lines, progress, counted=False)
    await _compare(core, run_id, run, progress)
    return run


async def against_files(
    core: Core,
    provider: Provider,
    files: Sequence[StatementFile],
    start: datetime | None = None,
    end: datetime | None = None,
    progress: Progress = _quietly,
) -> Run:
    """The period is by default that of the lines. Nothing is booked unless every row reads."""
    run = Run(provider.name, None, None)
    for checked, line in enumerate((line for file in files for line in file.lines()), start=1):
        run.start, run.end = min(run.start or line.at, line.at), max(run.end or line.at, line.at)
        if line.kind != "fee":
            # Payouts often leave from another account, which has a statement of its own.
            run.operations |= {"collect"} if line.amount > 0 else {"refund", "payout"}
        if checked % _BATCH == 0:
            progress("Checking", checked)
    # Statements count whole seconds.
    run.start, run.end = start or run.start, end or (run.end and run.end + timedelta(seconds=1))
    run.operations = run.operations or {"collect"}
    if run.start and run.end:
        _check_period(run.start, run.end)
    run_ids = []
    for file in files:  # Two files may overlap without their lines being duplicates.
        run_ids.append(await _begin(core, provider.name, file.name))
        await _keep(core, run_ids[-1], run, _lines_of(file), progress, counted=True)
    await _compare(core, run_ids[-1], run, progress)
    return run


def home_of(core: Core, provider: Provider) -> tuple[str, ZoneInfo]:
    """The country and time zone in which a provider's files are read."""
    countries = core.settings.providers.root[provider.name].countries
    country = next(iter(countries)) if len(countries) == 1 else core.settings.country
    example = phonenumbers.example_number(country)
    zone = time_zone_of(f"+{example.country_code}{example.national_number}") if example else "UTC"
    return country, ZoneInfo(zone)


async def when_due(core: Core, provider: Provider) -> bool:
    """The scheduled run. One process takes it; a run that fails is tried again."""
    every_s = core.settings.settlement.reconcile_every_s
    taken = await core.db.rows(
        "INSERT INTO reconciliation_turns AS turn"
        " VALUES ($1, now() + make_interval(secs => $2), now())"
        " ON CONFLICT (provider) DO UPDATE"
        " SET due_at = now() + make_interval(secs => least($2, $3))"
        " WHERE turn.due_at <= now() RETURNING covered_until, now()",
        *(provider.name, every_s, float(_RETRY_S)),
    )
    for covered_until, now in taken:
        if covered_until == now:  # The first turn is only being put in the diary.
            break
        start, end = covered_until - _OVERLAP, now - min(_LIST_LAG, (now - covered_until) / 2)
        if reach_s := provider.capabilities.statement_reach_s:
            start = max(start, now - timedelta(seconds=reach_s))
        await against_list(core, provider, start, end)
        await core.db.value(
            "UPDATE reconciliation_turns SET covered_until = $2,"
            " due_at = $3::timestamptz + make_interval(secs => $4) WHERE provider = $1",
            *(provider.name, end, now, every_s),
        )
    return False


def _check_period(start: datetime, end: datetime) -> None:
    if start >= end:
        raise Invalid("empty_period", "The period must start before it ends.")


async def _lines_of(file: StatementFile) -> AsyncIterator[StatementLine]:
    for line in file.lines():
        yield line


async def _begin(core: Core, provider: str, source: str) -> int:
    run_id: int = await core.db.value(
        "INSERT INTO reconciliations (provider, source) VALUES ($1, $2) RETURNING id",
        provider,
        source,
    )
    return run_id


async def _keep(
    core: Core,
    run_id: int,
    run: Run,
    lines: AsyncIterator[StatementLine],
    progress: Progress,
    *,
    counted: bool,
) -> None:
    country, _ = home_of(core, core.providers.get(run.provider))
    batch: list[dict[str, object]] = []

    async def save() -> None:
        arguments = run_id, run.provider, batch, counted
        await core.db.value("SELECT add_lines($1, $2, $3, $4)", *arguments)
        run.lines += len(batch)
        progress("Reading", run.lines)
        batch.clear()

    async for line in lines:
        if line.amount:
            batch.append(fields := structs.asdict(line))
            with suppress(Invalid):
                fields["reference_msisdn"] = parse_msisdn(line.reference or "", country)
        if len(batch) == _BATCH:
            await save()
    await save()


async def _unmatched(core: Core, provider: str) -> AsyncIterator[list[int]]:
    after = 0
    while ids := await core.db.value(
        "SELECT ARRAY(SELECT id FROM statement_lines"
        " WHERE provider = $1 AND state <> 'done' AND id > $2 ORDER BY id LIMIT $3)",
        *(provider, after, _BATCH),
    ):
        yield ids
        after = ids[-1]


async def _compare(core: Core, run_id: int, run: Run, progress: Progress) -> None:
    # Every receipt is matched before any weaker evidence is tried.
    done = 0
    async for ids in _unmatched(core, run.provider):
        await core.db.value("SELECT match_plain_lines($1)", ids)
        progress("Matching", done := done + len(ids))
    done = 0
    async for ids in _unmatched(core, run.provider):
        for line_id in ids:
            await core.db.value(
                "SELECT match_line($1, $2, $3)",
                *(line_id, core.settings.wallets, core.transition.rules),
            )
            progress("Placing the rest", done := done + 1)
    await core.db.value(
        "WITH finished AS (UPDATE reconciliations"
        "  SET period_start = $2, period_end = $3, lines = $5, finished_at = now() WHERE id = $6)"
        " SELECT find_missing_there($1, $2, $3, $4)",
        *(run.provider, run.start, run.end, list(run.operations), run.lines, run_id),
    )
