"""The connection pool, typed queries, and what each database failure means for money."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, Self, TypeAlias, TypeVar

import asyncpg
import msgspec

from payments import errors
from payments.errors import Invalid, Refusal, Unavailable, Unconfirmed

T = TypeVar("T")
Connection: TypeAlias = "asyncpg.pool.PoolConnectionProxy[asyncpg.Record]"

_ACQUIRE_TIMEOUT_S = 5
_STATEMENT_TIMEOUT_S = 30
# The server said no and rolled back.
_ROLLED_BACK = (
    asyncpg.LockNotAvailableError,
    asyncpg.TransactionRollbackError,
    asyncpg.QueryCanceledError,
    asyncpg.InsufficientResourcesError,
    asyncpg.ReadOnlySQLTransactionError,
)
# We stopped hearing from the server, perhaps after it committed.
_CUT_OFF = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)

# Off for our role (see migrations.py): plans are cached, and one made while a table was small
# would go on reading all of it. What is left finds rows through indexes.
WHOLE_TABLE_PLANS = ("enable_seqscan", "enable_hashjoin", "enable_mergejoin")
ALLOW_WHOLE_TABLE_PLANS = "SELECT " + ", ".join(
    f"set_config('{setting}', 'on', true)" for setting in WHOLE_TABLE_PLANS
)


class Key(msgspec.Struct, frozen=True):
    """An idempotency key or operation id, with a digest of what was asked under it."""

    owner_id: str
    key: str
    fingerprint: bytes


@contextmanager
def _categorised() -> Iterator[None]:
    try:
        yield
    except (asyncpg.CharacterNotInRepertoireError, asyncpg.UntranslatableCharacterError):
        raise Invalid("nul_byte", "Text may not hold a NUL byte.") from None
    except _ROLLED_BACK as error:
        raise Unavailable("database_busy", "The database is busy; nothing changed.") from error
    except _CUT_OFF as error:
        if isinstance(error, ValueError):  # A bad argument, which is our own fault.
            raise
        raise Unconfirmed(
            "not_confirmed", "The database stopped answering; the outcome is not known yet."
        ) from error
    except asyncpg.PostgresError as error:
        if error.sqlstate != "DP001":
            raise
        name, code, facts = msgspec.json.decode(error.detail or "")
        refusal: Refusal = getattr(errors, name)(code, error.message, **facts)
        raise refusal from None


class Queries:
    """Rows become msgspec structs by column name; jsonb travels as Python values."""

    async def _fetch(self, sql: str, args: tuple[Any, ...]) -> list[asyncpg.Record]:
        raise NotImplementedError

    async def rows(self, sql: str, *args: Any) -> list[asyncpg.Record]:
        return await self._fetch(sql, args)

    async def all(self, shape: type[T], sql: str, *args: Any) -> list[T]:
        return [msgspec.convert(dict(row), shape) for row in await self._fetch(sql, args)]

    async def first(self, shape: type[T], sql: str, *args: Any) -> T | None:
        rows = await self._fetch(sql, args)
        return msgspec.convert(dict(rows[0]), shape) if rows else None

    async def value(self, sql: str, *args: Any) -> Any:
        rows = await self._fetch(sql, args)
        return rows[0][0] if rows else None

    async def once(self, shape: type[T], key: Key | None, call: str, *args: Any) -> T:
        """Evaluate an SQL function call, or repeat the answer that it first gave under `key`.

        The key is claimed by the same statement, so a refusal or a crash leaves it unused.
        """
        sql = f"to_jsonb({call})"
        if key is not None:
            owner, name, fingerprint = (f"${len(args) + n}" for n in (1, 2, 3))
            sql = (
                f"coalesce(claim_key({owner}, {name}, {fingerprint}),"
                f" keep_answer({owner}, {name}, {sql}))"
            )
            args = (*args, key.owner_id, key.key, key.fingerprint)
        return msgspec.convert(await self.value(f"SELECT {sql}", *args), shape)


class Transaction(Queries):
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    async def _fetch(self, sql: str, args: tuple[Any, ...]) -> list[asyncpg.Record]:
        with _categorised():
            return await self.connection.fetch(sql, *args)


class Database(Queries):
    """Each call is one autocommitted statement."""

    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self.pool = pool

    @classmethod
    async def connect(
        cls,
        url: str,
        size: int,
        statement_timeout_s: float | None = _STATEMENT_TIMEOUT_S,
        *,
        behind_pooler: bool = False,
    ) -> Self:
        """Connections open on first use, so a gateway outlives a database that is down."""
        pool = await asyncpg.create_pool(
            url,
            min_size=0,
            max_size=size,
            init=_use_msgspec_for_json,
            reset=_keep_session,
            timeout=_ACQUIRE_TIMEOUT_S,
            command_timeout=statement_timeout_s,
            # A prepared statement belongs to one session, and a pooler hands out any.
            statement_cache_size=0 if behind_pooler else 512,
            max_cached_statement_lifetime=0,
        )
        return cls(pool)

    async def close(self) -> None:
        self.pool.terminate()

    async def _acquire(self) -> Connection:
        try:
            async with asyncio.timeout(_ACQUIRE_TIMEOUT_S):  # The pool's own starts a task.
                return await self.pool.acquire()
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise unreachable(error) from error

    async def _fetch(self, sql: str, args: tuple[Any, ...]) -> list[asyncpg.Record]:
        connection = await self._acquire()
        try:
            with _categorised():
                return await connection.fetch(sql, *args)
        finally:
            await self._release(connection)

    async def _release(self, connection: Connection) -> None:
        with suppress(*_CUT_OFF):  # The pool has then dropped it, and the answer still stands.
            await self.pool.release(connection, timeout=_ACQUIRE_TIMEOUT_S)

    @asynccontextmanager
    async def transaction(self, *, snapshot: bool = False) -> AsyncIterator[Transaction]:
        """Never hold one across a network call. A snapshot is read-only and sees one instant."""
        connection = await self._acquire()
        isolation: Any = "repeatable_read" if snapshot else None
        try:
            with _categorised():
                transaction = connection.transaction(isolation=isolation, readonly=snapshot)
                await transaction.start()
            try:
                yield Transaction(connection)
            except BaseException:
                with suppress(*_CUT_OFF):  # A lost connection has rolled back by itself.
                    await transaction.rollback()
                raise
            with _categorised():
                await transaction.commit()
        finally:
            await self._release(connection)


async def through_pooler(connection: "Connection | asyncpg.Connection[asyncpg.Record]") -> bool:
    """A pooler makes up the process id that it announces."""
    return bool(await connection.fetchval("SELECT pg_backend_pid()") != connection.get_server_pid())


def unreachable(error: Exception) -> Unavailable:
    return Unavailable(
        "database_unavailable", f"The database cannot be reached ({type(error).__name__})."
    )


async def _use_msgspec_for_json(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    await connection.set_type_codec(
        "jsonb",
        schema="pg_catalog",
        format="binary",
        encoder=lambda value: b"\x01" + msgspec.json.encode(value),
        decoder=lambda data: msgspec.json.decode(data[1:]),
    )


async def _keep_session(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    """We leave no session state, so the pool's reset would only cost a round trip."""
