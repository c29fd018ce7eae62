"""Writing to people, pausing the bot for staff, and people's rights over their data."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from channels_core import phones
from channels_core.calling import call
from channels_core.catalog import Buttons, Component, Form, LinkButton, Template
from channels_core.channel import Channel
from channels_core.errors import BadRequest, NotFound
from channels_core.history import Entry
from channels_core.messages import Actor, Chat, File
from channels_core.output import ChannelOutput, Output, StreamOutput
from channels_core.runtime.outcome import Outcome, write
from channels_core.runtime.runtime import Runtime
from channels_core.store import (
    Session,
    conversations,
    history,
    inbox,
    objects,
    outbox,
    speakers,
    upkeep,
)
from channels_core.store.conversations import Conversation
from channels_core.text import Block

Address = str | Chat
"""A conversation's id, or a channel and an id or number, as in "whatsapp:+15550100"."""

Content = str | Component | Template | File | Buttons | LinkButton | Block | Sequence["Content"]
"""Markdown, a component, a template, or anything that a renderer may return."""


@dataclass(frozen=True, slots=True)
class Delivery:
    """How far one part of a reply has come."""

    text: str
    status: Literal["pending", "held", "expired", "sent", "delivered", "read", "failed"]
    unconfirmed: int
    """Attempts whose answer was never seen. The person may have that many extra copies."""


