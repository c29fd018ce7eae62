"""Our runs as one AG-UI run."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing
from functools import partial

from ag_ui import core as ag
from ag_ui.encoder import EventEncoder

from channels_core import events
from channels_core.api.runs import Run, Runs
from channels_core.proposal import Proposal
from channels_core.runtime.tools import as_text
from channels_core.surfaces import frames
from channels_core.surfaces.bodies import Spool

_ANSWER = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}},
    "required": ["approved"],
}


class Translator:
    """Writes the bot's events as one AG-UI run, in answer to one input."""

    def __init__(
        self, given: ag.RunAgentInput, surfaces: Callable[[events.Shown], ag.BaseEvent] | None
    ) -> None:
        """With `surfaces`, components go out as the A2UI that it makes of them."""
        self._given, self._surfaces = given.model_copy(update={"messages": []}), surfaces
        self._beginning = Spool()  # It holds the client's files, and a run may wait for long.
        self._beginning.add(_sse(ag.MessagesSnapshotEvent(messages=given.messages)))
        self._writing: str | None = None
        self._parent: str | None = None
        """The assistant message to which the next tool call belongs."""
        self._unanswered: list[str] = []
        self._proposals: list[Proposal] = []
        self._finished = events.Finished("cancelled")  # Stands if the thread is erased meanwhile.

    async def follow(self, source: Runs, runs: Sequence[Run]) -> AsyncIterator[bytes]:
        """The events of `runs` as SSE frames, between one start and one outcome."""
        given = self._given
        started = ag.RunStartedEvent(
            thread_id=given.thread_id, run_id=given.run_id, protocol_version=ag.PROTOCOL_VERSION
        )
        yield _sse(started)
        settled: list[bytes] = []
        for run in runs:
            sent: list[bytes] = []
            async with aclosing(source.follow(run)) as stream:
                async for number, event in stream:
                    translate = partial(self._translate, f"{run.id}-{number}", event)
                    translated = await frames.in_thread_if_heavy(event, translate)
                    sent += translated
                    if isinstance(event, events.Restarted):
                        # Take the client back to where this run began.
                        translated += [self._beginning.read(), *settled]
                        sent, self._unanswered, self._parent = [], [], None
                    for each in translated:
                        yield each
            settled += sent
        for last in (*self._end_text(), self._outcome()):
            yield _sse(last)

    def _translate(self, id: str, event: events.Event) -> list[bytes]:
        return [_sse(each) for each in self._events(id, event)]

    def _events(self, id: str, event: events.Event) -> list[ag.BaseEvent]:
        if isinstance(event, events.Said):
            return [*self._text(id, event.text)]
        if isinstance(event, events.Shown) and self._surfaces:
            return [*self._end_text(), self._surfaces(event)]
        return [*self._end_text(), *self._other(id, event)]

    def _text(self, id: str, text: str) -> Iterator[ag.BaseEvent]:
        if self._writing is None:
            self._writing = self._parent = id
            text = text.lstrip("\n")
            yield ag.TextMessageStartEvent(message_id=id, role="assistant")
        if text:
            yield ag.TextMessageContentEvent(message_id=self._writing, delta=text)

    def _end_text(self) -> Iterator[ag.BaseEvent]:
        if id := self._writing:
            self._writing = None
            yield ag.TextMessageEndEvent(message_id=id)

    def _other(self, id: str, event: events.Event) -> Iterator[ag.BaseEvent]:
        match event:
            case events.ToolCalled(call, name, arguments):
                self._unanswered.append(call)
                self._parent = self._parent or id
                yield ag.ToolCallStartEvent(
                    tool_call_id=call, tool_call_name=name, parent_message_id=self._parent
                )
                yield ag.ToolCallArgsEvent(tool_call_id=call, delta=as_text(arguments))
                yield ag.ToolCallEndEvent(tool_call_id=call)
            case events.ToolReturned(call, _, output):
                self._unanswered.remove(call)
                self._parent = None
                yield ag.ToolCallResultEvent(message_id=id, tool_call_id=call, content=output)
            case events.Shown():
                yield ag.CustomEvent(name="agora.ui", value=frames.shown(event))
            case events.FileSent(file):
                # A client that doesn't know the event still shows that there was a file.
                yield from self._text(id, f"📎 {file.name}\n\n{file.caption}".strip())
                yield from self._end_text()
                yield ag.CustomEvent(name="agent-channels.file", value=frames.file(file))
            case events.Proposed(proposal) if not proposal.asked:
                self._proposals.append(proposal)
            case events.Finished():
                self._finished, self._parent = event, None

    def _outcome(self) -> ag.BaseEvent:
        outcome: ag.RunFinishedOutcome
        if self._finished.status == "failed":
            return ag.RunErrorEvent(message=self._finished.error)
        if self._finished.status == "cancelled":
            outcome = ag.RunFinishedCancelledOutcome()
        elif self._proposals:
            outcome = ag.RunFinishedInterruptOutcome(interrupts=[*map(_interrupt, self._proposals)])
        else:
            outcome = ag.RunFinishedSuccessOutcome(pending_tool_call_ids=self._unanswered or None)
        given = self._given
        return ag.RunFinishedEvent(thread_id=given.thread_id, run_id=given.run_id, outcome=outcome)


def _sse(event: ag.BaseEvent) -> bytes:
    return EventEncoder().encode(event).encode()


def _interrupt(proposal: Proposal) -> ag.Interrupt:
    return ag.Interrupt(
        id=proposal.id,
        reason="tool_call",
        message=frames.plain_words(proposal),
        tool_call_id=proposal.call_id,
        response_schema=_ANSWER,
        expires_at=proposal.expires_at.isoformat(),
    )
