"""A job of the turn lane: the work that it has taken, its journal, and the way to stop it."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, TypeVar, cast

from channels_core.agents import Agent, Command
from channels_core.channel import Channel
from channels_core.config import Config
from channels_core.messages import Actor, File, Message
from channels_core.runtime.runtime import Runtime
from channels_core.store import Database, Session, codec, inbox, jobs
from channels_core.store.conversations import Conversation
from channels_core.store.inbox import Inbox, Request, Waiting
from channels_core.texts import Texts

T = TypeVar("T")

BUILT_IN = ("start", "new", "stop")

_COMMAND = re.compile(r"/(\w{1,32})(?:\s+(.*))?", re.DOTALL)
_TYPED_VERDICT = re.compile(r"(.{1,60}?)\s*#(\w{8})[.!]*")
_TAKEN = "taken"
"""The step that lists the inbox rows which the journal is about."""


def command_in(config: Config, message: Message) -> Command | None:
    """Only a command that the bot knows: "/etc is full" is for the agent."""
    found = None if message.forwarded else _COMMAND.fullmatch(message.text.strip())
    if found and ((name := found[1].lower()) in BUILT_IN or name in config.commands):
        return Command(name, found[2] or "")
    return None


def typed_verdict(text: str, texts: Texts) -> tuple[str, bool] | None:
    """The id and the verdict of a message such as "yes #k3f7m2pq"."""
    found = _TYPED_VERDICT.fullmatch(text.strip()) if "#" in text else None
    verdict = texts.verdict(found[1]) if found else None
    return None if not found or verdict is None else (found[2].lower(), verdict)


class Journal:
    """The finished steps of a job, so that they aren't repeated when it is resumed."""

    def __init__(
        self, db: Database, lease: jobs.Lease, taken: list[Waiting], steps: dict[str, bytes]
    ) -> None:
        self._db, self._lease, self._taken = db, lease, taken
        self.steps = steps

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
        new[_TAKEN] = codec.dump([each.id for each in self._taken], list[int]).encode()
        self.steps |= new

        async def record(tx: Session) -> None:
            await jobs.check(tx, self._lease)
            await inbox.record(tx, self._lease.conversation, new)

        await self._db.insist(record)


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


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """One piece of a conversation's work, held under a lease: a burst, a run or a notice."""

    runtime: Runtime
    agent: Agent
    lease: jobs.Lease
    conversation: Conversation
    channel: Channel | None
    """None for a thread."""
    taken: list[Waiting]
    messages: list[Message]
    """Those among `taken`."""
    more: bool
    """Whether other work waits behind this."""
    journal: Journal
    stop: Stop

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
        return hashlib.sha256(repr((self.via, name)).encode()).hexdigest()[:24]

    @property
    def request(self) -> Request | None:
        """The run, if that is what was taken."""
        return work if isinstance(work := self.taken[0].work, Request) else None

    @property
    def via(self) -> str:
        """The channel's name, or "web"."""
        return self.conversation.chat.channel if self.conversation.chat else "web"

    @property
    def sender(self) -> Actor:
        """Who it is from, or about, before the app has had its say."""
        known = self.conversation
        if not self.messages:
            request = self.request
            return request.actor if request else Actor(known.person, language=known.language)
        sender, platform = self.messages[0].sender, known.person.partition(":")[0]
        id = f"{platform}:{sender.id}" if known.group else known.person
        return Actor(id, sender.name, sender.language, sender.phone)


def take(runtime: Runtime, agent: Agent, lease: jobs.Lease, found: Inbox) -> Job:
    """The conversation's oldest work."""
    taken = _interrupted(found) or _burst(runtime.config, found) or found.waiting[:1]
    return Job(
        runtime=runtime,
        agent=agent,
        lease=lease,
        conversation=found.conversation,
        channel=runtime.accounts.of(found.conversation.chat),
        taken=taken,
        messages=[each.work for each in taken if isinstance(each.work, Message)],
        more=len(found.waiting) > len(taken),
        journal=Journal(runtime.db, lease, taken, found.journal),
        stop=Stop(taken),
    )


def _interrupted(found: Inbox) -> list[Waiting]:
    """The work that an earlier attempt began. It must be resumed as it was, with no additions."""
    ids = codec.load(found.journal[_TAKEN], list[int]) if found.journal else ()
    return [each for each in found.waiting if each.id in ids]


def _burst(config: Config, found: Inbox) -> list[Waiting]:
    """One person's run of ordinary messages is one turn. Anything else is handled alone."""
    first, texts = found.waiting[0], config.languages[found.conversation.language]

    def joins(each: Waiting) -> bool:
        if not isinstance(message := each.work, Message) or each.author != first.author:
            return False
        return not (
            message.tap or typed_verdict(message.text, texts) or command_in(config, message)
        )

    return (
        list(takewhile(joins, found.waiting[: inbox.BURST_MESSAGES])) if found.waiting[1:] else []
    )
