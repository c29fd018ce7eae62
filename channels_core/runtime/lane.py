"""Claims the jobs of one lane, keeps their leases, and hands back what shutdown interrupts."""

import asyncio
import contextvars
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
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
ASIDE_SECONDS = 1.0
"""How long a job that is `waiting` keeps its slot."""
MOST_ASIDE = 4
"""For each slot, the jobs that may wait without one. Each still takes memory."""
POLL_SECONDS = 1.0
"""Only a backstop: new work wakes the lane, and so does the time of the next job."""


class HandBack(Exception):
    """Raised in a job, to leave it as it is for the next worker."""


@dataclass(slots=True)
class Slot(Generic[T]):
    """Room for a job that the caller is about to create, so that it needs no claim."""

    free: bool = False
    taken: jobs.Taken[T] | None = None


class Lane(Generic[T]):
    """Runs up to `capacity` jobs at once, from the queues that it `serves`, the least busy first.

    A tenth more is kept for queues that have few running, so that a flood shuts nobody out.
    `handle` gets the lease and, if this process has just written the job's work, that work too.
    """

    def __init__(
        self,
        db: Database,
        name: jobs.LaneName,
        capacity: int,
        serves: Callable[[str], bool],
        handle: Callable[[jobs.Lease, T | None], Awaitable[None]],
    ) -> None:
        self._db, self._name, self._capacity = db, name, capacity
        self._serves, self._handle = serves, handle
        self.active: dict[asyncio.Task[None], jobs.Lease] = {}
        self.unserved: dict[str, float] = {}
        """For how many seconds each of the other queues has had a job due."""
        self._claimed: set[asyncio.Task[None]] = set()
        self._running: Counter[str] = Counter()
        self._protected: dict[asyncio.Task[None], float] = {}
        self._aside: Counter[jobs.Lease] = Counter()
        self._reserved = 0
        self._full = False
        self._claiming = asyncio.Lock()
        self._renewed: tuple[float, float] | None = None
        """When, by this process's steady clock and by the database's."""
        self._doubt_until = 0.0

    @property
    def room(self) -> int:
        """How many more jobs may be claimed."""
        aside = min(len(self._aside), MOST_ASIDE * self._capacity)
        return self._capacity - len(self._claimed) - self._reserved + aside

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
            self._begin(*slot.taken)

    @contextmanager
    def waiting(self, lease: jobs.Lease) -> Iterator[None]:
        """Around a wait that may be long. After a moment, another job may have this one's slot."""

        def step_aside() -> None:
            self._aside[lease] += 1
            undo.callback(come_back)
            self._offer_room()

        def come_back() -> None:
            self._aside[lease] -= 1
            if not self._aside[lease]:
                del self._aside[lease]

        with ExitStack() as undo:
            undo.callback(asyncio.get_running_loop().call_later(ASIDE_SECONDS, step_aside).cancel)
            yield

    async def run(self) -> None:
        """Claim jobs as they fall due, and renew their leases, until cancelled."""
        with self._db.listen(self._name) as news:
            while True:
                try:
                    wait = await self._tick()
                except Exception as error:
                    if time.monotonic() > self._doubt_until:
                        unexpected = not isinstance(error, StoreUnavailable)
                        logger.error("The worker is waiting: %s", error, exc_info=unexpected)
                    self._doubt_leases()
                    wait = 0.25
                if wait:
                    await nap(news, wait)

    def start(self, lease: jobs.Lease, known: T | None = None) -> asyncio.Task[None]:
        """Run a job whose lease this process holds."""
        task = asyncio.create_task(self._work(lease, known), context=contextvars.Context())
        self.active[task] = lease
        task.add_done_callback(self._done)
        return task

    def protect(self, lease: jobs.Lease, seconds: float) -> None:
        """Have shutdown wait this long for a job. Raises HandBack if shutdown has begun."""
        if not self._capacity:
            raise HandBack
        for task, held in self.active.items():
            if held is lease:
                self._protected[task] = time.monotonic() + seconds

    async def drain(self, seconds: float) -> None:
        """Claim no more, wait for the running jobs, and hand back those that take longer."""
        async with self._claiming:
            self._capacity = 0
        now, seconds = time.monotonic(), max(seconds, 0)
        waits = {task: max(self._protected.get(task, now) - now, 0) for task in self.active}
        await asyncio.gather(*(finish([t], seconds=seconds + wait) for t, wait in waits.items()))

    async def _tick(self) -> float:
        """Returns how long to wait for news."""
        now, queues = await jobs.queues(self._db, self._name)
        renewed_at = await self._renew(now)
        ours = {queue: due for queue, due in queues.items() if self._serves(queue)}
        self.unserved = {queue: -due for queue, due in queues.items() if queue not in ours}
        due = [queue for queue, seconds in ours.items() if seconds <= 0]
        later = min((seconds + 0.001 for seconds in ours.values() if seconds > 0), default=1)
        self._full = bool(due)
        if not self._shares(due):
            return min(later, POLL_SECONDS)
        # Lapsed leases may be our own, unless we have just renewed those by the same clock.
        sure = time.monotonic() > self._doubt_until
        before, leases = renewed_at + 2 * RENEW_SECONDS if sure else 0, []
        async with self._claiming:
            async with self._db.transaction() as tx:
                for queue, count in self._shares(due).items():
                    leases += await jobs.claim(tx, self._name, queue, count, take_over_until=before)
            for lease in leases:
                self._begin(lease)
        return 0 if leases else 0.02

    def _shares(self, due: list[str]) -> Counter[str]:
        """How many jobs to claim from each queue."""
        shares: Counter[str] = Counter()
        spare = self._capacity // 10
        for taken in range(BATCH if due else 0):
            queue = min(due, key=lambda each: self._running[each] + shares[each])
            few = self._running[queue] + shares[queue] < spare
            if self.room - taken + spare * few <= 0:
                break
            shares[queue] += 1
        return shares

    async def _renew(self, now: float) -> float:
        """Renew when it is time by either clock. Returns when that last was, by the database's."""
        if not self._renewed and await jobs.ahead_of_the_clock(self._db, self._name):
            async with self._db.transaction() as tx:
                await jobs.hasten(tx, self._name)
        steady = time.monotonic()
        steady_then, then = self._renewed = self._renewed or (steady, now)
        step = (now - then) - (steady - steady_then)
        if max(now - then, steady - steady_then, -step) < RENEW_SECONDS:
            return then
        if step > RENEW_SECONDS:
            self._doubt_leases()
        if self.active or step < -RENEW_SECONDS / 2:
            async with self._db.transaction() as tx:
                if step < -RENEW_SECONDS / 2:
                    await jobs.hasten(tx, self._name)
                await jobs.renew(tx, list(self.active.values()))
        self._renewed = (steady, now)
        return now

    def _doubt_leases(self) -> None:
        """After an outage or a step of the clock all have lapsed. Their holders get a moment."""
        self._doubt_until = time.monotonic() + RENEW_SECONDS

    def _begin(self, lease: jobs.Lease, known: T | None = None) -> None:
        self._claimed.add(self.start(lease, known))
        self._running[lease.queue] += 1

    async def _work(self, lease: jobs.Lease, known: T | None) -> None:
        try:
            with stray_cancellation():
                await self._handle(lease, known)
        except jobs.LeaseLost:
            logger.info("Conversation %s has passed to another worker", lease.conversation)
        except (asyncio.CancelledError, StoreUnavailable, HandBack):
            with suppress(jobs.LeaseLost):
                await self._db.insist(lambda tx: jobs.release(tx, lease, again_in=0))
        except Exception:  # The lease lapses, which counts as a crash.
            logger.exception("A job failed in conversation %s", lease.conversation)

    def _done(self, task: asyncio.Task[None]) -> None:
        queue = self.active.pop(task).queue
        self._protected.pop(task, None)
        if task in self._claimed:
            self._claimed.remove(task)
            self._running[queue] -= 1
            if not self._running[queue]:
                del self._running[queue]
            self._offer_room()

    def _offer_room(self) -> None:
        if self._full:
            self._db.wake([self._name])