class Conversations:
    """`bot.conversations`: every call takes a conversation's id or an address."""

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant

    async def get(self, address: Address) -> Conversation:
        """Raises NotFound."""
        if not (conversation := await self._find(address)):
            raise NotFound("There is no such conversation.")
        return conversation

    async def send(
        self, to: Address, content: Sequence[Content], *, key: str | None, staff: bool
    ) -> bool:
        """See `Bot.send`."""
        runtime, found = self._runtime, await self._resolve(to)
        chat, language = (found, None) if isinstance(found, Chat) else (found.chat, found.language)
        channel = await self._channel(chat) if chat else None
        output = await self._compose(channel, chat.phone if chat else None, language, content)
        async with runtime.db.transaction() as tx:
            known = await self._lock(tx, found, channel)
            person = conversations.scoped(known.tenant, known.person)
            if key is not None and not await inbox.first_sight(tx, "sent", person, key):
                return False
            outcome = Outcome(_actor(known), admitted=False, by_staff=staff)
            await write(tx, runtime.config, known.id, outcome, output)
        return True

    async def pause(
        self, address: Address, *, reason: str = "", seconds: float | None = None
    ) -> None:
        """Keep the bot silent, and tell the handoff hooks."""
        found = await self._resolve(address)
        channel = await self._channel(found) if isinstance(found, Chat) else None
        async with self._runtime.db.transaction() as tx:
            known = await self._lock(tx, found, channel)
            await conversations.pause(
                tx, known.id, seconds or self._runtime.config.bounds.handoff_seconds
            )
            if not known.paused:
                await inbox.add(tx, known, inbox.Handover(known.id, _actor(known), reason))

    async def resume(self, address: Address) -> None:
        """End a pause, so that the bot answers the next message."""
        id = (await self.get(address)).id
        async with self._runtime.db.transaction() as tx:
            await conversations.pause(tx, id, 0)

    async def history(self, address: Address) -> list[Entry]:
        """Everything that was said, oldest first."""
        return await history.everything(self._runtime.db, (await self.get(address)).id)

    async def deliveries(self, address: Address) -> list[Delivery]:
        """The state of each part that is unsent, or was sent in the last eight days."""
        db, known, found = self._runtime.db, await self.get(address), []
        for each in await outbox.listed(db, known.id):
            status: Any = "failed" if each.state == "dead" else each.state
            if each.state == "sent" and each.platform_id:
                status = await outbox.status(db, known.tenant, each.platform_id)
            found.append(Delivery(each.part.text, status, each.unconfirmed))
        return found

    async def export(self, person: str) -> dict[str, Any]:
        """All that is stored of an actor id, or of an address's person, as JSON data."""
        return await upkeep.export(self._runtime.db, *await self._names(person))

    async def erase(self, person: str) -> None:
        """Delete what `export` would return."""
        tenant, names = await self._names(person)
        async with self._runtime.db.transaction() as tx:
            await upkeep.erase(tx, tenant, names)
        self._runtime.histories.clear()
        await objects.sweep(self._runtime.db)

    async def _names(self, person: str) -> tuple[str | None, set[str]]:
        """The tenant and the ids under which a person's data is: the platform's, and the app's."""
        db, names, new = self._runtime.db, set[str](), {person}
        tenant = self._tenant
        with suppress(ValueError):  # An actor id may look like an address, and be none.
            if known := await self._find(person):
                tenant, new = known.tenant, {known.person}
            if (chat := await self._chat(person)) and (channel := await self._channel(chat)):
                ids = phones.forms(chat.phone) if chat.phone else [chat.id]
                new |= {f"{channel.platform}:{id}" for id in ids}
        while new:
            names.add(name := new.pop())
            for each in await conversations.of_person(db, tenant, name):
                new |= {each.person, each.actor or name}
            new = (new | await speakers.names(db, tenant, name)) - names
        return tenant, names

    async def _compose(
        self,
        channel: Channel | None,
        phone: str | None,
        language: str | None,
        content: Sequence[Content],
    ) -> Output:
        runtime, config = self._runtime, self._runtime.config
        texts = config.languages.pick(language, phone)
        output: Output = StreamOutput(texts)
        if channel:
            background = runtime.background
            output = ChannelOutput(
                channel, config.renderers, background, texts, hold=config.bounds.hold_seconds
            )
        for each in _flattened(content):
            if isinstance(each, Component):
                await output.apply(await call(config.catalog.speaking(texts).present, each))
            elif isinstance(each, str):
                await output.tell(each)
            else:
                await output.show(each)
        if not output.spoke:
            raise BadRequest("There is nothing to send.")
        await output.close()
        return output

    async def _chat(self, address: Address) -> Chat | None:
        """The chat that an address such as "whatsapp:+15550100" names, if it names a channel."""
        if isinstance(address, Chat):
            return replace(address, tenant=self._tenant) if self._tenant else address
        name, _, id = address.partition(":")
        channel = await self._runtime.accounts.named(name, self._tenant) if id else None
        return replace(channel.chat(id), tenant=self._tenant) if channel else None

    async def _channel(self, chat: Chat) -> Channel:
        if not (channel := await self._runtime.accounts.of(chat)):
            raise NotFound(f"There is no channel {chat.channel} with that account.")
        return channel

    async def _find(self, address: Address) -> Conversation | None:
        db, serves = self._runtime.db, self._runtime.queues.serves
        if not (chat := await self._chat(address)):
            known = await conversations.get(db, str(address))
            return known if known and self._tenant in (None, known.tenant) else None
        if isinstance(address, Chat) or chat.tenant or not chat.phone:
            return await conversations.find(db, chat)
        found = await conversations.of_number(db, chat)
        ours = (c for c in found if serves(c.queue) or (c.chat and c.chat.account == chat.account))
        return next(ours, None)

    async def _resolve(self, address: Address) -> Conversation | Chat:
        """Its conversation, or else the chat in which one can begin."""
        if not (found := await self._find(address) or await self._chat(address)):
            raise NotFound("There is no such conversation. A new one is 'channel:id'.")
        return found

    async def _lock(
        self, tx: Session, found: Conversation | Chat, channel: Channel | None
    ) -> Conversation:
        if isinstance(found, Chat):
            assert channel
            via = self._runtime.queues.via(channel, found.tenant)
            return await conversations.open_chat(tx, found, via)
        if not (conversation := await conversations.get(tx, found.id, lock=True)):
            raise NotFound("There is no such conversation.")
        return conversation


def _flattened(content: Iterable[object]) -> Iterator[str | Component | Template | Form]:
    for each in content:
        if isinstance(each, str | Component | Template | File | Buttons | LinkButton):
            yield each
        elif isinstance(each, Block):
            yield (each,)
        elif isinstance(each, list | tuple):
            yield from _flattened(each)
        else:
            raise BadRequest(
                f"A {type(each).__name__} can't be sent. Send text, a component, a Template, a "
                "File, Buttons, a Menu, a LinkButton, or a list of those."
            )


def _actor(known: Conversation) -> Actor:
    return Actor(known.actor or known.person, tenant=known.tenant)
