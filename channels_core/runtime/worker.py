"""Everything that runs in the background of a working process."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from channels_core.agents import Agent
from channels_core.channel import Channel, Polls
from channels_core.errors import StoreUnavailable
from channels_core.runtime.app import App
from channels_core.runtime.background import Background, finish
from channels_core.runtime.delivery import CONCURRENT_SENDS, Delivery
from channels_core.runtime.intake import Intake
from channels_core.runtime.lane import Lane
from channels_core.runtime.turns import Turns
from channels_core.store import jobs, upkeep

logger = logging.getLogger(__name__)

PURGE_SECONDS = 600


class Worker:
    def __init__(self, app: App, agent: Agent, intake: Intake, background: Background) -> None:
        self._app, self._intake = app, intake
        self.sends = Lane(app.db, "send", CONCURRENT_SENDS, Delivery(app).deliver)
        self._turns = Turns(app, agent, self.sends, background)
        self.turns = Lane(app.db, "turn", app.bounds.concurrent_turns, self._turns.take)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        app = self._app
        chores = [_forever(partial(upkeep.purge, app.db, app.retention), PURGE_SECONDS)]
        for channel in app.channels.values():
            if isinstance(channel, Polls) and channel.polling:
                chores.append(_forever(partial(self._poll, channel, channel), 1))
        side = [asyncio.create_task(each) for each in chores]
        main = [
            asyncio.create_task(each)
            for each in (self.turns.run(), self.sends.run(), self._turns.watch_for_stops())
        ]
        app.turns = self.turns
        try:
            yield
        finally:
            app.turns = None
            await finish(side, seconds=0)
            await self._drain()
            await finish(main, seconds=0)

    async def _drain(self) -> None:
        """Start no more turns, but send what is ready, for as long as shutdown allows."""
        until = time.monotonic() + self._app.bounds.drain_seconds
        await self.turns.drain(until - time.monotonic())
        with suppress(StoreUnavailable):
            while time.monotonic() < until:
                due = await jobs.next_due(self._app.db, "send")
                if not self.sends.active and (due is None or due > 0):
                    break
                await asyncio.sleep(0.01)
        await self.sends.drain(until - time.monotonic())

    async def _poll(self, channel: Channel, source: Polls) -> None:
        async for events in source.poll():
            await self._intake.accept(channel, events)


async def _forever(chore: Callable[[], Awaitable[None]], pause: float) -> None:
    while True:
        try:
            await chore()
        except Exception:
            logger.exception("A background chore failed, and will be tried again")
        await asyncio.sleep(pause)
