"""Everything that runs in the background of a working process."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from functools import partial

from channels_core.agents import Agent, resolve
from channels_core.background import finish
from channels_core.channel import Channel, Polls
from channels_core.errors import ConfigError, StoreUnavailable
from channels_core.runtime import clock, delivery, head_start, intake, metering, work
from channels_core.runtime.job import Stop
from channels_core.runtime.lane import Lane
from channels_core.runtime.runtime import Alert, Lanes, Runtime
from channels_core.runtime.taking import discard_void, take
from channels_core.runtime.watchdog import watching
from channels_core.store import inbox, jobs, nap, objects, upkeep
from channels_core.store.inbox import Inbox

logger = logging.getLogger(__name__)

CONCURRENT_SENDS = 250
PURGE_SECONDS = 600
MOVE_SECONDS = 2
UNREADABLE_SECONDS = 5
UNSERVED_SECONDS = 60
"""How long another bot's jobs may be due before its absence is reported."""


@asynccontextmanager
async def working(runtime: Runtime) -> AsyncIterator[Lanes]:
    """Run turns, send replies, fire timers, poll and purge. On the way out, finish what can be."""
    config, db = runtime.config, runtime.db

    def serves(queue: str) -> bool:
        return runtime.queues.serves(queue)

    async with AsyncExitStack() as stack:
        agent = resolve(
            config.agent,
            patience=0.9 * config.bounds.turn_seconds,
            settings=config.model_settings,
            fallback=config.fallback,
        )
        metering.require_prices(config, agent)
        if config.toolsets:
            from channels_core.agents.borrowing import Lender  # It imports pydantic-ai.

            runtime.lenders = [Lender(each) for each in config.toolsets]
        if isinstance(agent, AbstractAsyncContextManager):
            await stack.enter_async_context(agent)
        taker = _Taker(runtime, agent)
        lanes = Lanes(
            turns=Lane(db, "turn", config.bounds.concurrent_turns, serves, taker.run),
            sends=Lane(db, "send", CONCURRENT_SENDS, serves, partial(delivery.deliver, runtime)),
        )
        chores = [_forever(partial(_purge, runtime), PURGE_SECONDS)]
        chores.append(_forever(partial(_report_unserved, runtime, lanes), 1))
        if db.objects:
            chores.append(_forever(partial(objects.move, db), MOVE_SECONDS))
        chores.append(_forever(partial(clock.run, runtime), 1))
        for channel in runtime.accounts:
            if isinstance(channel, Polls) and channel.polling:
                chores.append(_forever(partial(_poll, runtime, channel, channel), 1))
        loops = (lanes.turns.run(), lanes.sends.run(), taker.watch_for_stops())
        stack.push_async_callback(finish, [*map(asyncio.create_task, loops)], seconds=0)
        stack.enter_context(watching(runtime, lanes))
        stack.push_async_callback(_drain, runtime, lanes)
        stack.push_async_callback(finish, [*map(asyncio.create_task, chores)], seconds=0)
        yield lanes


class _Taker:
    """Turns each lease of the turn lane into a running job, which a stop can reach."""

    def __init__(self, runtime: Runtime, agent: Agent) -> None:
        self._runtime, self._agent = runtime, agent
        self._stops: dict[str, Stop] = {}
        self._suspects, self._isolated = asyncio.Semaphore(16), asyncio.Semaphore(1)

    async def run(self, lease: jobs.Lease, known: Inbox | None) -> None:
        if lease.crashes < jobs.SUSPECT:
            await self._run(lease, known)
            return
        # A crash takes every running turn with it. Suspects run a few at a time, and then alone,
        # so that only the culprit goes on collecting crashes.
        async with self._suspects if lease.crashes == jobs.SUSPECT else self._isolated:
            await self._runtime.db.insist(lambda tx: jobs.suspect(tx, lease))
            await self._run(lease, known)

    async def watch_for_stops(self) -> None:
        db = self._runtime.db
        with db.listen("stop") as news:
            while True:
                await nap(news, 1)
                with suppress(StoreUnavailable):
                    for conversation, id in await inbox.stopped(db) if self._stops else ():
                        if stop := self._stops.get(conversation):
                            stop.request(id)

    async def _run(self, lease: jobs.Lease, known: Inbox | None) -> None:
        db, id = self._runtime.db, lease.conversation
        found = known or await inbox.read(db, id)
        while found and await discard_void(db, lease, found):
            found = await inbox.read(db, id)
        try:
            channel = await self._runtime.accounts.of(found.conversation.chat if found else None)
        except ConfigError as error:  # Another worker may have the key that this one lacks.
            await db.insist(lambda tx: jobs.release(tx, lease, again_in=UNREADABLE_SECONDS))
            await self._runtime.alert(Alert("account", id, str(error), lasting=lease.queue))
            return
        if not (job := found and take(self._runtime, self._agent, lease, found, channel)):
            waits = [each.due_in for each in found.waiting if each.due_in > 0] if found else []
            await db.insist(lambda tx: jobs.release(tx, lease, again_in=min(waits, default=None)))
            return
        self._stops[id] = job.stop
        try:
            early = found and head_start.is_early(job.config, found)
            async with head_start.watching(job) if early else nullcontext():
                await work.run(job)
        finally:
            if self._stops.get(id) is job.stop:
                del self._stops[id]


async def _drain(runtime: Runtime, lanes: Lanes) -> None:
    """Start no more turns, but send what is ready, for as long as shutdown allows."""
    until = time.monotonic() + runtime.config.bounds.drain_seconds
    await lanes.turns.drain(until - time.monotonic())
    if (now := time.monotonic()) > until + 1:  # It waited for an action, whose outcome must go.
        until = now + runtime.config.bounds.drain_seconds
    with suppress(StoreUnavailable):
        while time.monotonic() < until:
            due = await jobs.next_due(runtime.db, "send", runtime.queues.serves)
            if not lanes.sends.active and (due is None or due > 0):
                break
            await asyncio.sleep(0.01)
    await lanes.sends.drain(until - time.monotonic())


async def _purge(runtime: Runtime) -> None:
    runtime.histories.clear()  # It may hold what another process has erased.
    await upkeep.purge(runtime.db, runtime.config.retention, keep_files=runtime.config.keep_files)


async def _report_unserved(runtime: Runtime, lanes: Lanes) -> None:
    overdue = [*lanes.turns.unserved.items(), *lanes.sends.unserved.items()]
    queues = {queue for queue, seconds in overdue if seconds > UNSERVED_SECONDS}
    for queue in queues:
        reason = f"Work in the queue {queue!r} waits for a worker that has its account or tools."
        await runtime.alert(Alert("no_worker", "", reason, lasting=queue))
    if queues:
        await asyncio.sleep(UNSERVED_SECONDS)


async def _poll(runtime: Runtime, channel: Channel, source: Polls) -> None:
    async for events in source.poll():
        await intake.accept(runtime, channel, events)


async def _forever(chore: Callable[[], Awaitable[None]], pause: float) -> None:
    while True:
        try:
            await chore()
        except Exception:
            logger.exception("A background chore failed, and will be tried again")
        await asyncio.sleep(pause)
