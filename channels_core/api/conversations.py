"""Reading conversations, pausing the bot for staff, and people's rights over their data."""

from __future__ import annotations

import builtins
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from channels_core.accounts import feature
from channels_core.api.addresses import Address, Addresses, actor_of
from channels_core.channel import Listed, Templates
from channels_core.errors import BadRequest, NotFound
from channels_core.history import Entry
from channels_core.messages import Actor
from channels_core.runtime.runtime import Runtime
from channels_core.store import (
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
    """`bot.conversations`: read chats, answer them as staff, and export or erase a person's data.

    An `address` is a conversation's id, or a channel's name and a chat, as in "telegram:42".
    """

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant
        self._addresses = Addresses(runtime, tenant)

    async def get(self, address: Address) -> Conversation:
        """Find a conversation. Raises NotFound."""
        return await self._addresses.get(address)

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
        """List a page of conversations: those that have waited longest for staff, then the latest.

        Args:
            waiting: Keep only those that wait for staff, or only those that don't.
            paused: Keep only those in which the bot is paused, or only the others.
            search: Names, numbers or words, or their beginnings. All of them must occur.
            own: Leave the tenants' conversations out of the bot's list.
            after: The `cursor` of the last one on the page before.
            limit: The size of the page.
        """
        from channels_core.store import listing

        wanted = listing.Filter(self._tenant or ("" if own else None), paused, waiting, search)
        return await listing.listed(self._runtime.db, wanted, after, limit)

    async def summary(self, address: Address) -> Summary:
        """Describe one conversation as `list` does. Raises NotFound."""
        from channels_core.store import listing

        if not (found := await listing.summary(self._runtime.db, (await self.get(address)).id)):
            raise NotFound("There is no such conversation.")
        return found

    async def take(self, address: Address, *, by: Actor, force: bool = False) -> None:
        """Pause the bot, and give the conversation to the member of staff `by`.

        Raises Taken if another member has it, unless `force` is set.
        """
        from channels_core.api import answering

        async with self._addresses.locked(await self.get(address)) as (tx, known):
            await answering.take(tx, self._runtime.config, known, by, force)

    async def reply(
        self, address: Address, *content: Content, by: Actor, key: str | None = None
    ) -> bool:
        """Answer as the member of staff `by`, who thereby takes the conversation.

        Returns False, and sends nothing, if `key` was used before. Raises Taken as `take` does.
        """
        from channels_core.api import answering

        found = await self.get(address)
        composer = await self._addresses.composer(found)
        message = await composer.message(content, Rules(), "staff")
        async with self._addresses.locked(found) as (tx, known):
            return await answering.reply(tx, composer, known, by, message, key)

    async def note(self, address: Address, text: str, *, by: Actor, key: str | None = None) -> bool:
        """Leave a note that only staff see. False if the `key` was used before."""
        from channels_core.api import answering

        async with self._addresses.locked(await self.get(address)) as (tx, known):
            return await answering.note(tx, known, by, text, key)

    async def notes(self, address: Address) -> builtins.list[Note]:
        """List the staff's notes, with each takeover and hand-back, oldest first."""
        from channels_core.store import notes

        return await notes.listed(self._runtime.db, (await self.get(address)).id)

    async def templates(self, address: Address) -> builtins.list[Listed]:
        """Ask the conversation's platform which message templates the account has."""
        chat = (await self.get(address)).chat
        source = feature(await self._runtime.accounts.of(chat), Templates) if chat else None
        return await source.templates() if source else []

    async def pause(
        self, address: Address, *, reason: str = "", seconds: float | None = None
    ) -> None:
        """Silence the bot in a conversation, and call for staff as a handoff does.

        The pause lasts `seconds`, or else `Bounds.handoff_seconds`, unless `resume` ends it.
        """
        if seconds is not None and not seconds > 0:
            raise BadRequest(f"A pause lasts more than 0 seconds, not {seconds}.")
        found = await self._addresses.resolve(address)
        async with self._addresses.locked(found) as (tx, known):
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

        async with self._addresses.locked(await self.get(address)) as (tx, known):
            if by:
                await answering.hand_back(tx, known, by)
            await conversations.pause(tx, known.id, 0)
            await handoffs.answered(tx, known.id)

    async def history(self, address: Address) -> builtins.list[Entry]:
        """List everything that was said in a conversation, oldest first."""
        return await history.everything(self._runtime.db, (await self.get(address)).id)

    async def deliveries(self, address: Address) -> builtins.list[Delivery]:
        """List the state of each message that is unsent, or was sent in the last eight days."""
        db, known, found = self._runtime.db, await self.get(address), []
        for each in await outbox.listed(db, known.id):
            status: Any = "failed" if each.state == "dead" else each.state
            if each.state == "sent" and each.platform_id:
                status = await outbox.status(db, known.tenant, each.platform_id)
            found.append(Delivery(each.part.text, status, each.unconfirmed))
        return found

    async def export(self, person: str) -> dict[str, Any]:
        """Gather all that is stored of a person, as JSON data. Give an actor's id or an address."""
        db, (tenant, names) = self._runtime.db, await self._names(person)
        found = await upkeep.export(db, tenant, names)
        if scope := await opt_outs.get(db, tenant, names):
            found["opt_outs"] = [{"scope": scope}]
        return found

    async def erase(self, person: str) -> bool:
        """Delete all that is stored of a person, except an opt-out. Name them as for `export`.

        Returns False if nothing was stored, as when the person is misnamed or is a tenant's.
        """
        tenant, names = await self._names(person)
        async with self._runtime.db.transaction() as tx:
            found = await upkeep.erase(tx, tenant, names)
        self._runtime.histories.clear()
        await objects.sweep(self._runtime.db)
        return found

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
                new |= opt_outs.names_in(channel.platform, chat)
        while new:
            names.add(name := new.pop())
            for each in await conversations.of_person(db, tenant, name):
                new |= {each.person, each.actor or name}
            new = (new | await speakers.names(db, tenant, name)) - names
        return tenant, names
