"""Reading conversations, pausing the bot for staff, and people's rights over their data."""

from __future__ import annotations

import builtins
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from channels_core import phones
from channels_core.accounts import feature
from channels_core.api.addresses import Address, Addresses, actor_of
from channels_core.channel import Listed, Templates
from channels_core.errors import NotFound
from channels_core.history import Entry
from channels_core.messages import Actor, Chat
from channels_core.runtime.runtime import Runtime
from channels_core.store import (
    Session,
    conversations,
    handoffs,
    history,
    inbox,
    objects,
    opt_outs,
    outbox,
    speakers,
    upkeep,
)
from channels_core.store.conversations import Conversation
from channels_core.store.outbox import Cause
from channels_core.tools import Content, Rules

if TYPE_CHECKING:
    from channels_core.store.listing import Summary
    from channels_core.store.notes import Note


@dataclass(frozen=True, slots=True)
class Delivery:
    """How far one part of a reply has come."""

    text: str
    status: Literal["pending", "held", "sent", "delivered", "read"] | Cause
    unconfirmed: int
    """Attempts whose answer was never seen. The person may have that many extra copies."""


class Conversations:
    """`bot.conversations`: every call takes a conversation's id or an address."""

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant
        self._addresses = Addresses(runtime, tenant)

    async def get(self, address: Address) -> Conversation:
        """Raises NotFound."""
        if not (conversation := await self._addresses.find(address)):
            raise NotFound("There is no such conversation.")
        return conversation

    async def list(
        self,
        *,
        waiting: bool | None = None,
        paused: bool | None = None,
        search: str = "",
        own: bool = False,
        after: str | None = None,
        limit: int = 50,
    ) -> builtins.list[Summary]:
        """A page: those who wait for staff, longest first, and then the latest conversations.

        `search` has names, numbers or words, or their beginnings. `own` leaves the tenants' out of
        the bot's list. `after` is the `cursor` of the last one on the page before.
        """
        from channels_core.store import listing

        wanted = listing.Filter(self._tenant or ("" if own else None), paused, waiting, search)
        return await listing.listed(self._runtime.db, wanted, after, limit)

    async def summary(self, address: Address) -> Summary:
        """Its line of the `list`. Raises NotFound."""
        from channels_core.store import listing

        if not (found := await listing.summary(self._runtime.db, (await self.get(address)).id)):
            raise NotFound("There is no such conversation.")
        return found

    async def take(self, address: Address, *, by: Actor, force: bool = False) -> None:
        """Pause the bot for a member of staff. Raises Taken if another has it, unless `force`."""
        from channels_core.api import answering

        async with self._locked(address) as (tx, known):
            await answering.take(tx, self._runtime.config, known, by, force)

    async def reply(
        self, address: Address, *content: Content, by: Actor, key: str | None = None
    ) -> bool:
        """`take` it, and send this under their name. False if the `key` was used before."""
        from channels_core.api import answering

        found = await self.get(address)
        composer = await self._addresses.composer(found)
        message = await composer.message(content, Rules(), "staff")
        async with self._locked(found.id) as (tx, known):
            return await answering.reply(tx, composer, known, by, message, key)

    async def note(self, address: Address, text: str, *, by: Actor, key: str | None = None) -> bool:
        """Leave a note that only staff see. False if the `key` was used before."""
        from channels_core.api import answering

        async with self._locked(address) as (tx, known):
            return await answering.note(tx, known, by, text, key)

    async def notes(self, address: Address) -> builtins.list[Note]:
        """The notes, with each takeover and hand-back, oldest first."""
        from channels_core.store import notes

        return await notes.listed(self._runtime.db, (await self.get(address)).id)

    async def templates(self, address: Address) -> builtins.list[Listed]:
        """Ask its channel's platform which templates the account has."""
        chat = (await self.get(address)).chat
        source = feature(await self._runtime.accounts.of(chat), Templates) if chat else None
        return await source.templates() if source else []

    async def pause(
        self, address: Address, *, reason: str = "", seconds: float | None = None
    ) -> None:
        """Keep the bot silent, and tell the handoff hooks."""
        found = await self._addresses.resolve(address)
        channel = await self._addresses.channel(found) if isinstance(found, Chat) else None
        async with self._runtime.db.transaction() as tx:
            known = await self._addresses.lock(tx, found, channel)
            await conversations.pause(
                tx, known.id, seconds or self._runtime.config.bounds.handoff_seconds
            )
            if not known.paused:
                await inbox.add(tx, known, inbox.Handover(known.id, actor_of(known), reason))
                await handoffs.wait(tx, known.id, reason)

    async def resume(self, address: Address, *, by: Actor | None = None) -> None:
        """End a pause, so that the bot answers the next message.

        With `by`, a member of staff hands it back. That raises Taken if another one has it.
        """
        from channels_core.api import answering

        async with self._locked(address) as (tx, known):
            if by:
                await answering.hand_back(tx, known, by)
            await conversations.pause(tx, known.id, 0)
            await handoffs.answered(tx, known.id)

    async def history(self, address: Address) -> builtins.list[Entry]:
        """Everything that was said, oldest first."""
        return await history.everything(self._runtime.db, (await self.get(address)).id)

    async def deliveries(self, address: Address) -> builtins.list[Delivery]:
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
        db, (tenant, names) = self._runtime.db, await self._names(person)
        found = await upkeep.export(db, tenant, names)
        if scope := await opt_outs.get(db, tenant, names):
            found["opt_outs"] = [{"scope": scope}]
        return found

    async def erase(self, person: str) -> None:
        """Delete what `export` would return, except an opt-out."""
        tenant, names = await self._names(person)
        async with self._runtime.db.transaction() as tx:
            await upkeep.erase(tx, tenant, names)
        self._runtime.histories.clear()
        await objects.sweep(self._runtime.db)

    @asynccontextmanager
    async def _locked(self, address: Address) -> AsyncIterator[tuple[Session, Conversation]]:
        found = await self.get(address)
        async with self._runtime.db.transaction() as tx:
            yield tx, await self._addresses.lock(tx, found, None)

    async def _names(self, person: str) -> tuple[str | None, set[str]]:
        """The tenant and the ids under which a person's data is: the platform's, and the app's."""
        db, names, new = self._runtime.db, set[str](), {person}
        tenant = self._tenant
        with suppress(ValueError):  # An actor id may look like an address, and be none.
            if known := await self._addresses.find(person):
                tenant, new = known.tenant, {known.person}
            if (chat := await self._addresses.chat(person)) and (
                channel := await self._addresses.channel(chat)
            ):
                ids = phones.forms(chat.phone) if chat.phone else [chat.id]
                new |= {f"{channel.platform}:{id}" for id in ids}
        while new:
            names.add(name := new.pop())
            for each in await conversations.of_person(db, tenant, name):
                new |= {each.person, each.actor or name}
            new = (new | await speakers.names(db, tenant, name)) - names
        return tenant, names
