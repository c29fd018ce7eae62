"""A job of the turn lane: its work, its journal, and what can stop it or put it off."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, cast

from channels_core.agents import Agent
from channels_core.channel import Channel
from channels_core.config import Config
from channels_core.messages import Actor, File, Message, Tap
from channels_core.output import ChannelOutput, Streamed
from channels_core.runtime.runtime import Runtime
from channels_core.store import Database, Session, codec, conversations, inbox, jobs
from channels_core.store.conversations import Conversation, scoped
from channels_core.store.history import Past
from channels_core.store.inbox import Cause, Due, Request, Waiting
from channels_core.texts import Texts
from channels_core.usage import NOTHING, Usage

T = TypeVar("T")

TAKEN = "taken"
"""The step that lists the inbox rows which the journal is about."""
_USED, _RECORDED = "used", "recorded"
_GRACE_SECONDS = 0.25
"""An answer that is ready so soon after the window needs no more typing or draft ahead of it."""


class Later(Exception):
    """The work can't be done now. It waits in the store, holding no slot, and begins again."""

    def __init__(self, cause: Cause, reason: str, *, after: float | None = None) -> None:
        super().__init__(reason)
        self.cause, self.after = cause, after


class Journal:
    """The finished steps of a job, so that they aren't repeated when it is resumed."""

    def __init__(
        self, db: Database, lease: jobs.Lease, taken: list[Waiting], steps: dict[str, bytes]
    ) -> None:
        self._db, self._lease, self._taken = db, lease, taken
        self.steps = steps
        self.used = self.recall(_USED, Usage) or NOTHING
        """What the work has used that no commit has recorded. It is journaled with each step."""
        self.recorded = self.recall(_RECORDED, Usage) or NOTHING
        """What earlier attempts used before they had to wait."""

    def recall(self, step: str, kind: type[T]) -> T | None:
        """What `remember` stored under this name, in this attempt or an earlier one."""
        if step not in self.steps:
            return None
        value: T = codec.load(self.steps[step], kind)
        return _with_files(value, lambda name: self.steps[name.decode()])

    async def remember(self, step: str, value: object) -> None:
        """Store a step's result, durably."""
        new: dict[str, bytes] = {}

        def set_apart(data: bytes) -> bytes:
            """A file is stored as it is, since JSON would take a tenth of a second over 20 MB."""
            new[name := f"{step} file {len(new)}"] = data
            return name.encode()

        new[step] = codec.dump(_with_files(value, set_apart)).encode()
        new[TAKEN] = codec.dump([each.id for each in self._taken], list[int]).encode()
        if self.used is not NOTHING:
            new[_USED] = codec.dump(self.used).encode()
        self.steps |= new

        async def record(tx: Session) -> None:
            await jobs.check(tx, self._lease)
            await inbox.record(tx, self._lease.conversation, self._taken[0].id, new)

        await self._db.insist(record)

    async def clear_used(self, tx: Session) -> None:
        """For the commit that records it, if the work is to begin again."""
        if self.steps and self.used != NOTHING:
            sums = {_USED: NOTHING, _RECORDED: self.recorded + self.used}
            steps = {step: codec.dump(each).encode() for step, each in sums.items()}
            await inbox.record(tx, self._lease.conversation, self._taken[0].id, steps)


def _with_files(value: T, swap: Callable[[bytes], bytes]) -> T:
    """Swap the data of each file among a tool's effects."""
    holder: Any = value
    if not (effects := getattr(holder, "effects", None)):
        return value
    swapped = [replace(e, data=swap(e.data)) if isinstance(e, File) else e for e in effects]
    return cast(T, replace(holder, effects=tuple(swapped)))


class Stop:
    """Carries /stop, or a cancelled run, to the turn that it is meant for."""

    def __init__(self, taken: list[Waiting]) -> None:
        self.requested = any(each.stopped for each in taken)
        self._taken = taken
        self._deadline: asyncio.Timeout | None = None

    def request(self, id: int) -> None:
        """Stop the turn, if the inbox row `id` is part of it."""
        self.requested |= any(each.id == id for each in self._taken)
        if self.requested and self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    @asynccontextmanager
    async def limit(self, seconds: float) -> AsyncIterator[None]:
        """Raise TimeoutError in the block after `seconds`, or as soon as a stop is requested."""
        if self.requested:
            raise TimeoutError
        try:
            async with asyncio.timeout(seconds) as self._deadline:
                yield
        finally:
            self._deadline = None


class Overtaken(jobs.LeaseLost):
    """The person wrote again, or staff took over. The work is back in the inbox."""


