"""An agent that gives no sign of life: the person and the operator are told, and it goes on."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from channels_core.output import Output, StreamOutput
from channels_core.runtime.job import Job
from channels_core.runtime.outcome import Outcome, write
from channels_core.runtime.runtime import Alert
from channels_core.store import Session, inbox, jobs

DRAGS_SECONDS = 20
"""How long work waits before the person and the operator hear of it."""


class Silence:
    """Watches a turn while entered. A model may only be thinking, so it interrupts nothing."""

    def __init__(self, job: Job, output: Output) -> None:
        self._job, self._output = job, output
        self._tools, self._since = 0, time.monotonic()
        self._timer: asyncio.TimerHandle
        self._telling: asyncio.Task[None] | None = None

    async def __aenter__(self) -> None:
        self._since = time.monotonic()
        self._check()

    async def __aexit__(self, kind: object, *_: object) -> None:
        self._timer.cancel()
        if self._telling and kind is asyncio.CancelledError:
            self._telling.cancel()
        elif self._telling:  # The answer must not overtake the notice.
            await self._telling

    @contextmanager
    def excused(self) -> Iterator[None]:
        """Around a tool, which has a time limit of its own."""
        self._tools += 1
        try:
            yield
        finally:
            self._tools, self._since = self._tools - 1, time.monotonic()

    def _check(self) -> None:
        job, output = self._job, self._output
        quiet = 0 if self._tools else time.monotonic() - max(self._since, output.written_at)
        if quiet < DRAGS_SECONDS:
            self._timer = asyncio.get_running_loop().call_later(DRAGS_SECONDS - quiet, self._check)
            return
        reason = f"The agent has given no sign of life for {DRAGS_SECONDS} seconds."
        job.runtime.alert_soon(Alert("model", job.conversation.id, reason, lasting="silent"))
        if not job.told:
            if isinstance(output, StreamOutput):
                output.interject(output.texts("delayed"))
            self._telling = asyncio.create_task(self._tell())

    async def _tell(self) -> None:
        job, notice = self._job, None
        if job.channel:
            notice = job.reply(job.channel, self._output.texts)
            await notice.aside("delayed")
            await notice.close()

        async def store(tx: Session) -> None:
            if notice:
                outcome = Outcome(job.sender, admitted=False, by_agent=True)
                await write(tx, job.config, job.conversation.id, outcome, notice)
            await jobs.check(tx, job.lease)
            await inbox.note_told(tx, job.taken)

        await job.db.insist(store)
        job.taken[:] = [replace(each, told=True) for each in job.taken]
