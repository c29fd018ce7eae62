"""Runs as A2A tasks. Each is read from its runs and its thread, and from a mark if cancelled."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Self

from a2a import types as a2a
from a2a.helpers import new_data_part
from a2a.types import TaskState
from a2a.utils.constants import TERMINAL_TASK_STATES
from pydantic_core import to_jsonable_python

from channels_core import events
from channels_core.api.pages import Page, retold
from channels_core.api.runs import Run
from channels_core.proposal import Proposal
from channels_core.runtime.approvals import decide_elsewhere
from channels_core.runtime.runtime import Runtime
from channels_core.store import inbox, pages, proposals, seen
from channels_core.store.pages import Exchange
from channels_core.surfaces import frames
from channels_core.surfaces.routing import Caller

Update = a2a.Task | a2a.TaskArtifactUpdateEvent | a2a.TaskStatusUpdateEvent

EXCHANGES = 200
"""How far back in its thread a task's later runs and messages are looked for."""
_OF_PROPOSALS = {
    TaskState.TASK_STATE_AUTH_REQUIRED: {"open"},
    TaskState.TASK_STATE_WORKING: {"approved", "running"},
    TaskState.TASK_STATE_FAILED: {"failed", "unknown"},
}
_WAITING = (TaskState.TASK_STATE_AUTH_REQUIRED, TaskState.TASK_STATE_INPUT_REQUIRED)
_CANCELLED = "cancelled task"


@dataclass(slots=True)
class _Answer:
    """What one run has given so far."""

    parts: list[a2a.Part] = field(default_factory=list)
    question: str = ""
    proposals: list[str] = field(default_factory=list)
    finished: events.Finished | None = None

    @classmethod
    async def of(cls, stream: AsyncIterator[events.Event]) -> Self:
        answer = cls()
        async for event in stream:
            await answer.add(event)
        return answer

    async def add(self, event: events.Event) -> list[a2a.Part]:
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
        convert = partial(_parts, event, follows=bool(self.parts))
        self.parts += (new := await frames.in_thread_if_heavy(event, convert))
        return new


class Task:
    """A run, and those that the caller sent in answer to it. Each run's answer is an artifact."""

    def __init__(self, runtime: Runtime, caller: Caller, first: Run) -> None:
        self._runtime, self._db, self._caller, self.first = runtime, runtime.db, caller, first
        self._ids: frames.Json = {"task_id": first.id, "context_id": first.thread}

    async def runs(self) -> list[Run]:
        """Oldest first. A later one has the task's id as its key."""
        later = [run for key, run in (await self._page()).keys if key == self.first.id]
        return [self.first, *(replace(self.first, id=each) for each in later)]

    async def cancel(self) -> bool:
        """Stop its runs, and withdraw what it waits for. False if it was too late for both."""
        running = [each for each in await self.runs() if not await self._is_over(each)]
        for run in running:
            await self._caller.runs.cancel(run)
        if (await self.read(wait=True)).status.state not in _WAITING:
            return bool(running)
        answers = [await self._answer(each) for each in await self.runs()]
        actor = self._caller.actor
        withdraw = partial(decide_elsewhere, approved=False, by=actor, name=actor.name, via="web")
        waiting = [each for each in await self._asked(answers) if each.state == "open"]
        async with self._db.transaction() as tx:
            if waiting and not any([await withdraw(tx, each) for each in waiting]):
                return False  # Someone has just decided.
            await seen.first_sight(tx, _CANCELLED, self.first.id)
        return True

    async def _is_over(self, run: Run) -> bool:
        return await self._caller.runs.exhausted(run, after=pages.END)

    async def read(self, *, wait: bool = False) -> a2a.Task:
        """As it is now, or once its runs have ended."""
        runs = await self.runs()
        over = [each for each in runs if wait or await self._is_over(each)]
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
                if parts := await answer.add(event):
                    yield self._update(run, parts, append=begun)
                elif begun and not answer.parts:  # An artifact can be replaced, but not removed.
                    yield self._update(run, [a2a.Part(text="")], append=False)
        had = len(task.artifacts)
        await self._conclude(task, [*answers.values(), answer])
        for outcome in task.artifacts[had:]:
            yield a2a.TaskArtifactUpdateEvent(artifact=outcome, **self._ids)
        yield a2a.TaskStatusUpdateEvent(status=task.status, **self._ids)

    def _update(self, run: Run, parts: list[a2a.Part], *, append: bool) -> Update:
        artifact = a2a.Artifact(artifact_id=run.id, parts=parts)
        return a2a.TaskArtifactUpdateEvent(artifact=artifact, append=append, **self._ids)

    async def _answer(self, run: Run) -> _Answer:
        return await _Answer.of(event async for _, event in self._caller.runs.follow(run))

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
        last, asked = answers[-1], await self._asked(answers)
        finished, ids = last.finished or events.Finished("cancelled"), [each.id for each in asked]
        cancelled = await seen.has(self._db, _CANCELLED, self.first.id)
        if any(each.decided_at and not each.withdrawn for each in asked):
            waiting = await inbox.everything(self._db, self.first.conversation)
            if any(inbox.Decided(id) in waiting for id in ids):
                return  # Its outcome has yet to be written.
        paused = finished.status == "paused"
        if asked or paused:
            page = await self._page()
            for each in page.outcomes(*ids):
                id, parts = f"{self.first.id}-{each.position}", await self._retold(each)
                task.artifacts.add(artifact_id=id, parts=parts)
            for each in page.outside_runs(since=self.first.id):
                # During a pause the app may answer for staff. An outcome has a task of its own.
                reply = each.entries[0].role == "staff" or (paused and not each.entries[0].proposal)
                if reply and (parts := await self._retold(each)):
                    task.history.append(self._message(str(each.position), parts))
            paused = paused and bool(page.conversation and page.conversation.paused)
        if cancelled:
            finished, last = events.Finished("cancelled"), _Answer()
        task.status.state = _state(finished, asked, waits=paused or bool(last.question))
        words = finished.error or last.question
        if asked[1:] and task.status.state in TERMINAL_TASK_STATES:  # One state can't tell of all.
            words = "\n".join([*(f"{each.tool}: {each.state}" for each in asked), words]).strip()
        if words:
            status = self._message(f"status-{len(answers)}", [a2a.Part(text=words)])
            task.status.message.CopyFrom(status)

    async def _asked(self, answers: Sequence[_Answer]) -> list[Proposal]:
        ids = dict.fromkeys(id for each in answers for id in each.proposals)
        return [each for id in ids if (each := await proposals.get(self._db, id))]

    async def _retold(self, exchange: Exchange) -> list[a2a.Part]:
        return _joined((await _Answer.of(retold(self._runtime, exchange))).parts)

    def _message(self, id: str, parts: list[a2a.Part]) -> a2a.Message:
        id = f"{self.first.id}-{id}"
        return a2a.Message(message_id=id, role=a2a.Role.ROLE_AGENT, parts=parts, **self._ids)

    async def _page(self) -> Page:
        return await self._caller.page(self.first.thread, EXCHANGES)


def _state(finished: events.Finished, asked: list[Proposal], *, waits: bool) -> TaskState:
    states = {each.state for each in asked}
    for state, of_proposals in _OF_PROPOSALS.items():
        if states & of_proposals:
            return state
    # It was stopped, or a later task has asked for the same action.
    if finished.status == "cancelled" or states == {"superseded"}:
        return TaskState.TASK_STATE_CANCELED
    if states and "done" not in states:
        return TaskState.TASK_STATE_REJECTED
    if finished.status == "failed":
        return TaskState.TASK_STATE_FAILED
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
