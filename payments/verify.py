"""Audits the books against the invariants in sql/invariants."""

from collections.abc import AsyncIterator
from pathlib import Path

from msgspec import Struct

from payments.database import ALLOW_WHOLE_TABLE_PLANS, Database
from payments.errors import Invalid

_EXAMPLES = 5


class Finding(Struct, frozen=True):
    invariant: str
    breaches: int
    examples: list[str]


def _invariants() -> list[tuple[str, str]]:
    files = sorted((Path(__file__).parent / "sql" / "invariants").glob("*.sql"))
    blocks = (block for file in files for block in file.read_text().split("-- invariant: ")[1:])
    parts = (block.partition("\n") for block in blocks)
    return [(name, query.strip().removesuffix(";")) for name, _, query in parts]


async def verify(db: Database) -> AsyncIterator[Finding]:
    """One finding per invariant, all from one snapshot, so it may run under load."""
    async with db.transaction(snapshot=True) as tx:
        if await tx.value("SELECT to_regclass('entries') IS NULL"):
            raise Invalid("no_books", "This database holds no Dialpay ledger.")
        await tx.value("SET LOCAL work_mem = '64MB'")
        await tx.value(ALLOW_WHOLE_TABLE_PLANS)
        for name, query in _invariants():
            rows = await tx.rows(
                f"SELECT count(*) OVER (), * FROM ({query}) AS breach LIMIT {_EXAMPLES}"
            )
            yield Finding(name, rows[0][0] if rows else 0, [row[1] for row in rows])
