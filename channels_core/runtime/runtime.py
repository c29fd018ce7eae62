"""The live state of a bot in one process, and its starting and stopping."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from channels_core import telemetry
from channels_core.accounts import Accounts
from channels_core.background import Background
from channels_core.budget import Budget
from channels_core.calling import call
from channels_core.config import Config, Hook
from channels_core.errors import ConfigError, StoreUnavailable
from channels_core.queues import Queues
from channels_core.recording import Recorder
from channels_core.runtime.lane import Lane, Slot
from channels_core.store import Database, conversations, open_database, paces, upkeep
from channels_core.store.history import Histories
from channels_core.store.inbox import Inbox
from channels_core.store.outbox import Head
from channels_core.store.spending import Spending

if TYPE_CHECKING:
    from channels_core.agents.borrowing import Lender

logger = logging.getLogger(__name__)

OVERDUE_SECONDS = 300
CALM_SECONDS = 600
"""How long a lasting trouble must have been absent, for the operator to hear of it again."""


@dataclass(frozen=True, slots=True)
class Alert:
    """Something that the operator should know. It holds no message text."""

    kind: Literal[
        "account",
        "action_changed",
        "blocked_loop",
        "daily_cap",
        "dead_letter",
        "delivery_failed",
        "loop",
        "model",
        "no_worker",
        "outcome_unknown",
        "over_budget",
        "stuck",
        "toolset",
        "unreached",
    ]
    conversation: str
    """Empty where it isn't about one."""
    reason: str
    dead_letter: int | None = None
    tenant: str | None = None
    lasting: str | None = field(default=None, repr=False, compare=False)
    """Names a trouble that goes on, or that many chats meet, so that it is told of once."""


@dataclass(frozen=True, slots=True)
class Health:
    """Whether the bot can do its work, and how much of it is waiting."""

    ok: bool
    """The database takes writes, and no job has waited five minutes for a worker."""
    backlog: upkeep.Backlog | None = None


@dataclass(frozen=True, slots=True)
class Lanes:
    """Where the jobs of a working process run."""

    turns: Lane[Inbox]
    sends: Lane[Head]


Working = Callable[["Runtime"], AbstractAsyncContextManager[Lanes]]


