"""Runs: turns that a web client or the app's own code starts, and follows as events."""

import hashlib
import re
import secrets
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Any

from channels_core import telemetry
from channels_core.api.pages import Live, Page, may_repeat, read_page
from channels_core.catalog import Capabilities, Presentation
from channels_core.errors import AgentError, BadRequest, NotFound, StoreUnavailable
from channels_core.events import (
    Event,
    FileSent,
    Finished,
    Proposed,
    Restarted,
    Said,
    Shown,
)
from channels_core.history import Entry, ToolCall
from channels_core.messages import Actor, Attachment, File
from channels_core.proposal import Proposal
from channels_core.runtime.runtime import Runtime
from channels_core.store import Session, conversations, inbox, nap, pages, proposals, runs
from channels_core.store.conversations import Conversation
from channels_core.store.database import Reader
from channels_core.store.inbox import Actions, ClientTool, Request

LONGEST_MESSAGE = 100_000
MOST_CLIENT_TOOLS = 128
MOST_ATTACHMENTS = 100
_TOOL = re.compile(r"[A-Za-z0-9_-]{1,64}")
_THREAD = re.compile(r"(?!\.\.?$)[\w.:@+=-]{1,128}")  # No URL can name "." or "..".


@dataclass(frozen=True, slots=True)
class Run:
    """One turn in a thread, whose events can be followed."""

    id: str
    thread: str
    conversation: str


@dataclass(frozen=True, slots=True)
class Answer:
    """What `bot.ask` returns: all that the agent said, showed and proposed in one turn."""

    text: str
    """With the text of each component that the caller didn't declare."""
    components: list[Presentation]
    files: list[File]
    proposals: list[Proposal]
    thread: str


@dataclass(frozen=True, slots=True)
class Thread:
    """One actor's conversation on the web, or with the app's own code."""

    id: str
    entries: list[Entry]
    proposals: list[Proposal]
    pending: list[Request]
    """The runs that are queued or under way, and so not yet among the entries."""
    conversation: str = ""


