"""Actions that a caller with no conversation asks for, and whose verdict it passes on."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from channels_core.api.browser import LimitedRuns
from channels_core.api.pages import retold
from channels_core.errors import NotFound
from channels_core.events import Asked, Event, FileSent, Proposed, Said, Shown, ToolReturned
from channels_core.history import ToolCall
from channels_core.messages import Actor
from channels_core.proposal import Proposal
from channels_core.store import inbox, proposals
from channels_core.tools import Effect

THREAD = "agent-channels:calls"
"""Each actor has one. It is private, and no agent reads it."""
_EXCHANGES = 200
"""How far back an outcome is looked for. Of an older one, only the state is told."""


@dataclass(frozen=True, slots=True)
class Called:
    """What a verdict led to."""

    proposal: Proposal
    output: str | None
    """The action's, as a model reads it. None unless this verdict had it carried out."""
    said: str
    """What the person is told, as Markdown."""
    effects: list[Effect]


def call_of(name: str, arguments: Mapping[str, Any]) -> ToolCall:
    """Its id follows from what it is, so that a yes to one call is no yes to another."""
    digest = hashlib.sha256(json.dumps([name, arguments], sort_keys=True).encode()).hexdigest()
    return ToolCall(f"call_{digest[:32]}", name, arguments)


class Calls(LimitedRuns):
    """A worker makes each proposal and carries it out, as it does for a chat."""

    async def propose(self, call: ToolCall, *, actor: Actor) -> Proposal | str:
        """The stored proposal, or why there is none."""
        run = await self.start(actor=actor, thread=THREAD, private=True, call=call)
        for event in await self.events(run):
            match event:
                case Proposed(proposal):
                    return proposal
                case ToolReturned(output=reason):
                    return reason
        return self._runtime.config.languages.pick(actor.language, actor.phone)("failed")

    async def conclude(
        self, id: str, approved: bool, *, actor: Actor, call: ToolCall | None = None
    ) -> Called:
        """Decide one of the actor's calls, which must be `call` if that is given.

        The same verdict again gets the first one's result. Raises NotFound.
        """
        proposal = await self._own(id, actor)
        if call and call.id != proposal.call_id:
            raise NotFound("That proposal is for another call.")
        run = await self.start(
            actor=actor,
            thread=THREAD,
            private=True,
            call=ToolCall(proposal.call_id, proposal.tool, {}),
            decisions={id: approved},
            key=f"{THREAD} {id} {approved}",
        )
        events = await self.events(run)
        return _called(await self._own(id, actor), events)

    async def outcome(self, id: str, *, actor: Actor) -> Called:
        """How a call stands that was put to someone else. Raises NotFound."""
        proposal = await self._own(id, actor, referred=True)
        waiting = await inbox.everything(self._runtime.db, proposal.conversation)
        ends = (await self.page(THREAD, _EXCHANGES, actor=actor)).outcomes(id)
        if not ends:
            state = "being concluded" if inbox.Decided(id) in waiting else proposal.state
            return Called(proposal, f"[The action {proposal.tool} is {state}.]", "", [])
        called = _called(proposal, [each async for each in retold(self._runtime, ends[-1])])
        return replace(called, output=ends[-1].entries[0].note)

    async def _own(self, id: str, actor: Actor, *, referred: bool = False) -> Proposal:
        found = await proposals.get(self._runtime.db, id)
        ours = found and found.conversation == await self._named(actor, THREAD)
        # One that was asked of staff is theirs to decide, and its card is theirs to read.
        if not (found and ours and bool(found.asked) == referred):
            raise NotFound("There is no such proposal.")
        return found


def _called(proposal: Proposal, events: list[Event]) -> Called:
    output, said = None, ""
    effects: list[Effect] = []
    for event in events:
        match event:
            case ToolReturned():
                output = event.output
            case Said(text):
                said += text
            case Shown(component=effect) | FileSent(effect) | Asked(effect):
                effects.append(effect)
    return Called(proposal, output, said.strip(), effects)
