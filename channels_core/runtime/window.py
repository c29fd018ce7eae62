"""The burst window, and the head start that a model has while it is open.

Most people send one message, so the model is asked at once. That is a guess, and nothing may come
of it until the window has closed with no further word.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress

from channels_core.config import Config
from channels_core.messages import Message
from channels_core.runtime.cues import command_in, opting_in
from channels_core.store import Database, jobs, nap
from channels_core.store.conversations import Conversation
from channels_core.store.inbox import Inbox, Work

_GRACE_SECONDS = 0.25
"""An answer that is ready so soon after the window needs no more typing or draft ahead of it."""


class Overtaken(jobs.LeaseLost):
    """The person wrote again, or staff took over. The work is back in the inbox."""


def has_head_start(config: Config, known: Conversation, work: Work) -> bool:
    """Whether this work, if nothing waits ahead of it, is taken before its window has closed."""
    return (
        config.head_start
        # The wait counts against the turn's time, and must not pass for a silent model.
        and 0 < config.burst_window <= min(config.bounds.turn_seconds / 10, 10)
        and _goes_straight_to_a_model(config)
        and not known.paused
        and isinstance(work, Message)
        and bool(work.text)
        and not (work.tap or work.reaction or work.attachments or work.album or work.quote)
        and not command_in(config, work)
        and opting_in(config.languages[known.language], work) is None
    )


def _goes_straight_to_a_model(config: Config) -> bool:
    """Whether none of the app's code runs before the model's first call."""
    return (isinstance(config.agent, str) or hasattr(config.agent, "request_stream")) and not (
        config.hooks.identify
        or config.hooks.before_turn
        or config.catalog_for
        or config.toolsets
        or callable(config.instructions)
        or callable(config.tenant_daily_cap)
        or any(tool.allow for tool in config.tools.values())
    )


class Window:
    """What is left of a job's burst window. For a job without a head start, that is nothing."""

    def __init__(self, config: Config, db: Database, lease: jobs.Lease, found: Inbox) -> None:
        first, self._quiet = found.waiting[0], None
        if first.age < config.burst_window and has_head_start(
            config, found.conversation, first.work
        ):
            left = config.burst_window - max(first.age, 0)
            most = config.bounds.burst_seconds - config.burst_window
            self._quiet = asyncio.create_task(_stays_quiet(db, lease, left, most))

    async def closed(self) -> None:
        """Wait until the job may act. Raises Overtaken if it never may."""
        if self._quiet and not await asyncio.shield(self._quiet):
            raise Overtaken

    def then(self, shown: AbstractAsyncContextManager[None]) -> AbstractAsyncContextManager[None]:
        """`shown`, entered only once the window has closed."""
        return self._later(shown) if self._quiet else shown

    def abandon(self) -> None:
        """For when the job has ended, in whatever way."""
        if self._quiet:
            self._quiet.cancel()

    @asynccontextmanager
    async def _later(self, shown: AbstractAsyncContextManager[None]) -> AsyncIterator[None]:
        async def enter() -> None:
            with suppress(Exception):  # The turn hears of it from its own `closed`.
                await self.closed()
                await asyncio.sleep(_GRACE_SECONDS)
                await stack.enter_async_context(shown)

        async with AsyncExitStack() as stack:
            entering = asyncio.create_task(enter())
            try:
                yield
            finally:
                entering.cancel()


async def _stays_quiet(db: Database, lease: jobs.Lease, seconds: float, most: float) -> bool:
    """If not, the job is given up at once, while its call runs on so that its cost is known."""
    ends = time.monotonic() + db.skew + seconds
    with db.listen("skew") as news:  # A simulation wakes every listener when it moves the clock.
        while (left := ends - time.monotonic() - db.skew) > 0:
            await nap(news, left)
    if await jobs.undisturbed(db, lease):
        return True
    with suppress(jobs.LeaseLost):
        await db.insist(lambda tx: jobs.put_back(tx, lease, most=most))
    return False
