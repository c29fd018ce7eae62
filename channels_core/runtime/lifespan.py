"""Starting and stopping. Several routers may each start the bot; the last one out stops it."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from channels_core.agents import resolve
from channels_core.errors import StoreUnavailable
from channels_core.runtime.app import App
from channels_core.runtime.background import Background
from channels_core.runtime.intake import Intake
from channels_core.runtime.worker import Worker
from channels_core.store import open_database, upkeep

OVERDUE_SECONDS = 300


@dataclass(frozen=True, slots=True)
class Health:
    ok: bool
    """The database answers, and no job has waited five minutes for a worker."""
    backlog: upkeep.Backlog | None = None


class Runtime:
    def __init__(self, app: App) -> None:
        self.app = app
        self.background = Background()
        self.intake = Intake(app, self.background)
        self.worker: Worker | None = None
        self._users = 0
        self._stack = AsyncExitStack()
        self._lock = asyncio.Lock()

    @property
    def busy(self) -> bool:
        worker = self.worker
        return bool(
            self.background.tasks or (worker and (worker.turns.active or worker.sends.active))
        )

    async def start(self) -> None:
        async with self._lock:
            if not self._users:
                async with AsyncExitStack() as stack:
                    await self._start(stack)
                    self._stack = stack.pop_all()
            self._users += 1

    async def stop(self) -> None:
        async with self._lock:
            self._users -= 1
            if not self._users:
                await self._stack.aclose()

    @asynccontextmanager
    async def lifespan(self, _: object = None) -> AsyncIterator[None]:
        await self.start()
        try:
            yield
        finally:
            await self.stop()

    @asynccontextmanager
    async def store(self) -> AsyncIterator[None]:
        """Open the database alone, which needs no platform's secrets."""
        db = open_database(self.app.database)
        db.skew = self.app.skew
        async with db.connect():
            self.app.connected = db
            try:
                yield
            finally:
                self.app.connected, self.app.skew = None, db.skew

    async def health(self) -> Health:
        if self.app.connected is None:
            return Health(ok=False)
        try:
            backlog = await upkeep.backlog(self.app.db)
        except StoreUnavailable:
            return Health(ok=False)
        return Health(backlog.overdue < OVERDUE_SECONDS, backlog)

    async def _start(self, stack: AsyncExitStack) -> None:
        app = self.app
        for channel in app.channels.values():
            await stack.enter_async_context(channel.connect())
        stack.push_async_callback(self.background.close)
        if app.pictures:
            stack.push_async_callback(app.pictures.close)
        agent = resolve(app.agent) if app.worker else None
        if isinstance(agent, AbstractAsyncContextManager):
            await stack.enter_async_context(agent)
        await stack.enter_async_context(self.store())
        self.worker = Worker(app, agent, self.intake, self.background) if agent else None
        if self.worker:
            await stack.enter_async_context(self.worker.running())
        # A full collection would walk every imported module's objects, and stall the loop for
        # a fifth of a second.
        gc.freeze()
        stack.callback(gc.unfreeze)
