"""One piece of work in a conversation, and the single commit that ends it."""

import hashlib
from dataclasses import dataclass, field, replace

from channels_core import telemetry
from channels_core.catalog import Presentation
from channels_core.events import Finished
from channels_core.history import clip
from channels_core.messages import Actor, File, Message
from channels_core.proposal import Proposal
from channels_core.runtime.app import Alert, App
from channels_core.runtime.channel_outlet import ChannelOutlet
from channels_core.runtime.journal import Journal
from channels_core.runtime.outlet import Outlet, unsaid
from channels_core.runtime.stream_outlet import StreamOutlet
from channels_core.store import (
    Session,
    conversations,
    dead_letters,
    history,
    inbox,
    jobs,
    outbox,
    proposals,
)
from channels_core.store.conversations import Conversation
from channels_core.store.inbox import Handover, Request, Waiting
from channels_core.tools import Effect, Handoff, Question


@dataclass(slots=True, kw_only=True)
class Exchange:
    app: App
    lease: jobs.Lease
    conversation: Conversation
    taken: list[Waiting]
    more: bool
    """Whether other work was waiting behind this."""
    journal: Journal
    actor: Actor
    outlet: Outlet

    # What the commit will do, besides storing what the outlet has collected.
    proposals: dict[str, Proposal] = field(default_factory=dict)
    question: Question | None = None
    handovers: list[Handover] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    finished: Finished = field(default_factory=Finished)
    counts: bool = False
    """Whether it counts against the chat's budget."""
    admitted: bool = False
    """Whether `actor` is who the app says wrote it."""
    yields_to_staff: bool = False
    """Whether the reply is withheld if staff took over meanwhile."""
    forgets: bool = False
    set_aside: str | None = None

    @property
    def id(self) -> str:
        """The same for every attempt at this work."""
        work = self.taken[0].work
        name = (work.chat.account, work.key) if isinstance(work, Message) else _name(work)
        return hashlib.sha256(repr((self.via, name)).encode()).hexdigest()[:24]

    @property
    def messages(self) -> list[Message]:
        return [each.work for each in self.taken if isinstance(each.work, Message)]

    @property
    def request(self) -> Request | None:
        return work if isinstance(work := self.taken[0].work, Request) else None

    @property
    def via(self) -> str:
        return self.conversation.chat.channel if self.conversation.chat else "web"

    @property
    def group(self) -> bool:
        return bool(self.conversation.chat and self.conversation.chat.group)

    @property
    def speaker(self) -> str | None:
        """Marks one person's rows in a group."""
        return self.actor.id if self.group else None

    async def apply(self, effect: Effect, call_id: str | None = None) -> str:
        """Carry out what a tool or the agent asked for. Returns a note of it for the model."""
        match effect:
            case Presentation():
                form = await self.outlet.show(effect, call_id)
                gist = clip(effect.fallback_text, 500)
                return (
                    f"[The person gets {effect.name} as {form}. Don't repeat it. It says: {gist}]"
                )
            case File():
                await self.outlet.send_file(effect)
                return f"[The person gets the file {effect.name}.]"
            case Question():
                self.question = effect
            case Handoff():
                self.handovers = [Handover(self.conversation.id, self.actor, effect.reason)]
        return ""

    async def commit(self, *, take_send: bool) -> jobs.Lease | None:
        """With `take_send`, returns the job of sending the reply, if nobody has it."""
        await self._close()
        outlet, id = self.outlet, self.conversation.id
        parts = await outlet.parts() if isinstance(outlet, ChannelOutlet) else []
        if isinstance(outlet, StreamOutlet):
            await outlet.drain()
        speaker = self.speaker

        async def store(tx: Session) -> tuple[jobs.Lease | None, list[Alert]]:
            withheld = await self._lock(tx) and self.yields_to_staff
            await jobs.release(tx, self.lease, again_in=0 if self.more else None)
            entries = unsaid(outlet.entries) if withheld else outlet.entries
            await history.append(tx, id, entries, speaker=speaker)
            alerts = await self._store_consequences(tx, withheld)
            if isinstance(outlet, StreamOutlet):
                await outlet.finish(tx, self.finished)
            if withheld or not parts:
                return None, alerts
            await outbox.add(tx, id, parts, speaker=speaker, trace=telemetry.current_trace())
            return await jobs.want_send(tx, id, take=take_send), alerts

        lease, alerts = await self.app.db.insist(store)
        self.alerts += alerts
        return lease

    async def _close(self) -> None:
        """Whatever waits for the person comes last, so that their next message answers it."""
        outlet = self.outlet
        await outlet.flush()
        if self._pauses:
            await outlet.say("handoff")
        elif self.question:
            await outlet.ask(self.question)
        for proposal in self.proposals.values():
            await outlet.propose(proposal)
        prompt = outlet.prompt
        if outlet.entries and (prompt.proposals or prompt.question or prompt.options):
            after = max((each.sent_at.timestamp() for each in self.messages), default=0)
            prompt = replace(prompt, actor=self.actor.id, after=after)
            outlet.entries[-1] = replace(outlet.entries[-1], prompt=prompt)

    @property
    def _pauses(self) -> bool:
        return any(each.message is None for each in self.handovers)

    async def _lock(self, tx: Session) -> bool:
        """Lock the conversation before its jobs, as every writer does. True if it is paused."""
        if not self.counts:
            await conversations.get(tx, self.conversation.id, lock=True)
            return False
        paused = await conversations.count_turn(tx, self.conversation.id)
        return paused and isinstance(self.outlet, ChannelOutlet)

    async def _store_consequences(self, tx: Session, withheld: bool) -> list[Alert]:
        id = self.conversation.id
        await inbox.remove(tx, self.taken)
        if self.admitted:
            actor = None if self.group else self.actor.id
            await conversations.identify(tx, self.conversation, actor, self.outlet.texts.language)
        if self.journal.steps:
            await inbox.clear_journal(tx, id)
        if self.forgets:
            await history.restart(tx, id)
        for proposal in () if withheld else self.proposals.values():
            approval = self.app.tools[proposal.tool].approval
            await proposals.add(tx, proposal, approval.expires_in if approval else 0)
        if self._pauses:
            await conversations.pause(tx, id, self.app.bounds.handoff_seconds)
        for handover in self.handovers:
            await inbox.add(tx, id, handover, trace=telemetry.current_trace())
        if not (reason := self.set_aside):
            return []
        letters = [
            await dead_letters.add(tx, id, each.work, reason, self.speaker) for each in self.taken
        ]
        return [Alert("dead_letter", id, reason, letter) for letter in letters]


def _name(work: object) -> str:
    return work.run if isinstance(work, Request) else repr(work)
