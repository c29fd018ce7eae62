"""Runs as A2A tasks. A task has no record of its own: it is read from its runs and its thread."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, takewhile

from a2a import types as a2a
from a2a.helpers import new_data_part
from a2a.types import TaskState
from pydantic_core import to_jsonable_python

from channels_core import events
from channels_core.api.pages import Page
from channels_core.api.runs import Run
from channels_core.history import Entry
from channels_core.proposal import Proposal
from channels_core.runtime.runtime import Runtime
from channels_core.store import inbox, pages, proposals
from channels_core.surfaces import frames
from channels_core.surfaces.routing import Caller

Update = a2a.Task | a2a.TaskArtifactUpdateEvent | a2a.TaskStatusUpdateEvent

EXCHANGES = 200
"""How far back in its thread a task's later runs and messages are looked for."""
_OF_PROPOSALS = {
    TaskState.TASK_STATE_AUTH_REQUIRED: {"open"},
    TaskState.TASK_STATE_WORKING: {"approved", "running"},
    TaskState.TASK_STATE_FAILED: {"failed", "unknown"},
    TaskState.TASK_STATE_REJECTED: {"rejected", "expired"},
}


@dataclass(slots=True)
class _Answer:
    """What one run has given so far."""

    parts: list[a2a.Part] = field(default_factory=list)
    question: str = ""
    proposals: list[str] = field(default_factory=list)
    finished: events.Finished | None = None

    def add(self, event: events.Event) -> list[a2a.Part]:
        """Returns the parts that it adds to the run's artifact."""
        match event:
            case events.Said(text, "question"):
                self.question += text.lstrip("\n")
                return []
            case events.Proposed(proposal):
                self.proposals.append(proposal.id)
            case events.Restarted():
                self.parts, self.question = [], ""
            case events.Finished():
                self.finished = event
        self.parts += (new := _parts(event, follows=bool(self.parts)))
        return new


