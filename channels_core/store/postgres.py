"""PostgreSQL, for several machines. The tables live in a schema of their own."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from typing import Any

import asyncpg

from channels_core.errors import ConfigError, StoreUnavailable
from channels_core.store.database import Database, Row, Session
from channels_core.store.migrations import SCHEMA, migrate_postgres

logger = logging.getLogger(__name__)

POOL_SIZE = 10
TIMEOUT = 10
ECHO_SECONDS = 0.05
_OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
)
_SETTINGS = {
    "search_path": SCHEMA,
    "application_name": "agent-channels",
    # A frozen process must not keep the rows that it has locked.
    "idle_in_transaction_session_timeout": "10s",
    # The queue's tables swing between empty and large, and every statement has an index. A plan
    # that was cached while a table was empty would scan all of it later.
    "enable_seqscan": "off",
    "jit": "off",
}


@cache
def _translate(sql: str) -> tuple[str, tuple[str, ...]]:
    """The statement with numbered parameters, and their names in order."""
    sql = sql.replace(":now", "(date_part('epoch', statement_timestamp()) + :skew)")
    names = tuple(dict.fromkeys(re.findall(r":(\w+)", sql)))
    return re.sub(r":(\w+)", lambda found: f"${names.index(found[1]) + 1}", sql), names


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except _OUTAGES as error:
        raise StoreUnavailable(f"PostgreSQL: {type(error).__name__}: {error}") from None


async def _keep(connection: object) -> None:
    """We leave no state on a connection, so the pool needn't spend a query on resetting it."""


class PostgreSQL(Database):
    """A pool of connections, and one more that trades signals with other processes."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url
        self._outgoing: set[str] = set()
        self._pending = asyncio.Event()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        try:
            await migrate_postgres(self._open)
        except (OSError, asyncpg.PostgresError) as error:
            raise ConfigError(f"Can't open the PostgreSQL database: {error}") from None
        except ValueError:  # Its message may quote the password.
            raise ConfigError("The PostgreSQL URL is malformed.") from None
        self._pool = await asyncpg.create_pool(
            min_size=1, max_size=POOL_SIZE, connect=self._open, reset=_keep
        )
        relay = asyncio.create_task(self._relay())
        try:
            yield
        finally:
            relay.cancel()
            await asyncio.wait([relay])
            await self._pool.close()

    async def execute(self, sql: str, /, **values: Any) -> Sequence[Row]:
        with _outages():
            async with self._pool.acquire() as connection:
                return await _Session(connection, self.skew).execute(sql, **values)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Session]:
        with _outages():
            async with self._pool.acquire() as connection, connection.transaction():
                yield (session := _Session(connection, self.skew))
        self.wake(session.topics)
        if new := session.topics - self._outgoing:
            self._outgoing |= new
            # What this process has heard, it will most likely have dealt with before others look.
            delay = ECHO_SECONDS if new <= self._listeners.keys() else 0
            asyncio.get_running_loop().call_later(delay, self._pending.set)

    async def _open(self, *_: Any, **__: Any) -> "asyncpg.Connection[Any]":
        return await asyncpg.connect(
            self._url, timeout=TIMEOUT, command_timeout=3 * TIMEOUT, server_settings=_SETTINGS
        )

    async def _relay(self) -> None:
        """Trade signals with other processes.

        NOTIFY inside a transaction would make all commits take turns, so signals follow their
        commits, in bundles. One that a crash loses is made up for by the listeners' timers.
        """
        while True:
            try:
                with _outages():
                    await self._trade(await self._open())
            except (StoreUnavailable, asyncpg.PostgresError) as error:
                logger.warning("Lost the database's notifications; reconnecting: %s", error)
                await asyncio.sleep(0.5)

    async def _trade(self, connection: "asyncpg.Connection[Any]") -> None:
        def heard(_: object, sender: int, __: str, topics: object) -> None:
            if sender != connection.get_server_pid():
                self.wake(str(topics).split())

        try:
            connection.add_termination_listener(lambda _: self._pending.set())
            await connection.add_listener(SCHEMA, heard)
            self.wake()
            while True:
                with suppress(TimeoutError):  # An empty bundle then tests the connection.
                    async with asyncio.timeout(TIMEOUT):
                        await self._pending.wait()
                bundle = [self._outgoing.pop() for _ in range(min(len(self._outgoing), 100))]
                if not self._outgoing:
                    self._pending.clear()
                await connection.execute("SELECT pg_notify($1, $2)", SCHEMA, " ".join(bundle))
                await asyncio.sleep(0.002)
        finally:
            connection.terminate()


class _Session:
    def __init__(self, connection: Any, skew: float) -> None:
        self._connection = connection
        self._skew = skew
        self.topics: set[str] = set()

    async def execute(self, sql: str, /, **values: Any) -> Sequence[Row]:
        statement, names = _translate(sql)
        values["skew"] = self._skew
        rows: list[Row] = await self._connection.fetch(statement, *(values[key] for key in names))
        return rows

    async def execute_many(self, sql: str, rows: Iterable[Mapping[str, Any]], /) -> None:
        statement, names = _translate(sql)
        filled = ({"skew": self._skew, **row} for row in rows)
        if arguments := [[row[key] for key in names] for row in filled]:
            await self._connection.executemany(statement, arguments)

    async def execute_large(self, sql: str, /, **values: Any) -> Sequence[Row]:
        return await self.execute(sql, **values)

    def signal(self, topic: str) -> None:
        self.topics.add(topic)