class Runtime:
    """A bot's configuration, with the connections and tasks that it has while it runs."""

    def __init__(self, config: Config, working: Working) -> None:
        """`working` takes jobs from the store, for as long as it is entered."""
        self.config = config
        self.accounts = Accounts(config, lambda: self.db)
        self.queues = Queues(config)
        self.files = Budget(config.bounds.process_bytes)
        self.overdue = Background()
        """Actions that have outlasted their limit, and may yet finish."""
        self.background = Background()
        self.recorder = Recorder(self.background)
        self.histories = Histories()
        self.spending = Spending()
        self.lenders: list[Lender] = []
        self.resting: dict[tuple[Lender, str | None], float] = {}
        """Until when each toolset that gave no answer is left alone, for each tenant."""
        self.connected: Database | None = None
        self.lanes: Lanes | None = None
        self.skew = 0.0
        """Seconds by which a simulation has moved the database's clock, kept over a restart."""
        self._working = working
        self._users = 0
        self._stack = AsyncExitStack()
        self._lock = asyncio.Lock()

    @property
    def db(self) -> Database:
        """Raises ConfigError unless the bot is running."""
        if self.connected is None:
            raise ConfigError(
                "The bot isn't running. Include bot.router in an app whose lifespan runs, or use "
                "`async with bot:`."
            )
        return self.connected

    @property
    def busy(self) -> bool:
        """Whether any task is under way in this process."""
        lanes = self.lanes
        return bool(self.background.tasks or (lanes and (lanes.turns.active or lanes.sends.active)))

    def configure(self, **changes: Any) -> None:
        """Go on with a configuration that differs in these fields."""
        self.config = replace(self.config, **changes)
        self.queues = Queues(self.config)
        if "channels" in changes:
            self.accounts = Accounts(self.config, lambda: self.db)

    @contextmanager
    def configured(self, **changes: Any) -> Iterator[None]:
        """`configure`, for the length of a block."""
        before = {name: getattr(self.config, name) for name in changes}
        self.configure(**changes)
        try:
            yield
        finally:
            self.configure(**before)

    async def start(self) -> None:
        """Several routers may each start the bot. The first one in connects."""
        async with self._lock:
            if not self._users:
                async with AsyncExitStack() as stack:
                    await self._start(stack)
                    self._stack = stack.pop_all()
            self._users += 1

    async def stop(self) -> None:
        """The last one out finishes the work under way, and disconnects."""
        async with self._lock:
            self._users -= 1
            if not self._users:
                await self._stack.aclose()

    @asynccontextmanager
    async def lifespan(self, _: object = None) -> AsyncIterator[None]:
        """`start` and `stop`, as FastAPI takes them."""
        await self.start()
        try:
            yield
        finally:
            await self.stop()

    @asynccontextmanager
    async def store(self) -> AsyncIterator[None]:
        """Open the database alone, which needs no platform's secrets."""
        db = open_database(self.config.database)
        db.skew = self.skew
        if self.config.file_store:
            from channels_core.store.bucket import Bucket

            db.objects = Bucket(self.config.file_store)
        async with db.connect():
            self.connected = db
            try:
                yield
            finally:
                self.connected, self.skew = None, db.skew

    async def health(self) -> Health:
        """Try a write, and count the work that waits. This never raises."""
        if (db := self.connected) is None:
            return Health(ok=False)
        try:
            await db.probe()
            backlog = await upkeep.backlog(db, self.queues.serves)
        except Exception as error:
            unexpected = not isinstance(error, StoreUnavailable)
            logger.error("The health check failed: %s", error, exc_info=unexpected)
            return Health(ok=False)
        return Health(backlog.overdue < OVERDUE_SECONDS, backlog)

    def slot(self) -> AbstractContextManager[Slot[Inbox]]:
        """Reserve room here for a turn that the caller is about to queue, if there is any."""
        return self.lanes.turns.slot() if self.lanes else nullcontext(Slot())

    async def alert(self, alert: Alert) -> None:
        """Tell the operator."""
        if alert.lasting:
            key = f"{alert.kind} {alert.lasting}"
            if not await self.db.insist(lambda tx: paces.begins(tx, key, gap=CALM_SECONDS)):
                return
        if alert.conversation and not alert.tenant and alert.kind != "model":
            with suppress(StoreUnavailable):
                known = await conversations.get(self.db, alert.conversation)
                alert = replace(alert, tenant=known.tenant if known else None)
        where = alert.conversation and f" in conversation {alert.conversation}"
        where += f" of the tenant {alert.tenant}" if alert.tenant else ""
        logger.error("%s%s: %s", alert.kind, where, alert.reason)
        telemetry.alerts.add(1, {"kind": alert.kind})
        await self.notify(self.config.hooks.on_alert, alert)

    def alert_soon(self, alert: Alert) -> None:
        """`alert`, without waiting for the operator's hooks."""
        self.background.start(self.alert(alert))

    async def call_hook(self, hook: Hook, *arguments: Any) -> Any:
        """Call a hook under a time limit, since one that hangs would hold its chat for ever."""
        async with asyncio.timeout(self.config.bounds.turn_seconds):
            return await call(hook, *arguments)

    async def notify(self, hooks: Iterable[Hook], *arguments: Any) -> None:
        """Call hooks that only watch. Their failure changes nothing."""
        for hook in hooks:
            try:
                await self.call_hook(hook, *arguments)
            except Exception:
                logger.exception("The hook %r failed", hook)

    async def _start(self, stack: AsyncExitStack) -> None:
        await stack.enter_async_context(self.accounts.connect())
        self.queues, self.files = Queues(self.config), Budget(self.config.bounds.process_bytes)
        self.spending = Spending()
        stack.push_async_callback(self.background.close)
        if self.config.pictures:
            stack.push_async_callback(self.config.pictures.close)
        await stack.enter_async_context(self.store())
        stack.push_async_callback(self.overdue.close)
        if self.config.worker:
            stack.callback(setattr, self, "lanes", None)
            self.lanes = await stack.enter_async_context(self._working(self))
        _freeze_once()


@cache
def _freeze_once() -> None:
    """A full collection would walk every imported module's objects, and stall the loop for a fifth
    of a second. It is never undone, since that would undo the host's own freezing too."""
    gc.freeze()
