"""Reading conversations, pausing the bot for staff, and people's rights over their data."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from channels_core import phones
from channels_core.api.addresses import Address, Addresses, actor_of
from channels_core.errors import NotFound
from channels_core.history import Entry
from channels_core.messages import Chat
from channels_core.runtime.runtime import Runtime
from channels_core.store import (
    conversations,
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
