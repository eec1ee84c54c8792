"""Keys to the operator API."""

from payments import credentials
from payments.accounts import clean_name
from payments.core import Core
from payments.credentials import Issued
from payments.errors import NotFound


class Held(Issued, frozen=True):
    holder: str


async def issue(core: Core, holder: str, actor: str) -> str:
    holder = clean_name(holder)
    async with core.db.transaction() as tx:
        await tx.value("SELECT audit($1, 'operator_key.issue', $2)", actor, holder)
        return await credentials.issue(tx, "operator_key", holder=holder)


async def every(core: Core) -> list[Held]:
    return await core.db.all(
        Held,
        "SELECT * FROM credentials WHERE account_id IS NULL AND kind = 'operator_key' ORDER BY id",
    )


async def revoke(core: Core, id_or_holder: str, actor: str) -> int:
    revoked = await core.db.rows(
        "WITH revoked AS (DELETE FROM credentials WHERE kind = 'operator_key'"
        "  AND (id = $1 OR holder = $1) RETURNING holder)"
        " SELECT audit($2, 'operator_key.revoke', holder) FROM revoked",
        *(id_or_holder, actor),
    )
    if not revoked:
        raise NotFound("key_not_found", "No operator key has that id or holder.")
    return len(revoked)