class Task:
    """A run, and those that the caller sent in answer to it. Each run's answer is an artifact."""

    def __init__(self, runtime: Runtime, caller: Caller, first: Run) -> None:
        self._db, self._caller, self.first = runtime.db, caller, first
        self._ids: frames.Json = {"task_id": first.id, "context_id": first.thread}

    async def runs(self) -> list[Run]:
        """Oldest first. A later one has the task's id as its key."""
        page, id = await self._page(), self.first.id
        marks: list[Entry | inbox.Request] = [
            *(each.entries[0] for each in page.exchanges),
            *page.pending,
        ]
        later = [each.run for each in marks if each.run and each.key == id]
        return [
            self.first,
            *(Run(each, self.first.thread, self.first.conversation) for each in later),
        ]

    async def is_over(self, run: Run) -> bool:
        """Whether one of its runs has ended."""
        return await self._caller.runs.exhausted(run, after=pages.END)

    async def read(self, *, wait: bool = False) -> a2a.Task:
        """As it is now, or once its runs have ended."""
        runs = await self.runs()
        over = [each for each in runs if wait or await self.is_over(each)]
        answers = {each.id: await self._answer(each) for each in over}
        task = self._working(answers)
        if over == runs:
            await self._conclude(task, list(answers.values()))
        return task

    async def follow(self) -> AsyncIterator[Update]:
        """The task, its last run's answer as that is written, and then its status."""
        *earlier, run = await self.runs()
        answers = {each.id: await self._answer(each) for each in earlier}
        yield (task := self._working(answers))
        answer = _Answer()
        async with aclosing(self._caller.runs.follow(run)) as stream:
            async for _, event in stream:
                begun = bool(answer.parts)
                if parts := await frames.encode(event, partial(answer.add, event)):
                    yield self._update(run, parts, append=begun)
                elif begun and not answer.parts:  # An artifact can be replaced, but not removed.
                    yield self._update(run, [a2a.Part(text="")], append=False)
        await self._conclude(task, [*answers.values(), answer])
        yield a2a.TaskStatusUpdateEvent(status=task.status, **self._ids)

    def _update(self, run: Run, parts: list[a2a.Part], *, append: bool) -> Update:
        artifact = a2a.Artifact(artifact_id=run.id, parts=parts)
        return a2a.TaskArtifactUpdateEvent(artifact=artifact, append=append, **self._ids)

    async def _answer(self, run: Run) -> _Answer:
        answer = _Answer()
        async for _, event in self._caller.runs.follow(run):
            await frames.encode(event, partial(answer.add, event))
        return answer

    def _working(self, answers: dict[str, _Answer]) -> a2a.Task:
        said = {id: _joined(each.parts) for id, each in answers.items() if each.parts}
        return a2a.Task(
            id=self.first.id,
            context_id=self.first.thread,
            status=a2a.TaskStatus(state=TaskState.TASK_STATE_WORKING),
            artifacts=[a2a.Artifact(artifact_id=id, parts=parts) for id, parts in said.items()],
        )

    async def _conclude(self, task: a2a.Task, answers: Sequence[_Answer]) -> None:
        """Set the status of a task whose runs have ended. People may have acted on it since."""
        last, ids = answers[-1], [id for each in answers for id in each.proposals]
        finished = last.finished or events.Finished("cancelled")
        asked = [each for id in ids if (each := await proposals.get(self._db, id))]
        if any(each.decided_at for each in asked):
            waiting = await inbox.everything(self._db, self.first.conversation)
            if any(inbox.Decided(id) in waiting for id in ids):
                return  # Its outcome has yet to be written.
        paused = finished.status == "paused"
        if asked or paused:
            page = await self._page()
            task.history.extend(self._message(id, text) for id, text in self._news(page))
            paused = paused and bool(page.conversation and page.conversation.paused)
        task.status.state = _state(finished, asked, waits=paused or bool(last.question))
        if words := finished.error or last.question:
            task.status.message.CopyFrom(self._message(f"status-{len(answers)}", words))

    def _news(self, page: Page) -> list[tuple[str, str]]:
        """What was said in the thread outside any run since the task began, such as an outcome."""
        since = takewhile(lambda x: x.entries[0].run != self.first.id, reversed(page.exchanges))
        unasked = [each for each in since if not each.entries[0].run][::-1]
        texts = {x.position: "\n\n".join(filter(None, map(_words, x.entries))) for x in unasked}
        return [(str(position), text) for position, text in texts.items() if text]

    def _message(self, id: str, text: str) -> a2a.Message:
        id, parts = f"{self.first.id}-{id}", [a2a.Part(text=text)]
        return a2a.Message(message_id=id, role=a2a.Role.ROLE_AGENT, parts=parts, **self._ids)

    async def _page(self) -> Page:
        return await self._caller.runs.page(self.first.thread, EXCHANGES, actor=self._caller.actor)


def _state(finished: events.Finished, asked: list[Proposal], *, waits: bool) -> TaskState:
    for state, of_proposals in _OF_PROPOSALS.items():
        if any(each.state in of_proposals for each in asked):
            return state
    if finished.status == "failed":
        return TaskState.TASK_STATE_FAILED
    # A later task has asked for the same action, or this one was stopped.
    if finished.status == "cancelled" or {each.state for each in asked} == {"superseded"}:
        return TaskState.TASK_STATE_CANCELED
    return TaskState.TASK_STATE_INPUT_REQUIRED if waits else TaskState.TASK_STATE_COMPLETED


def _parts(event: events.Event, *, follows: bool) -> list[a2a.Part]:
    gap = "\n\n" if follows else ""
    match event:
        case events.Said():
            return [a2a.Part(text=frames.markdown(event))]
        case events.Shown(_, component):
            data = new_data_part(to_jsonable_python(frames.component(component)))
            text = frames.markdown(events.Said(component.fallback_text, "component"))
            return [data, a2a.Part(text=f"{gap}{text}\n\n")]
        case events.FileSent(file):
            sent = a2a.Part(raw=file.data, filename=file.name, media_type=file.media_type)
            return [sent, a2a.Part(text=f"{gap}{file.caption}\n\n")] if file.caption else [sent]
    return []


def _joined(parts: list[a2a.Part]) -> list[a2a.Part]:
    joined: list[a2a.Part] = []
    for is_text, group in groupby(parts, lambda part: part.HasField("text")):
        same = list(group)
        joined += [a2a.Part(text="".join(e.text for e in same).strip("\n"))] if is_text else same
    return joined


def _words(entry: Entry) -> str:
    if entry.role not in ("assistant", "staff"):
        return ""
    mrkdwn = entry.mrkdwn or entry.component
    return frames.markdown(events.Said(entry.text, "component" if mrkdwn else None))
