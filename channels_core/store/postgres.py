"""PostgreSQL, for several machines. The tables live in a schema of their own.

A pooler may give each transaction another session. So behind one, every statement is in a
transaction that brings its own settings, and no prepared statement is kept.
"""

import asyncio
import logging
import re
import secrets
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any, TypeAlias
from urllib.parse import quote, unquote

import asyncpg

from channels_core.errors import BadRequest, ConfigError
from channels_core.store.database import PATIENCE, Database, Row, Session, nap
from channels_core.store.migrations import SCHEMA, is_current, migrate_postgres

logger = logging.getLogger(__name__)

Connection: TypeAlias = "asyncpg.Connection[Any]"

LARGE_SECONDS = 30
IDLE_SECONDS = 60
ECHO_SECONDS = 0.05
PING_SECONDS = 10
POLL_SECONDS = 0.25
"""How often listeners look for themselves, where no notification can reach them."""
_OUTAGES = (
    OSError,
    asyncpg.PostgresConnectionError,
    asyncpg.PostgresSystemError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.LockNotAvailableError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InvalidCachedStatementError,  # Another process has migrated.
)
_SETTINGS = (
    f"search_path = {SCHEMA}",
    # The server doesn't notice that a client has given up while it waits for a lock.
    f"lock_timeout = '{PATIENCE}s'",
    # A frozen process must not keep the rows that it has locked.
    "idle_in_transaction_session_timeout = '10s'",
    # The queue's tables swing between empty and large, and every statement has an index. A plan
    # that was cached while a table was empty would scan all of it later.
    "enable_seqscan = off",
    "jit = off",
)
_SET_UP = ";".join(f"SET {each}" for each in _SETTINGS)
_BEGIN_POOLED = ";".join(["BEGIN", *(f"SET LOCAL {each}" for each in _SETTINGS)])


@cache
def _translate(sql: str) -> tuple[str, tuple[str, ...]]:
    """The statement with numbered parameters, and their names in order."""
    sql = sql.replace(":now", "(date_part('epoch', statement_timestamp()) + :skew)")
    names = tuple(dict.fromkeys(re.findall(r":(\w+)", sql)))
    return re.sub(r":(\w+)", lambda found: f"${names.index(found[1]) + 1}", sql), names


