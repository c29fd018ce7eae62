"""What the store needs from a database.

Statements are written once, in PostgreSQL's SQL with `:name` parameters. `:now` is the database's
clock, in seconds.
"""

import asyncio
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from channels_core.errors import StoreUnavailable
from channels_core.store.schema import TABLES

if TYPE_CHECKING:
    from channels_core.store.bucket import Bucket

T = TypeVar("T")
Row = Any

LARGE = 256_000
"""Bytes past which a statement should be an `execute_large`."""
PATIENCE = 3.0
"""Seconds after which a lock or a silence is an outage, so that a 503 comes within five."""
ERASED = "erased"
"""The signal that deleted data should leave no copy behind."""


class Reader(Protocol):
    """A database, or a transaction in one."""

    async def execute(self, sql: str, /, **values: Any) -> Sequence[Row]:
        """Run one statement, and return its rows."""


class Session(Reader, Protocol):
    """An open transaction."""

    async def execute_many(self, sql: str, rows: Iterable[Mapping[str, Any]], /) -> None:
        """Run one statement for each of `rows`."""

    async def execute_large(self, sql: str, /, **values: Any) -> Sequence[Row]:
        """For a statement that moves megabytes."""

    def signal(self, topic: str) -> None:
        """Wake the listeners of `topic`, in every process, once this has committed."""


class Database(ABC):
    """What waiting may cure is raised as StoreUnavailable, and a mistake as the driver's error."""

    def __init__(self) -> None:
        self.skew = 0.0
        """Seconds added to the clock, so that tests need not wait."""
        self.objects: Bucket | None = None
        """Where files' bytes go, if not here."""
        self._listeners: dict[str, set[asyncio.Event]] = {}
        self._failed_at = self._probed_at = float("-inf")

    @abstractmethod
    def connect(self) -> AbstractAsyncContextManager[object]:
        """Migrate, and hold the connections."""

    @abstractmethod
    def transaction(self) -> AbstractAsyncContextManager[Session]:
        """Durable by the time the block is left. Await nothing inside it but the session."""

    @abstractmethod
    async def execute(self, sql: str, /, **values: Any) -> Sequence[Row]:
        """Read what is committed."""

    async def read_large(self, sql: str, /, **values: Any) -> Sequence[Row]:
        """For a query that returns megabytes."""
        return await self.execute(sql, **values)

    async def insist(self, work: Callable[[Session], Awaitable[T]]) -> T:
        """Run a transaction, waiting out any outage."""
        while True:
            try:
                async with self.transaction() as tx:
                    return await work(tx)
            except StoreUnavailable:
                await asyncio.sleep(0.25)

    async def probe(self) -> None:
        """Raise whatever a write would raise now. It leaves nothing behind."""
        began = time.monotonic()
        # A disk that has refused a webhook may still have room for a few bytes, or for zeros.
        data = secrets.token_bytes(LARGE) if self._failed_at > self._probed_at else bytes(16_000)
        id = -1 - secrets.randbits(62)
        async with self.transaction() as tx:
            for table in TABLES:  # Each may be locked by itself.
                await tx.execute(f"DELETE FROM {table.name} WHERE FALSE")
            await tx.execute("INSERT INTO files (id, data) VALUES (:id, :data)", id=id, data=data)
            await tx.execute("DELETE FROM files WHERE id = :id", id=id)
        self._probed_at = began

    @contextmanager
    def listen(self, topic: str) -> Iterator[asyncio.Event]:
        """An event that is set when `topic` may have news. Clear it, then look."""
        event = asyncio.Event()
        self._listeners.setdefault(topic, set()).add(event)
        try:
            yield event
        finally:
            self._listeners[topic].remove(event)
            if not self._listeners[topic]:
                del self._listeners[topic]

    def wake(self, topics: Iterable[str] | None = None) -> None:
        """Wake this process's listeners of some topics, or of all."""
        for topic in self._listeners if topics is None else topics:
            for event in self._listeners.get(topic, ()):
                event.set()

    def _outage(self, reason: str) -> StoreUnavailable:
        """Note an outage, and return the error to raise."""
        self._failed_at = time.monotonic()
        return StoreUnavailable(reason)

    def _patience(self, queued_at: float) -> float:
        """Seconds that a caller whose turn has come may wait for the database.

        Its time in the queue counts only if an outage held the queue up. So in an outage waits
        don't add up, and a long queue that is moving refuses nobody.
        """
        return PATIENCE - (time.monotonic() - queued_at if self._failed_at > queued_at else 0)


def one_of(values: Sequence[Any], size: int = 0) -> tuple[str, dict[str, Any]]:
    """`IN (…)` and its parameters, for at least one value.

    They are repeated up to `size`, so that batches of any length are one statement to prepare.
    """
    named = {f"one{n}": values[n % len(values)] for n in range(max(size, len(values)))}
    return f"IN (:{', :'.join(named)})", named


async def nap(event: asyncio.Event, seconds: float) -> None:
    """Wait until `event` is set or the time is up, and clear it."""
    timer = asyncio.get_running_loop().call_later(seconds, event.set)
    try:
        await event.wait()
    finally:
        timer.cancel()
    event.clear()
