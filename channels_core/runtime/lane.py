"""Claims the jobs of one lane, keeps their leases, and hands back what shutdown interrupts."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from channels_core.background import finish
from channels_core.calling import stray_cancellation
from channels_core.errors import StoreUnavailable
from channels_core.store import Database, jobs, nap

logger = logging.getLogger(__name__)

T = TypeVar("T")

RENEW_SECONDS = 2.0
BATCH = 16
"""Jobs that start together. Hundreds would hold the loop, all computing and then all waiting."""
POLL_SECONDS = 1.0
"""Only a backstop: new work wakes the lane, and so does the time of the next job."""


@dataclass(slots=True)
class Slot(Generic[T]):
    """Room for a job that the caller is about to create, so that it needs no claim."""

    free: bool = False
    taken: jobs.Taken[T] | None = None


class Lane(Generic[T]):
    """Runs up to `capacity` jobs at once.

    `handle` gets the lease and, if this process has just written the job's work, that work too.
    """

    def __init__(
        self,
        db: Database,
        name: jobs.LaneName,
        capacity: int,
        handle: Callable[[jobs.Lease, T | None], Awaitable[None]],
    ) -> None:
        self._db, self._name, self._capacity, self._handle = db, name, capacity, handle
        self.active: dict[asyncio.Task[None], jobs.Lease] = {}
        self._claimed: set[asyncio.Task[None]] = set()
        self._reserved = 0
        self._claiming = asyncio.Lock()
        self._renewed = time.monotonic()
        self._outage_at: float | None = None

    @property
    def room(self) -> int:
        """How many more jobs may be claimed."""
        return self._capacity - len(self._claimed) - self._reserved

    @property
    def accepts(self) -> bool:
        """Whether `start` may be called. Jobs that are handed over have room of their own, so
        that replies pass a queued broadcast, and neither kind starves the other."""
        return len(self.active) - len(self._claimed) < 4 * self._capacity

    @contextmanager
    def slot(self) -> Iterator[Slot[T]]:
        """Around a transaction. The job that it leaves in the slot starts once it commits."""
        slot: Slot[T] = Slot(free=self.room > BATCH and self._reserved < BATCH)
        self._reserved += slot.free
        try:
            yield slot
        finally:
            self._reserved -= slot.free
        if slot.taken:
            self._claimed.add(self.start(*slot.taken))

    async def run(self) -> None:
        """Claim jobs as they fall due, and renew their leases, until cancelled."""
        with self._db.listen(self._name) as news:
            while True:
                try:
                    wait = await self._tick()
                except Exception as error:
                    if not self._recovering:
                        unexpected = not isinstance(error, StoreUnavailable)
                        logger.error("The worker is waiting: %s", error, exc_info=unexpected)
                    self._outage_at, wait = time.monotonic(), 0.25
                if wait:
                    await nap(news, wait)

    def start(self, lease: jobs.Lease, known: T | None = None) -> asyncio.Task[None]:
        """Run a job whose lease this process holds."""
        task = asyncio.create_task(self._work(lease, known), context=contextvars.Context())
        self.active[task] = lease
        task.add_done_callback(self._done)
        return task

    async def drain(self, seconds: float) -> None:
        """Claim no more, wait for the running jobs, and hand back those that take longer."""
        async with self._claiming:
            self._capacity = 0
        await finish(list(self.active), seconds=max(seconds, 0))

    @property
    def _recovering(self) -> bool:
        """After an outage every lease has lapsed, so their holders get a moment to renew."""
        return self._outage_at is not None and time.monotonic() < self._outage_at + RENEW_SECONDS

    async def _tick(self) -> float:
        """Returns how long to wait for news."""
        if (now := time.monotonic()) > self._renewed + RENEW_SECONDS:
            if self.active:
                async with self._db.transaction() as tx:
                    await jobs.renew(tx, list(self.active.values()))
            self._renewed = now
        if self.room <= 0 or (due := await jobs.next_due(self._db, self._name)) is None:
            return POLL_SECONDS
        if due > 0:
            return min(due + 0.001, POLL_SECONDS)
        async with self._claiming, self._db.transaction() as tx:
            # If we were held up, the lapsed leases may be our own.
            current = time.monotonic() < self._renewed + 2 * RENEW_SECONDS
            take_over = current and not self._recovering
            count = max(min(self.room, BATCH), 0)
            leases = await jobs.claim(tx, self._name, count, take_over=take_over)
        self._claimed.update(map(self.start, leases))
        return 0 if leases else 0.02

    async def _work(self, lease: jobs.Lease, known: T | None) -> None:
        try:
            with stray_cancellation():
                await self._handle(lease, known)
        except jobs.LeaseLost:
            logger.info("Conversation %s has passed to another worker", lease.conversation)
        except (asyncio.CancelledError, StoreUnavailable):
            with suppress(jobs.LeaseLost):
                await self._db.insist(lambda tx: jobs.release(tx, lease, again_in=0))
        except Exception:  # The lease lapses, which counts as a crash.
            logger.exception("A job failed in conversation %s", lease.conversation)

    def _done(self, task: asyncio.Task[None]) -> None:
        del self.active[task]
        if task in self._claimed:
            self._claimed.remove(task)
            if self.room == 1:
                self._db.wake([self._name])
