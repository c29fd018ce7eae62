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
from channels_core.messages import Actor, Deleted, File, Message
from channels_core.runtime.runtime import Runtime
from channels_core.store import Database, Session, codec, history, inbox, jobs
from channels_core.store.conversations import Conversation
from channels_core.store.inbox import Inbox, Request, Waiting, Work
from channels_core.texts import Texts

T = TypeVar("T")

BUILT_IN = ("start", "new", "stop")

_COMMAND = re.compile(r"/(\w{1,32})(?:\s+(.*))?", re.DOTALL)
_NAMED = re.compile(r"(.{1,60}?)\s*#(\w{8})[.!]*")
_TAKEN = "taken"
"""The step that lists the inbox rows which the journal is about."""


def command_in(config: Config, message: Message) -> Command | None:
    """Only a command that the bot knows: "/etc is full" is for the agent."""
    found = None if message.forwarded else _COMMAND.fullmatch(message.text.strip())
    if found and ((name := found[1].lower()) in BUILT_IN or name in config.commands):
        return Command(name, found[2] or "")
    return None


def named_proposal(text: str, texts: Texts) -> tuple[str, str] | None:
    """The id and the word of a message such as "yes #k3f7m2pq"."""
    found = _NAMED.fullmatch(text.strip()) if "#" in text else None
    return (found[2].lower(), found[1]) if found and texts.vocabulary.kinds(found[1]) else None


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
            phone = known.chat.phone if known.chat else None
            default = Actor(known.person, language=known.language, phone=phone)
            return self.request.actor if self.request else default
        sender, platform = self.messages[0].sender, known.person.partition(":")[0]
        id = f"{platform}:{sender.id}" if known.group else known.person
        return Actor(id, sender.name, sender.language, sender.phone)

    def texts(self, actor: Actor) -> Texts:
        """The framework's sentences for this actor, who is the sender as the app knows them."""
        language, phone = actor.language, actor.phone
        if not language:
            language, phone = (sender := self.sender).language, phone or sender.phone
        return self.config.languages.pick(language, phone)


async def discard_void(db: Database, lease: jobs.Lease, found: Inbox) -> bool:
    """Remove what needs no turn after all. Returns whether there was any.

    That is a message that was deleted, a placeholder whose content has come, and an edit that
    changes nothing, which is how Telegram may report a reaction.
    """
    begun, void = _interrupted(found), []
    for index, each in enumerate(found.waiting):
        match work := each.work:
            case Deleted():
                void.append(each)
            case Message() if each not in begun and (found.waiting[1:] or work.edited):
                before, after = (
                    [other.work for other in rows if getattr(other.work, "id", None) == work.id]
                    for rows in (found.waiting[:index], found.waiting[index + 1 :])
                )
                deleted = any(isinstance(other, Deleted) for other in (*before, *after))
                same = work.edited and work.text == await _text_before(db, found, work, before)
                if deleted or same or (work.empty and after):
                    void.append(each)

    async def remove(tx: Session) -> None:
        await jobs.check(tx, lease)
        await inbox.remove(tx, void)

    if void:
        await db.insist(remove)
    return bool(void)


async def _text_before(
    db: Database, found: Inbox, edit: Message, earlier: list[Work]
) -> str | None:
    for each in reversed(earlier):
        if isinstance(each, Message):
            return each.text
    entry = await history.entry_of(db, found.conversation.id, edit.id)
    return (entry.typed or entry.text) if entry else None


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
        alone = message.tap or message.reaction or named_proposal(message.text, texts)
        return not (alone or command_in(config, message))

    return (
        list(takewhile(joins, found.waiting[: inbox.BURST_MESSAGES])) if found.waiting[1:] else []
    )