class Window:
    """What is left of the burst window. Whatever acts for a job first waits for it to close.

    It is closed from the start, unless the job was taken early: see `head_start.py`.
    """

    quiet: asyncio.Task[bool] | None = None
    """Ends with the window, and says whether the job still stands."""
    guessed = False
    """Whether the model was asked meanwhile."""

    async def closed(self) -> None:
        """Wait until the job may act. Raises Overtaken if it never may."""
        if self.quiet and not await asyncio.shield(self.quiet):
            raise Overtaken

    def after(self, shown: AbstractAsyncContextManager[None]) -> AbstractAsyncContextManager[None]:
        """`shown`, entered only once the window has closed."""
        return self._entered_late(shown) if self.quiet else shown

    @asynccontextmanager
    async def _entered_late(self, shown: AbstractAsyncContextManager[None]) -> AsyncIterator[None]:
        async def enter() -> None:
            with suppress(Exception):  # The turn hears of it from its own `closed`.
                await self.closed()
                await asyncio.sleep(_GRACE_SECONDS)
                await stack.enter_async_context(shown)

        async with AsyncExitStack() as stack:
            entering = asyncio.create_task(enter())
            try:
                yield
            finally:
                entering.cancel()


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """One piece of a conversation's work, held under a lease: a burst, a run or a notice."""

    runtime: Runtime
    agent: Agent
    lease: jobs.Lease
    conversation: Conversation
    channel: Channel | None
    """None for a thread, and for an account that its tenant no longer has."""
    taken: list[Waiting]
    messages: list[Message]
    """Those among `taken`."""
    more: bool
    """Whether other work waits behind this."""
    journal: Journal
    stop: Stop
    window: Window = field(default_factory=Window)
    began: float = field(default_factory=time.monotonic)

    @property
    def config(self) -> Config:
        """The bot's configuration, as it is now."""
        return self.runtime.config

    @property
    def db(self) -> Database:
        """The bot's database."""
        return self.runtime.db

    @property
    def id(self) -> str:
        """The same for every attempt at this work."""
        match work := self.taken[0].work:
            case Message():
                name: object = (work.chat.account, work.key)
            case Request():
                name = work.run
            case _:
                name = repr(work)
        return hashlib.sha256(
            repr((scoped(self.conversation.tenant, self.via), name)).encode()
        ).hexdigest()[:24]

    @property
    def request(self) -> Request | None:
        """The run, if that is what was taken."""
        return work if isinstance(work := self.taken[0].work, Request) else None

    @property
    def due(self) -> Due | None:
        """The timer, if that is what was taken."""
        return work if isinstance(work := self.taken[0].work, Due) else None

    @property
    def tap(self) -> Tap | None:
        """The press of a button, if that is what was taken."""
        return self.messages[0].tap if self.messages else None

    @property
    def via(self) -> str:
        """The channel's name, or "web"."""
        return self.conversation.chat.channel if self.conversation.chat else "web"

    @property
    def sender(self) -> Actor:
        """Who it is from, or about, before the app has had its say."""
        known = self.conversation
        if not self.messages:
            phone = known.chat.phone if known.chat else None
            default = Actor(known.person, language=known.language, phone=phone, tenant=known.tenant)
            return self.request.actor if self.request else default
        sender = self.messages[0].sender
        id = known.member(sender.id) if known.group else known.person
        return Actor(id, sender.name, sender.language, sender.phone, tenant=known.tenant)

    @property
    def actions(self) -> inbox.Actions:
        """What becomes of a call to an action."""
        return self.request.actions if self.request else "ask"

    @property
    def waited(self) -> float:
        """Seconds since the first attempt at this work began."""
        return max(each.waited for each in self.taken) + time.monotonic() - self.began

    @property
    def told(self) -> bool:
        """Whether the person has heard that it is delayed.

        Nobody is waiting for a timer, so that needs no telling.
        """
        return bool(self.due) or any(each.told for each in self.taken)

    def texts(self, actor: Actor) -> Texts:
        """The framework's sentences for this actor, who is the sender as the app knows them."""
        language, phone = actor.language, actor.phone
        if not language:
            language, phone = (sender := self.sender).language, phone or sender.phone
        return self.config.languages.pick(language, phone)

    def past(self, actor: Actor) -> Awaitable[Past]:
        """The recent history, as this actor may see it."""
        known, size = self.conversation, self.config.bounds.history
        return self.runtime.histories.recent(self.db, known.id, size, known.speaker(actor.id))

    def reply(
        self, channel: Channel, texts: Texts, streamed: Streamed | None = None
    ) -> ChannelOutput:
        """An empty output, for where the last message was written."""
        renderers, background = self.config.renderers, self.runtime.background
        last = self.messages[-1] if self.messages else None
        return ChannelOutput(channel, renderers, background, texts, answers=last, streamed=streamed)

    def waiting(self) -> AbstractContextManager[None]:
        """Around a wait that may be long, during which another job may have this one's slot."""
        lanes = self.runtime.lanes
        return lanes.turns.waiting(self.lease) if lanes else nullcontext()

    async def fenced(self, write: Callable[[Session], Awaitable[T]]) -> T:
        """Write ahead of the commit, with the conversation locked. Raises LeaseLost."""

        async def checked(tx: Session) -> T:
            await conversations.get(tx, self.conversation.id, lock=True)
            await jobs.check(tx, self.lease)
            return await write(tx)

        return await self.db.insist(checked)
