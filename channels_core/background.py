"""Courtesy calls, such as typing: nothing waits for them, and their failure changes nothing."""

import asyncio
import logging
from collections.abc import Collection, Coroutine
from typing import Any

logger = logging.getLogger(__name__)


class Background:
    """Keeps such tasks alive until they end, or until shutdown."""

    def __init__(self) -> None:
        self.tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run `work` without waiting for it."""
        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self._done)
        return task

    async def close(self) -> None:
        """Give what is left a moment, and cancel the rest."""
        await finish(self.tasks, seconds=0.5)

    def _done(self, task: asyncio.Task[None]) -> None:
        self.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logger.info("A courtesy call failed: %r", error)


async def finish(tasks: Collection[asyncio.Task[None]], *, seconds: float) -> None:
    """Give the tasks some time, then cancel those that are left."""
    if tasks and (left := (await asyncio.wait(tasks, timeout=seconds))[1]):
        for task in left:
            task.cancel()
        await asyncio.wait(left, timeout=1)
