"""Bearer tokens. Each kind of holder is its own type, and one kind never passes for another."""

import secrets
from datetime import datetime
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from payments.batching import Batcher
from payments.database import Database, Queries
from payments.errors import Unauthenticated

Kind = Literal["merchant", "payer", "guest", "staff", "operator", "operator_key"]


class Credential(Struct, frozen=True):
    id: str
    account_id: str | None
    holder: str | None
    # Of the account, where there is one.
    msisdn: str | None
    country: str | None
    currency: str | None
    language: str | None


class MerchantKey(Struct, frozen=True):
    id: str
    merchant_id: str
    country: str
    currency: str


class PayerSession(Struct, frozen=True):
    id: str
    account_id: str
    msisdn: str
    country: str
    currency: str
    language: str | None


class GuestSession(Struct, frozen=True):
    id: str
    msisdn: str
    # Set only once an SMS code has shown that the number is theirs.
    account_id: str | None


class OperatorKey(Struct, frozen=True):
    id: str
    # Named in the audit log.
    holder: str


class Issued(Struct, frozen=True):
    id: str
    label: str
    created_at: datetime
    expires_at: datetime | None


def _hash(token: str) -> bytes:
    # Tokens are random, so a plain hash protects them and survives key rotation.
    return sha256(token.encode(errors="replace")).digest()


class Credentials:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._look_up = Batcher(self._look_up_many)

    async def _look_up_many(self, hashes: list[bytes]) -> list[Credential | None]:
        rows = await self._db.rows(
            "SELECT c.token_hash, c.id, c.account_id, c.holder,"
            " a.msisdn, a.country, a.currency, a.language"
            " FROM credentials c LEFT JOIN accounts a ON a.id = c.account_id"
            " WHERE c.token_hash = ANY ($1) AND (c.expires_at IS NULL OR c.expires_at > now())",
            hashes,
        )
        found = {token_hash: Credential(*rest) for token_hash, *rest in rows}
        return [found.get(token_hash) for token_hash in hashes]

    async def admit(self, kind: Kind, token: str) -> Credential:
        # The kind is part of the hashed text, so it cannot be swapped.
        if token.startswith(f"dp_{kind}.") and (found := await self._look_up(_hash(token))):
            return found
        raise Unauthenticated("unauthenticated", f"A valid {kind} token is needed.")

    async def merchant(self, token: str) -> MerchantKey:
        found = await self.admit("merchant", token)
        return MerchantKey(found.id, str(found.account_id), str(found.country), str(found.currency))

    async def payer(self, token: str) -> PayerSession:
        found = await self.admit("payer", token)
        return PayerSession(
            found.id,
            str(found.account_id),
            str(found.msisdn),
            str(found.country),
            str(found.currency),
            found.language,
        )

    async def guest(self, token: str) -> GuestSession:
        found = await self.admit("guest", token)
        return GuestSession(found.id, str(found.holder), found.account_id)

    async def operator_key(self, token: str) -> OperatorKey:
        found = await self.admit("operator_key", token)
        return OperatorKey(found.id, str(found.holder))


async def issue(
    db: Queries,
    kind: Kind,
    *,
    account_id: str | None = None,
    holder: str | None = None,
    lifetime_s: int | None = None,
) -> str:
    token = f"dp_{kind}.{secrets.token_hex(24)}"
    await db.value(
        "INSERT INTO credentials (token_hash, kind, account_id, holder, label, expires_at)"
        " VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6))",
        _hash(token),
        kind,
        account_id,
        holder,
        token[-4:],
        lifetime_s,
    )
    return token


async def issued_to(db: Queries, kind: Kind, account_id: str) -> list[Issued]:
    return await db.all(
        Issued,
        "SELECT id, label, created_at, expires_at FROM credentials WHERE account_id = $1"
        " AND kind = $2 AND (expires_at IS NULL OR expires_at > now()) ORDER BY id",
        account_id,
        kind,
    )


async def revoke(db: Queries, credential_id: str, account_id: str | None) -> None:
    await db.value(
        "DELETE FROM credentials WHERE id = $1 AND account_id IS NOT DISTINCT FROM $2",
        credential_id,
        account_id,
    )


async def revoke_others(db: Queries, session: PayerSession) -> None:
    await db.value(
        "DELETE FROM credentials WHERE account_id = $1 AND id <> $2", session.account_id, session.id
    )
