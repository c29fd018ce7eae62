"""Runs as a browser may have them: limited, and without what is the app's alone."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from channels_core.api.files import Files
from channels_core.api.pages import Page
from channels_core.api.runs import Run, Runs
from channels_core.channel import Rate
from channels_core.errors import NotFound, RateLimited
from channels_core.events import Event, Proposed, ToolCalled, ToolReturned
from channels_core.history import Entry, ToolCall
from channels_core.messages import Actor, File
from channels_core.proposal import Proposal
from channels_core.runtime.runtime import Runtime
from channels_core.store import Session, attachments, conversations, paces, proposals
from channels_core.store.conversations import Conversation
from channels_core.store.inbox import Request


class LimitedRuns(Runs):
    """For one request. `address` is the client's, where anyone can become a new actor at will."""

    _share = "web"

    def __init__(self, runtime: Runtime, address: str | None = None) -> None:
        super().__init__(runtime)
        self._address = address

    async def _admit(self, tx: Session, home: Conversation, request: Request) -> None:
        # Deciding an open card has an allowance of its own, so that talking never uses it up.
        cards = {each.id for each in await proposals.open_in(tx, home.id)}
        kind = "decisions" if request.decisions and cards.issuperset(request.decisions) else "turns"
        bounds = self._runtime.config.bounds
        limits = {f"{kind} of {request.actor.id}": bounds.turns_per_hour}
        if self._address:
            limits[f"{kind} from {self._address}"] = bounds.turns_per_address
        for key, per_hour in limits.items():
            pace = conversations.scoped(home.tenant, key)
            if wait := await paces.reserve(tx, pace, Rate(3600 / per_hour, per_hour)):
                raise RateLimited(wait)


class BrowserRuns(LimitedRuns):
    """A tool's arguments and output are left out, unless the tool is `public`."""

    async def follow(self, run: Run, *, after: int = 0) -> AsyncGenerator[tuple[int, Event]]:
        async with aclosing(super().follow(run, after=after)) as events:
            async for number, event in events:
                yield number, self._event(event)

    async def find(self, run: str, *, actor: Actor) -> Run:
        found = await super().find(run, actor=actor)
        _refuse_private(await conversations.get(self._runtime.db, found.conversation))
        return found

    async def file(self, id: str, *, actor: Actor) -> File:
        """A file from one of the actor's threads, and never from a channel. Raises NotFound."""
        found = await attachments.find(self._runtime.db, id)
        home = await conversations.get(self._runtime.db, found[0]) if found else None
        if not (home and home.thread and self._has(home)) or home.private:
            raise NotFound("There is no such file.")
        return await Files(self._runtime, None).get(id, actor=actor)

    async def _admit(self, tx: Session, home: Conversation, request: Request) -> None:
        _refuse_private(home)
        await super()._admit(tx, home, request)

    def _shown(self, page: Page) -> Page:
        _refuse_private(super()._shown(page).conversation)
        exchanges = [replace(each, entries=self._entries(each.entries)) for each in page.exchanges]
        return replace(page, exchanges=exchanges, proposals=[*map(self._proposal, page.proposals)])

    def _entries(self, entries: Sequence[Entry]) -> list[Entry]:
        public: dict[str | None, bool] = {}
        shown: list[Entry] = []
        for entry in entries:
            public |= {call.id: self._is_public(call.name) for call in entry.calls}
            if entry.role == "tool" and not public.get(entry.id):
                entry = replace(entry, text="")
            shown.append(replace(entry, calls=tuple(map(self._call, entry.calls))))
        return shown

    def _event(self, event: Event) -> Event:
        match event:
            case ToolCalled() if not (event.for_client or self._is_public(event.name)):
                return replace(event, arguments={})
            case ToolReturned() if not self._is_public(event.name):
                return replace(event, output="")
            case Proposed(proposal):
                return Proposed(self._proposal(proposal))
        return event

    def _call(self, call: ToolCall) -> ToolCall:
        return call if self._is_public(call.name) else replace(call, arguments={})

    def _proposal(self, proposal: Proposal) -> Proposal:
        if proposal.asked:  # Its card is for staff.
            proposal = replace(proposal, text="")
        return proposal if self._is_public(proposal.tool) else replace(proposal, arguments={})

    def _is_public(self, name: str) -> bool:
        tool = self._runtime.config.tools.get(name)
        return bool(tool and tool.public)


def _refuse_private(conversation: Conversation | None) -> None:
    if conversation and conversation.private:
        raise NotFound("There is no such thread.")
