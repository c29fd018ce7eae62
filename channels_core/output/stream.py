"""An answer in a thread, for a web client or the app's own code: events, stored as they happen."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from channels_core.calling import call
from channels_core.catalog import Buttons, Capabilities, Catalog, Presentation, ReplyForm, Template
from channels_core.catalog.partial import present_partial
from channels_core.catalog.sheet import Sheet
from channels_core.events import (
    Asked,
    Event,
    FileSent,
    Finished,
    Proposed,
    Restarted,
    Said,
    Shown,
    TextOf,
)
from channels_core.history import Entry
from channels_core.messages import File, Part
from channels_core.output.output import Output
from channels_core.proposal import Proposal
from channels_core.store import Database, Session, attachments, jobs, runs
from channels_core.store.conversations import Conversation
from channels_core.store.inbox import Request
from channels_core.text import ReasoningFilter, strip_reasoning
from channels_core.texts import Texts
from channels_core.tools import Question


@dataclass(frozen=True, slots=True)
class Followed:
    """The run that an answer belongs to, and what is needed to store its events."""

    db: Database
    lease: jobs.Lease
    request: Request
    stored: int
    """The events that an interrupted attempt at this run left."""
    delayed: bool = False
    """Whether they say that an answer will follow. That stands until the answer is whole."""


class StreamOutput(Output):
    """Events reach a client as they happen. With no `run`, the answer only enters the history."""

    def __init__(self, texts: Texts, run: Followed | None = None) -> None:
        super().__init__(texts)
        self.capabilities = run.request.capabilities if run else Capabilities()
        self.streaming = bool(run and run.request.stream)
        self._run, self._stored = run, run.stored if run else 0
        self._queue: list[Event] = []
        self._events: list[Event] = []
        """Those that hold, whatever else the client has had."""
        self._stale = bool(self._stored)
        """Whether the client has had others, and so must begin again before the next."""
        self._passage_from = 0
        self._last: list[Event] = []
        self._writer: asyncio.Task[None] | None = None
        self._shown = 0
        self._filter = ReasoningFilter()
        self._gap = ""
        self._open = False
        self._previewed: Presentation | None = None
        self._abandoned = ""

    def write(self, markdown: str) -> None:
        if not self._unfinished:
            self._passage_from = len(self._events)
        super().write(markdown)
        self._say(self._filter.feed(markdown))

    def drawable(self, *, on_channels: bool) -> Capabilities | None:
        return self.capabilities

    def presence(self) -> AbstractAsyncContextManager[None]:
        """The open stream says it."""
        return nullcontext()

    def speak(self, voice: object) -> None:
        """A client shows the text as it is written."""

    def emit(self, event: Event) -> None:
        self._correct()
        self._events.append(event)
        self._send(event)

    def interject(self, text: str) -> None:
        """Show a notice until the next event."""
        self._correct()
        self._send(Said(self._gap + text))
        self._stale = True

    async def preview(self, call_id: str, arguments: str, catalog: Catalog) -> None:
        if not (self._run and self._run.request.previews):
            return
        tree = await call(present_partial, catalog.negotiate(self.capabilities), arguments)
        if tree and tree != self._previewed:
            self._previewed = tree
            id = f"{self._run.request.run}-ui{self._shown + 1}"
            self.emit(Shown(id, tree, call_id, partial=True))

    def abandon(self) -> None:
        self._abandoned = strip_reasoning("".join(self._unfinished)).strip()
        super().abandon()

    def withdraw(self) -> None:
        """It has all reached them, so the history keeps even a passage that they cut short."""
        if self._abandoned:
            self.entries.append(Entry("assistant", self._abandoned))
            self._abandoned = ""

    async def finish_writes(self) -> None:
        if self._writer:
            await self._writer

    async def store(
        self,
        tx: Session,
        conversation: Conversation,
        finished: Finished | None,
        *,
        speaker: str | None,
        take: bool,
    ) -> None:
        """These are the events that must not be seen before the commit."""
        if self.handoff and finished == Finished():
            finished = Finished("paused")
        # After a stop, or while the work waits, the client keeps what it shows.
        corrects = self._stale and finished and finished.status != "cancelled"
        ahead = [Restarted(), *self._events] if corrects else self._queue
        events = _joined([*ahead, *self._last, *filter(None, [finished])])
        drafted = [FileSent(part.file) for part in self.parts if part.file]
        await _keep_files(tx, conversation.id, [*events, *drafted])
        if self._run and events:
            await runs.append(tx, self._run.request.run, self._stored, events)

    def _correct(self) -> None:
        if self._stale:
            self._stale = False
            self._send(Restarted(), *self._events)

    def _send(self, *events: Event) -> None:
        self._queue += events
        if (run := self._run) and not run.delayed and (not self._writer or self._writer.done()):
            self._writer = asyncio.create_task(self._write(run))

    async def _write(self, run: Followed) -> None:
        # Whatever arrives during one commit goes with the next.
        while self._queue:
            events, self._queue = _joined(self._queue), []

            async def store(tx: Session, events: list[Event] = events) -> None:
                await jobs.check(tx, run.lease)
                await _keep_files(tx, run.lease.conversation, events)
                await runs.append(tx, run.request.run, self._stored, events)

            try:
                await run.db.insist(store)
            except jobs.LeaseLost:
                return  # The turn's own commit is refused too.
            self._stored += len(events)

    def _say(self, text: str, of: TextOf = None) -> None:
        if not self._open and (text := text.lstrip("\n")):
            text, self._gap, self._open = self._gap + text, "\n\n", True
        if text:
            self.emit(Said(text, of))

    def _passage(self, text: str, of: TextOf = None) -> None:
        self._say(text, of)
        self._open = False

    def _end_passage(self, kept: str) -> None:
        start = self._passage_from if self._unfinished else len(self._events)
        super()._end_passage(kept)
        self._passage(self._filter.close())
        self._filter = ReasoningFilter()
        passage = self._events[start:]
        if "".join(each.text for each in passage if isinstance(each, Said)).strip() != kept.strip():
            # It was half a sentence, or proved to be reasoning only at its closing tag.
            self._events[start:] = [each for each in passage if not isinstance(each, Said)]
            self._gap = "\n\n" if any(isinstance(each, Said) for each in self._events) else ""
            self._stale = True
            self._passage(kept)

    async def _prose(self, markdown: str) -> bool:
        return True  # It was said as it was written.

    async def _component(self, component: Presentation, drawn: bool, call_id: str | None) -> str:
        if drawn and self._run:
            # The id is the same after a restart, so that a client replaces what it drew.
            self._shown += 1
            self.emit(Shown(f"{self._run.request.run}-ui{self._shown}", component, call_id))
            return "the component itself"
        self._passage(component.fallback_text, "component")
        return "text"

    def _file(self, file: File) -> None:
        if self._run:
            self.emit(FileSent(file))
        else:  # What the app starts may wait as a draft, which has parts and no events.
            self.parts.append(Part({}, file=file))

    def _form(self, form: ReplyForm, text: str) -> None:
        self._passage(text, "component")

    def _template(self, template: Template) -> bool:
        return False

    async def _offer_form(self, sheet: Sheet) -> bool:
        return False  # Each field's question carries the whole form, for a client that draws it.

    def _card(self, card: Buttons, proposal: Proposal) -> None:
        self._passage(str(card.text), "proposal")
        self._last.append(Proposed(proposal))

    def _question(self, question: Question, text: str) -> None:
        self._passage(text, "question")
        self._last.append(Asked(question))

    async def _finish(self) -> None:
        await self.finish_writes()


async def _keep_files(tx: Session, conversation: str, events: list[Event]) -> None:
    for event in events:
        if isinstance(event, FileSent):
            await attachments.keep(tx, conversation, event.file.as_attachment())


def _joined(events: list[Event]) -> list[Event]:
    joined: list[Event] = []
    for (said, of), group in groupby(events, lambda e: (type(e) is Said, getattr(e, "of", None))):
        run: list[Any] = list(group)
        joined += [Said("".join(each.text for each in run), of)] if said else run
    return joined
