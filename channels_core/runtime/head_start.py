"""The head start that a model has while the burst window is open.

Most people send one message, so the model is asked at once. That is a guess, and nothing may come
of it until the window has closed with no further word.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress

from channels_core.config import Config
from channels_core.messages import Message
from channels_core.runtime import metering
from channels_core.runtime.cues import is_urgent
from channels_core.runtime.job import Job, Overtaken
from channels_core.store import Session, conversations, jobs, nap, speakers
from channels_core.store.conversations import Conversation
from channels_core.store.inbox import Inbox, Work

_LOOK_SECONDS = 0.1
"""The least time between two looks. On SQLite, every commit of another process wakes everyone."""


def applies(config: Config, known: Conversation, work: Work) -> bool:
    """Whether this work, if nothing waits ahead of it, is taken before its window has closed."""
    return (
        config.head_start
        # The wait counts against the turn's time, and must not pass for a silent model.
        and 0 < config.burst_window <= min(config.bounds.turn_seconds / 10, 10)
        and _goes_straight_to_a_model(config)
        and not known.paused
        and isinstance(work, Message)
        and bool(work.text)
        and not (work.reaction or work.attachments or work.album or work.quote)
        and not is_urgent(config, known.language, work)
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


def topic(conversation: str) -> str:
    """Signalled when something comes that must not wait for the window."""
    return f"urgent:{conversation}"


def is_early(config: Config, found: Inbox) -> bool:
    """Whether the work was taken while its window is open."""
    first, last, known = found.waiting[0], found.waiting[-1].work, found.conversation
    if first.age >= config.burst_window or not applies(config, known, first.work):
        return False
    return not (isinstance(last, Message) and is_urgent(config, known.language, last))


@asynccontextmanager
async def watching(job: Job) -> AsyncIterator[None]:
    """Around an early job. If it is overtaken, its call runs on, so that the cost is known."""

    async def watch() -> bool:
        if await _stays_quiet(job, ends):
            return True
        with suppress(jobs.LeaseLost):
            await job.db.insist(lambda tx: _put_back(tx, job, ends))
        dropped.enter_context(job.waiting())
        return False

    ends = _now(job) + job.config.burst_window - max(job.taken[0].age, 0)
    with ExitStack() as dropped:
        job.window.quiet = watcher = asyncio.create_task(watch())
        try:
            yield
        except Overtaken:
            await metering.record_dropped(job)
        finally:
            watcher.cancel()


async def _stays_quiet(job: Job, ends: float) -> bool:
    with job.db.listen(topic(job.conversation.id)) as news:
        while True:
            await nap(news, ends - _now(job))
            closed = _now(job) >= ends
            if not (quiet := await jobs.undisturbed(job.db, job.lease)) or closed:
                return quiet
            await asyncio.sleep(min(_LOOK_SECONDS, ends - _now(job)))


async def _put_back(tx: Session, job: Job, ends: float) -> None:
    """A dropped call counts as a turn, or messages that are deleted would buy calls without end."""
    id, config, counts = job.conversation.id, job.config, job.window.guessed
    await conversations.advance(tx, id, 0, counts=counts, repeats=None)
    if job.conversation.group and counts:
        await speakers.note(tx, id, job.sender, job.sender.id, counts=True)
    since = _now(job) - (ends - config.burst_window)
    await jobs.put_back(tx, job.lease, most=config.bounds.burst_seconds - since)


def _now(job: Job) -> float:
    """By a steady clock, which a simulation can move."""
    return time.monotonic() + job.db.skew
