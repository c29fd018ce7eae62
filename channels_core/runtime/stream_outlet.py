"""An answer for a web client or the app's own code: events, stored as they happen."""

import asyncio
from itertools import count, groupby
from typing import Any

from channels_core.catalog import Buttons, Capabilities, Presentation
from channels_core.events import Asked, Event, FileSent, Proposed, Restarted, Said, Shown
from channels_core.messages import File
from channels_core.proposal import Proposal
from channels_core.runtime.outlet import Outlet
from channels_core.store import Database, Session, jobs, runs
from channels_core.store.inbox import Request
from channels_core.text import ReasoningFilter
from channels_core.texts import Texts
from channels_core.tools import Question


class StreamOutlet(Outlet):
    def __init__(
        self, db: Database, lease: jobs.Lease, request: Request, texts: Texts, stored: int
    ) -> None:
        """`stored` counts the events that an interrupted attempt at this run left."""
        super().__init__(texts)
        self.capabilities: Capabilities | None = request.capabilities
        self.streaming = request.stream
        self._db, self._lease, self._run, self._stored = db, lease, request.run, stored
        self._queue: list[Event] = [Restarted()] if stored else []
        self._last: list[Event] = []
        self._writer: asyncio.Task[None] | None = None
        self._shown = count(1)
        self._filter = ReasoningFilter()
        self._gap = ""
        self._open = False

    def write(self, markdown: str) -> None:
        super().write(markdown)
        self._say(self._filter.feed(markdown))

    def discard(self) -> None:
        super().discard()
        self._say(self._filter.close())
        self._filter = ReasoningFilter()
        self._open = False

    def emit(self, event: Event) -> None:
        self._queue.append(event)
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())

    async def drain(self) -> None:
        if self._writer:
            await self._writer

    async def finish(self, tx: Session, finished: Event) -> None:
        """Store the events that must not be seen before the turn's commit."""
        await runs.append(tx, self._run, self._stored, [*self._queue, *self._last, finished])

    async def _write(self) -> None:
        # Whatever arrives during one commit goes with the next.
        while self._queue:
            events, self._queue = _joined(self._queue), []

            async def store(tx: Session, events: list[Event] = events) -> None:
                await jobs.check(tx, self._lease)
                await runs.append(tx, self._run, self._stored, events)

            try:
                await self._db.insist(store)
            except jobs.LeaseLost:
                return  # The turn's own commit is refused too.
            self._stored += len(events)

    def _say(self, text: str) -> None:
        if not self._open and (text := text.lstrip("\n")):
            text, self._gap, self._open = self._gap + text, "\n\n", True
        if text:
            self.emit(Said(text))

    def _passage(self, text: str) -> None:
        self._say(text)
        self._open = False

    async def _component(self, component: Presentation, drawn: bool, call_id: str | None) -> str:
        if drawn:
            # The id is the same after a restart, so that a client replaces what it drew.
            self.emit(Shown(f"{self._run}-ui{next(self._shown)}", component, call_id))
            return "the component itself"
        self._passage(component.fallback_text)
        return "text"

    def _file(self, file: File) -> None:
        self.emit(FileSent(file))

    def _card(self, card: Buttons, proposal: Proposal) -> None:
        self._passage(proposal.text)
        self._last.append(Proposed(proposal))

    def _question(self, question: Question, text: str) -> None:
        self._passage(text)
        self._last.append(Asked(question))


def _joined(events: list[Event]) -> list[Event]:
    joined: list[Event] = []
    for kind, group in groupby(events, type):
        run: list[Any] = list(group)
        joined += [Said("".join(each.text for each in run))] if kind is Said else run
    return joined