class Runs:
    """`bot.runs`: start turns from your own code, and follow each as a stream of events.

    A call that takes an `actor` finds nothing that is someone else's.
    """

    _share = "app"

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def start(
        self,
        message: str = "",
        *,
        actor: Actor,
        thread: str | None = None,
        capabilities: Capabilities | Mapping[str, Any] | None = None,
        attachments: Sequence[Attachment] = (),
        decisions: Mapping[str, bool] | None = None,
        tools: Sequence[ClientTool] = (),
        results: Mapping[str, str] | None = None,
        key: str | None = None,
        stream: bool = True,
        private: bool = False,
        client_key: str | None = None,
        previews: bool = False,
        regenerate: bool = False,
        values: Mapping[str, Any] | None = None,
        actions: Actions = "ask",
        call: ToolCall | None = None,
        seen: tuple[str, ...] | None = None,
    ) -> Run:
        """Queue a run. Without a `thread`, it begins a new one. A `key` is queued only once.

        A thread that a `private` run begins is never listed, and no browser can reach it.
        `client_key` is shown with the run and its messages. `previews` adds the partial `Shown`
        events of a tree. `regenerate` has the thread's last message answered anew. `values`
        answer the thread's open form, in place of a message. Where the caller is a model, `actions`
        is "refer", which puts them to staff, or "off". A `call` proposes an action, with no agent.
        A bare yes or no decides only a proposal that is among those `seen`, if they are given.
        """
        thread = secrets.token_hex(12) if thread is None else thread
        if not (capabilities is None or isinstance(capabilities, Capabilities)):
            capabilities = Capabilities.parse(capabilities)
        request = Request(
            _run_id(actor, secrets.token_hex() if key is None else key),
            actor,
            message,
            capabilities=capabilities,
            attachments=tuple(attachments),
            decisions=decisions or {},
            tools=tuple(tools),
            results=results or {},
            stream=stream,
            key=client_key,
            previews=previews,
            again=regenerate,
            values=values,
            actions=actions,
            call=call,
            seen=seen,
        )
        self._check(request, thread)
        await self._runtime.accounts.require(actor.tenant)
        trace = telemetry.current_trace()
        queue = self._runtime.queues.of_threads(self._share, actor.tenant)
        with self._runtime.slot() as slot:
            async with self._runtime.db.transaction() as tx:
                id = await self._locate(tx, actor, thread)
                home = await conversations.open_thread(
                    tx, id, actor, thread, queue, private=private
                )
                if new := await runs.add(tx, request.run, home.id, actor.id):
                    await self._admit(tx, home, request)
                    if regenerate:
                        request = await self._take_back(tx, home, request)
                    slot.taken = await inbox.add(tx, home, request, trace=trace, take=slot.free)
        if new:
            return Run(request.run, thread, home.id)
        return await self.find(request.run, actor=actor)

    async def started(self, key: str, *, actor: Actor) -> Run | None:
        """Find the run that was started with this `key`, if there is one."""
        with suppress(NotFound):
            return await self.find(_run_id(actor, key), actor=actor)
        return None

    async def decide(
        self,
        proposal: str,
        approved: bool,
        *,
        actor: Actor,
        key: str | None = None,
        client_key: str | None = None,
    ) -> Run:
        """Queue a decision on a proposal in one of the actor's own threads."""
        db = self._runtime.db
        found = await proposals.get(db, proposal)
        home = await conversations.get(db, found.conversation) if found else None
        if not (home and home.thread and home.id == await self._locate(db, actor, home.thread)):
            raise NotFound("There is no such proposal.")
        return await self.start(
            actor=actor,
            thread=home.thread,
            decisions={proposal: approved},
            key=key,
            client_key=client_key,
        )

    async def find(self, run: str, *, actor: Actor) -> Run:
        """Find a run by its id. Raises NotFound."""
        id = await runs.conversation_of(self._runtime.db, run, actor.id)
        conversation = await conversations.get(self._runtime.db, id) if id else None
        if not (conversation and conversation.tenant == actor.tenant and self._has(conversation)):
            raise NotFound("There is no such run.")
        return Run(run, conversation.thread or "", conversation.id)

    async def follow(self, run: Run, *, after: int = 0) -> AsyncGenerator[tuple[int, Event]]:
        """Yield a run's events, each with its number, from after number `after` to the end."""
        db, over = self._runtime.db, False
        with db.listen(run.id) as news:
            while True:
                if self._runtime.connected is not db:
                    raise StoreUnavailable("The bot was stopped. The run goes on when it is back.")
                with suppress(StoreUnavailable):
                    events = await runs.read(db, run.id, after)
                    for after, event in events:
                        yield after, event
                        if isinstance(event, Finished):
                            return
                    if len(events) == runs.PAGE:
                        continue
                    if not events and over:  # Its end was read before, or it was erased.
                        return
                    if not events and (over := await runs.is_over(db, run.id)):
                        continue
                await nap(news, 1)

    async def exhausted(self, run: Run, *, after: int) -> bool:
        """Whether the run has ended, with no event after the one numbered `after`."""
        db = self._runtime.db
        return await runs.is_over(db, run.id) and await runs.length(db, run.id) <= after

    async def events(self, run: Run) -> list[Event]:
        """Wait for a run's end, and list its events, without those that a restart made void."""
        events: list[Event] = []
        async for _, event in self.follow(run):
            if isinstance(event, Restarted):
                events.clear()
            events.append(event)
        return events

    async def answer(self, run: Run) -> Answer:
        """Wait for a run's end, and gather what it gave. Raises AgentError if it failed."""
        events = await self.events(run)
        if events and isinstance(end := events[-1], Finished) and end.status == "failed":
            raise AgentError(f"The turn failed; the log has why. The person was told: {end.error}")
        return Answer(
            "".join(each.text for each in events if isinstance(each, Said)),
            [each.component for each in events if isinstance(each, Shown) and not each.partial],
            [each.file for each in events if isinstance(each, FileSent)],
            [each.proposal for each in events if isinstance(each, Proposed)],
            run.thread,
        )

    async def cancel(self, run: Run) -> None:
        """Interrupt a run, or keep it from starting. An approved action is never interrupted."""
        async with self._runtime.db.transaction() as tx:
            await conversations.get(tx, run.conversation, lock=True)
            await inbox.stop(tx, run.conversation, run.id)

    async def threads(self, *, actor: Actor) -> list[str]:
        """List the ids of an actor's threads, newest first. Private ones are left out."""
        found = await conversations.of_person(self._runtime.db, actor.tenant, actor.id)
        return [
            each.thread for each in found if each.thread and not each.private and self._has(each)
        ]

    async def thread(self, thread: str, *, actor: Actor) -> Thread:
        """Read a thread with its whole history. Raises NotFound."""
        page = await self.page(thread, actor=actor)
        entries = [entry for each in page.exchanges for entry in each.entries]
        assert page.conversation
        return Thread(thread, entries, [*page.proposals], [*page.pending], page.conversation.id)

    async def page(
        self, thread: str, limit: int = pages.END, *, before: int = pages.END, actor: Actor
    ) -> Page:
        """The last `limit` exchanges before a position. Raises NotFound."""
        id = await self._named(actor, thread)
        page = await read_page(self._runtime, id, limit, before=before)
        if not page.conversation:
            raise NotFound("There is no such thread.")
        return self._shown(page)

    async def watch(
        self, live: Live, thread: str, limit: int, *, after: int | None = None, actor: Actor
    ) -> AsyncGenerator[Page]:
        """A page at once, and one after each change. The thread need not have begun."""
        id = await self._named(actor, thread)
        async with aclosing(live.follow(id, limit, after=after)) as feed:
            while True:
                yield self._shown(await anext(feed))

    def _shown(self, page: Page) -> Page:
        """As much of it as the caller may see. Raises NotFound if that is nothing."""
        if page.conversation and not self._has(page.conversation):
            raise NotFound("There is no such thread.")
        return page

    async def _named(self, actor: Actor, thread: str) -> str:
        if not _THREAD.fullmatch(thread):
            raise NotFound("There is no such thread.")
        return await self._locate(self._runtime.db, actor, thread)

    async def _locate(self, db: Reader, actor: Actor, thread: str) -> str:
        """The thread's conversation. It has a second id if another bot here has used the name."""
        queues = self._runtime.queues
        first = conversations.thread_id(actor, thread)
        second = conversations.thread_id(actor, f"{thread}{queues.origin} ")
        found = await conversations.queues_of(db, first, second)
        return second if second in found or not queues.is_ours(found.get(first, "")) else first

    def _has(self, conversation: Conversation) -> bool:
        return self._runtime.queues.is_ours(conversation.queue)

    async def _admit(self, tx: Session, home: Conversation, request: Request) -> None:
        """Raise to refuse a new run. The app's own are always taken."""

    async def _take_back(self, tx: Session, home: Conversation, request: Request) -> Request:
        """Remove the last exchange, and put its message in the request."""
        if home.paused or await inbox.everything(tx, home.id):
            raise BadRequest("Nothing is regenerated while a run or staff have the thread.")
        last = await pages.last(tx, home.id, 1)
        if not (last and may_repeat(self._runtime.config, last[0])):
            raise BadRequest("Only an answer to a message can be regenerated, if it had no action.")
        await pages.remove(tx, home.id, last[0])
        said = last[0].entries[0]
        return replace(request, text=said.typed or said.text, attachments=said.files)

    def _check(self, request: Request, thread: str) -> None:
        if not _THREAD.fullmatch(thread):
            raise BadRequest(
                "A thread id is 1 to 128 letters, digits and any of _.:@+=-, and not . or .."
            )
        new = request.text.strip() or request.attachments or request.decisions or request.results
        if request.values is not None:
            if new or request.again or len(repr(request.values)) > LONGEST_MESSAGE:
                raise BadRequest(f"A form's values come alone, in {LONGEST_MESSAGE} characters.")
            return
        if new and request.again:
            raise BadRequest("A request to regenerate has no message of its own.")
        if request.call and len(repr(request.call.arguments)) > LONGEST_MESSAGE:
            raise BadRequest(f"The arguments are over {LONGEST_MESSAGE} characters.")
        if not (new or request.again or request.call):
            raise BadRequest("The message is empty.")
        if len(request.text) > LONGEST_MESSAGE:
            raise BadRequest(f"The message is over {LONGEST_MESSAGE} characters.")
        most_bytes = self._runtime.config.bounds.media_bytes
        if sum(len(each.data) for each in request.attachments) > most_bytes:
            raise BadRequest(f"The attachments are over {most_bytes} bytes.")
        if len(request.attachments) > MOST_ATTACHMENTS:
            raise BadRequest(f"A message takes at most {MOST_ATTACHMENTS} attachments.")
        if len(request.tools) > MOST_CLIENT_TOOLS:
            raise BadRequest(f"A client can declare at most {MOST_CLIENT_TOOLS} tools.")
        if len(repr(request.tools)) > LONGEST_MESSAGE:
            raise BadRequest(f"A client's tools take at most {LONGEST_MESSAGE} characters in all.")
        for tool in request.tools:
            if not (_TOOL.fullmatch(tool.name) and isinstance(tool.schema, dict)):
                raise BadRequest(
                    "A tool's name is 1 to 64 letters, digits, '_' and '-', and its parameters "
                    "are a JSON Schema object."
                )


def _run_id(actor: Actor, key: str) -> str:
    name = conversations.scoped(actor.tenant, ascii((actor.id, key)))
    return "r" + hashlib.sha256(name.encode()).hexdigest()[:24]