class PostgreSQL(Database):
    """Up to `size` connections, and one more that trades signals with other processes.

    asyncpg's pool is not used, since it waits for a silent server before it frees a place.
    """

    def __init__(self, url: str, *, connect_seconds: float, size: int, pooler: bool) -> None:
        super().__init__()
        self._arguments: dict[str, Any] = {
            "dsn": url,
            "timeout": connect_seconds,
            "server_settings": {"application_name": "agent-channels"},
        }
        self._pooler = pooler
        self._places = asyncio.Semaphore(size)
        self._idle: deque[tuple[float, Connection]] = deque()
        self._connected = False
        self._outgoing: set[str] = set()
        self._pending = asyncio.Event()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        try:
            await self._prepare()
        except ssl.SSLCertVerificationError as error:
            raise ConfigError(
                f"Can't verify PostgreSQL's certificate, as the URL asks: {error.verify_message}. "
                "Name its authority's file with `sslrootcert`."
            ) from None
        except (OSError, asyncpg.PostgresError, asyncpg.ClientConfigurationError) as error:
            raise ConfigError(f"Can't open the PostgreSQL database: {_reason(error)}") from None
        except ValueError:  # Its message may quote the password.
            raise ConfigError("The PostgreSQL URL is malformed.") from None
        relay = asyncio.create_task(self._relay())
        self._connected = True
        try:
            yield
        finally:
            self._connected = False
            self._close_idle(0)
            relay.cancel()
            await asyncio.wait([relay])

    async def execute(self, sql: str, /, **values: Any) -> Sequence[Row]:
        async with self._session(transaction=self._pooler) as session:
            return await session.execute(sql, **values)

    async def read_large(self, sql: str, /, **values: Any) -> Sequence[Row]:
        # Beginning a transaction finds a silent server sooner than the long wait would.
        async with self._session(transaction=True) as session:
            return await session.execute_large(sql, **values)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Session]:
        async with self._session(transaction=True) as session:
            yield session
        self.wake(session.topics)
        if new := session.topics - self._outgoing:
            self._outgoing |= new
            # What this process has heard, it will most likely have dealt with before others look.
            delay = ECHO_SECONDS if new <= self._listeners.keys() else 0
            asyncio.get_running_loop().call_later(delay, self._pending.set)

    @asynccontextmanager
    async def _session(self, *, transaction: bool) -> AsyncIterator["_Session"]:
        queued_at = time.monotonic()
        async with self._places:
            connection = await self._take(patience := self._patience(queued_at))
            reusable = False
            try:
                if transaction:
                    begin = _BEGIN_POOLED if self._pooler else "BEGIN"
                    await connection.execute(begin, timeout=patience)
                yield _Session(connection, self.skew, patience)
                if transaction:
                    await connection.execute("COMMIT", timeout=PATIENCE)
                reusable = True
            except Exception as error:
                if isinstance(error, _OUTAGES) or connection.is_closed():
                    self._close_idle(0)  # They are likely as dead, or on a demoted server.
                    raise self._outage(f"PostgreSQL: {_reason(error)}") from None
                with suppress(Exception):  # Closing rolls back too.
                    if transaction:
                        await connection.execute("ROLLBACK", timeout=patience)
                    reusable = True
                if isinstance(error, asyncpg.CharacterNotInRepertoireError):
                    raise BadRequest("An id or a key can't hold a NUL character.") from None
                raise
            finally:
                if reusable and self._connected:
                    self._idle.append((time.monotonic(), connection))
                else:
                    connection.terminate()

    async def _take(self, patience: float) -> Connection:
        if patience <= 0:
            raise self._outage("PostgreSQL: The wait for a connection ran out.")
        while self._idle:
            if not (connection := self._idle.pop()[1]).is_closed():
                return connection
        try:
            async with asyncio.timeout(patience):
                return await self._open()
        except Exception as error:
            raise self._outage(f"PostgreSQL: {_reason(error)}") from None

    def _close_idle(self, seconds: float) -> None:
        while self._idle and self._idle[0][0] <= time.monotonic() - seconds:
            self._idle.popleft()[1].terminate()

    async def _prepare(self) -> None:
        connection = await asyncpg.connect(**self._arguments, statement_cache_size=0)
        try:
            async with asyncio.timeout(self._arguments["timeout"]):
                await connection.execute("BEGIN")
                # A pooler greets its clients with a process id of its own making.
                backend = await connection.fetchval("SELECT pg_backend_pid()")
                self._pooler |= backend != connection.get_server_pid()
                current = await is_current(connection)
                await connection.execute("COMMIT")
        finally:
            connection.terminate()
        if not current:
            await migrate_postgres(**self._arguments)

    async def _open(self) -> Connection:
        kept = 0 if self._pooler else 200
        connection: Connection = await asyncpg.connect(**self._arguments, statement_cache_size=kept)
        try:
            if not self._pooler:
                await connection.execute(_SET_UP, timeout=PATIENCE)
        except BaseException:
            connection.terminate()
            raise
        return connection

    async def _relay(self) -> None:
        """Trade signals with other processes.

        NOTIFY inside a transaction would make all commits take turns, so signals follow their
        commits, in bundles. One that a crash loses is made up for by the listeners' timers.
        """
        while True:
            try:
                connection = await self._open()
                try:
                    await self._trade(connection)
                finally:
                    connection.terminate()
            except Exception as error:
                logger.warning("Lost the database's notifications: %s", _reason(error))
                await asyncio.sleep(0.5)

    async def _trade(self, connection: Connection) -> None:
        sender = secrets.token_hex(8)

        def heard(_: object, __: int, ___: str, payload: object) -> None:
            if sender not in (topics := unquote(str(payload)).split()):
                self.wake(topics)

        connection.add_termination_listener(lambda _: self._pending.set())
        if hears := not self._pooler or await self._hears(connection):
            await _listen(connection, SCHEMA, heard)
        self.wake()
        poll_at = 0.0
        while True:
            await nap(self._pending, PING_SECONDS if hears else POLL_SECONDS)
            bundle = [self._outgoing.pop() for _ in range(min(len(self._outgoing), 100))]
            if self._outgoing:
                self._pending.set()
            if bundle or hears:  # An empty bundle tests the connection.
                # With no parameters it is one message, which a pooler can't split among sessions.
                payload = quote(" ".join([sender, *bundle]), safe=" :")
                await connection.execute(f"NOTIFY {SCHEMA}, '{payload}'", timeout=PATIENCE)
            if not hears and time.monotonic() >= poll_at:
                poll_at = time.monotonic() + POLL_SECONDS
                self.wake()
            self._close_idle(IDLE_SECONDS)
            await asyncio.sleep(0.002)

    async def _hears(self, connection: Connection) -> bool:
        """Whether the pooler passes notifications on, which it can't in transaction mode."""
        # A channel of its own, since the pooler may leave some session listening for good.
        channel, heard = f"{SCHEMA}_{secrets.token_hex(8)}", asyncio.Event()
        await _listen(connection, channel, lambda *_: heard.set())
        await self.execute(f"NOTIFY {channel}")
        with suppress(TimeoutError):
            await asyncio.wait_for(heard.wait(), 1)
        return heard.is_set()


async def _listen(connection: Connection, channel: str, callback: Any) -> None:
    async with asyncio.timeout(PATIENCE):
        await connection.execute("BEGIN")
        await connection.add_listener(channel, callback)
        await connection.execute("COMMIT")


def _reason(error: Exception) -> str:
    return "No answer in time." if isinstance(error, TimeoutError) else str(error)


class _Session:
    def __init__(self, connection: Connection, skew: float, patience: float) -> None:
        self._connection = connection
        self._skew = skew
        self._patience = patience
        self.topics: set[str] = set()

    async def execute(self, sql: str, /, **values: Any) -> Sequence[Row]:
        return await self._fetch(sql, values, self._patience)

    async def execute_many(self, sql: str, rows: Iterable[Mapping[str, Any]], /) -> None:
        statement, names = _translate(sql)
        filled = ({"skew": self._skew, **row} for row in rows)
        arguments = [[row[key] for key in names] for row in filled]
        # In portions, so that the time limit measures silence and not the size of the job.
        for start in range(0, len(arguments), 500):
            portion = arguments[start : start + 500]
            await self._connection.executemany(statement, portion, timeout=self._patience)

    async def execute_large(self, sql: str, /, **values: Any) -> Sequence[Row]:
        return await self._fetch(sql, values, LARGE_SECONDS)

    def signal(self, topic: str) -> None:
        self.topics.add(topic)

    async def _fetch(self, sql: str, values: dict[str, Any], seconds: float) -> Sequence[Row]:
        statement, names = _translate(sql)
        values["skew"] = self._skew
        arguments = (values[key] for key in names)
        return await self._connection.fetch(statement, *arguments, timeout=seconds)
