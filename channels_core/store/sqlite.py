"""SQLite, with group commit.

Statements run on the event loop: each takes microseconds, less than handing it to a thread would.
Every transaction is a savepoint in a shared one, whose commit, the only slow step, is in a thread.
"""

import asyncio
import re
import sqlite3
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

from channels_core.calling import compute
from channels_core.errors import ConfigError, StoreUnavailable
from channels_core.store.database import ERASED, Database, Row, Session
from channels_core.store.migrations import migrate_sqlite

BUSY_SECONDS = 10
WATCH_SECONDS = 0.02
SCRUB_SECONDS = 0.25
_ABANDONED = "SQLite abandoned the transaction."


@cache
def _translate(sql: str) -> str:
    sql = re.sub(r"FOR UPDATE( OF \w+)?( SKIP LOCKED)?", "", sql)
    return sql.replace("least(", "min(").replace("greatest(", "max(")


def _code(error: sqlite3.Error) -> int:
    """The primary result code. An error of Python's own module has none."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF


class SQLite(Database):
    """One file, which any number of processes on a machine may share."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._lock = asyncio.Lock()
        self._session = _Session(self)
        self._group: asyncio.Task[str | None] | None = None
        self._topics: set[str] = set()
        self._erased = True  # The last process may have crashed right after an erasure.
        self._scrub_at = 0.0
        self._reminder = path.with_name(f"{path.name}-erased")
        """Exists while a scrub is owed, since the process that erased may not stay to do it."""

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        with ExitStack() as stack:
            try:
                await compute(self._prepare)
                self._writer = stack.enter_context(closing(self._open(timeout=0)))
                self._reader = stack.enter_context(closing(self._open(timeout=1)))
            except (OSError, sqlite3.Error) as error:
                raise ConfigError(f"Can't open the database {self._path}: {error}") from None
            self._thread = stack.enter_context(ThreadPoolExecutor(1))
            self._readers = stack.enter_context(ThreadPoolExecutor(4))
            await self._scrub()
            watcher = asyncio.create_task(self._watch())
            try:
                yield
            finally:
                watcher.cancel()
                await asyncio.wait({watcher, self._group or watcher})

    async def execute(self, sql: str, /, **values: Any) -> Sequence[Row]:
        return self._run(self._reader, sql, values)

    async def read_large(self, sql: str, /, **values: Any) -> Sequence[Row]:
        def read() -> list[Row]:
            with closing(self._open(timeout=1)) as connection:
                return self._run(connection, sql, values)

        return await asyncio.get_running_loop().run_in_executor(self._readers, read)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Session]:
        queued_at = time.monotonic()
        async with self._lock:
            group = self._group or await self._begin(self._patience(queued_at))
            if not self._writer.in_transaction:
                raise self._outage(_ABANDONED)
            self._writer.execute("SAVEPOINT one")
            try:
                yield self._session
            except BaseException:
                # After a full disk, SQLite has rolled everything back, and the commit will fail.
                if self._writer.in_transaction:
                    self._writer.execute("ROLLBACK TO one")
                raise
            finally:
                if self._writer.in_transaction:
                    self._writer.execute("RELEASE one")
        if failure := await asyncio.shield(group):
            raise StoreUnavailable(failure)

    async def _begin(self, patience: float) -> asyncio.Task[str | None]:
        deadline = time.monotonic() + patience
        while True:
            try:
                self._writer.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise self._outage(f"SQLite: {error}") from None
                await asyncio.sleep(0.001)
            else:
                self._group = asyncio.create_task(self._commit())
                return self._group

    async def _commit(self) -> str | None:
        """Returns why it failed, if it did: no transaction may be left to hear an exception."""
        for _ in range(3):  # A request that is already on a socket takes this long to get here.
            await asyncio.sleep(0)
        # The lock is fair, so every transaction that is already waiting joins this group.
        async with self._lock:
            topics, self._topics = self._topics, set()
            try:
                if not self._writer.in_transaction:
                    return _ABANDONED
                await self._in_thread("COMMIT", {})
            except StoreUnavailable as error:
                with suppress(sqlite3.Error):
                    self._writer.rollback()
                return str(error)
            finally:
                self._group = None
            if ERASED in topics:
                self._erased, self._scrub_at = True, 0
            await self._scrub()
        self.wake(topics)
        return None

    async def _scrub(self) -> None:
        """Empty the log if it holds erased data. While others read it, that stays owed."""
        if (now := time.monotonic()) < self._scrub_at:
            return
        self._scrub_at = now + SCRUB_SECONDS
        with suppress(StoreUnavailable, OSError):
            if self._erased or self._reminder.exists():
                self._erased = True
                try:
                    # First, since another process may leave one as soon as the log is empty.
                    self._reminder.unlink(missing_ok=True)
                    ((busy, _, _),) = await self._in_thread("PRAGMA wal_checkpoint(TRUNCATE)", {})
                    self._erased = bool(busy)
                finally:
                    if self._erased:
                        self._reminder.touch(mode=0o600)

    async def _watch(self) -> None:
        """SQLite has no notifications, but it can tell that another process has committed."""
        seen = None
        while True:
            async with self._lock:
                with suppress(sqlite3.Error):
                    (version,) = self._writer.execute("PRAGMA data_version").fetchone()
                    if version != seen:
                        seen = version
                        self.wake()
                if not self._group:
                    await self._scrub()
            await asyncio.sleep(WATCH_SECONDS)

    def _run(self, connection: sqlite3.Connection, sql: str, values: dict[str, Any]) -> list[Row]:
        values["now"] = time.time() + self.skew
        try:
            return connection.execute(_translate(sql), values).fetchall()
        except sqlite3.OperationalError as error:
            if _code(error) == sqlite3.SQLITE_ERROR:  # The statement is at fault.
                raise
            raise self._outage(f"SQLite: {error}") from None

    async def _in_thread(self, sql: str, values: dict[str, Any]) -> list[Row]:
        loop = asyncio.get_running_loop()
        running = loop.run_in_executor(self._thread, self._run, self._writer, sql, values)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:  # The statement must not outlive its savepoint.
            await asyncio.wait([running])
            raise

    def _open(self, timeout: float) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        connection.executescript(
            "PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; PRAGMA temp_store=MEMORY;"
            f"PRAGMA busy_timeout={timeout * 1000}"
        )
        return connection

    def _prepare(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(mode=0o600)
        migrate_sqlite(self._path)


class _Session:
    __slots__ = ("_db",)

    def __init__(self, db: SQLite) -> None:
        self._db = db

    async def execute(self, sql: str, /, **values: Any) -> Sequence[Row]:
        return self._db._run(self._db._writer, sql, values)

    async def execute_many(self, sql: str, rows: Iterable[Mapping[str, Any]], /) -> None:
        for row in rows:
            self._db._run(self._db._writer, sql, dict(row))

    async def execute_large(self, sql: str, /, **values: Any) -> Sequence[Row]:
        return await self._db._in_thread(sql, values)

    def signal(self, topic: str) -> None:
        self._db._topics.add(topic)
