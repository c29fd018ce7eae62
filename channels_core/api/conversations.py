"""Writing to people, pausing the bot for staff, and people's rights over their data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from channels_core import telemetry
from channels_core.calling import call
from channels_core.catalog import Component
from channels_core.errors import BadRequest, NotFound, WindowClosed
from channels_core.history import BY_STAFF, Entry
from channels_core.messages import Actor, Chat, File
from channels_core.runtime.app import App
from channels_core.runtime.channel_outlet import ChannelOutlet
from channels_core.runtime.outlet import Outlet
from channels_core.runtime.refusals import knock, template_of
from channels_core.store import (
    Session,
    codec,
    conversations,
    dead_letters,
    history,
    inbox,
    jobs,
    outbox,
    proposals,
    upkeep,
)
from channels_core.store.conversations import Conversation

Address = str | Chat
"""A conversation's id, or a channel and an id or number, as in "whatsapp:+15550100"."""

Content = str | Component | File


@dataclass(frozen=True, slots=True)
class Delivery:
    text: str
    status: Literal["pending", "held", "sent", "delivered", "read", "failed"]
    unconfirmed: int
    """Attempts whose answer was never seen. The person may have that many extra copies."""


class Conversations:
    def __init__(self, app: App) -> None:
        self._app = app

    async def get(self, address: Address) -> Conversation:
        if not (conversation := await self._find(address)):
            raise NotFound("There is no such conversation.")
        return conversation

    async def send(
        self, to: Address, content: Sequence[Content], *, key: str | None, staff: bool
    ) -> bool:
        app, known = self._app, await self._find(to)
        if not (chat := known.chat if known else self._chat(to)) and not known:
            raise NotFound("There is no such conversation. A new one is 'channel:id'.")
        channel = app.channels[chat.channel] if chat else None
        texts = app.languages[known.language if known else None]
        outlet = ChannelOutlet(app, channel, texts) if channel else Outlet(texts)
        entries = await self._compose(outlet, content, staff=staff)
        parts = await outlet.parts() if isinstance(outlet, ChannelOutlet) else []

        async with app.db.transaction() as tx:
            conversation = await self._lock(tx, known.id if known else to)
            id = conversation.id
            if key is not None and not await inbox.first_sight(
                tx, "sent", conversation.person, key
            ):
                return False
            if outlet.prompt.options:
                prompt = replace(outlet.prompt, actor=conversation.actor or conversation.person)
                entries[-1] = replace(entries[-1], prompt=prompt)
            await history.append(tx, id, entries)
            if staff and conversation.paused:
                await conversations.pause(tx, id, app.bounds.handoff_seconds)
            if channel:
                window = channel.limits.window
                closed = window is not None and conversation.silence >= window
                if closed and (template := template_of(channel)):
                    await knock(tx, channel, id, template)
                elif closed:
                    raise WindowClosed(
                        f"The person hasn't written in the last {(window or 0) / 3600:g} hours, so "
                        f"only a template can reach them. Give {channel.name} a template=."
                    )
                trace = telemetry.current_trace()
                await outbox.add(tx, id, parts, state="held" if closed else "pending", trace=trace)
                await jobs.want_send(tx, id)
        return True

    async def pause(
        self, address: Address, *, reason: str = "", seconds: float | None = None
    ) -> None:
        """Keep the bot silent, and tell the handoff hooks."""
        async with self._app.db.transaction() as tx:
            known = await self._lock(tx, address)
            await conversations.pause(tx, known.id, seconds or self._app.bounds.handoff_seconds)
            if not known.paused:
                actor = Actor(known.actor or known.person)
                await inbox.add(tx, known.id, inbox.Handover(known.id, actor, reason))

    async def resume(self, address: Address) -> None:
        id = (await self.get(address)).id
        async with self._app.db.transaction() as tx:
            await conversations.pause(tx, id, 0)

    async def history(self, address: Address) -> list[Entry]:
        return await history.everything(self._app.db, (await self.get(address)).id)

    async def deliveries(self, address: Address) -> list[Delivery]:
        """The state of each part that is unsent, or was sent in the last eight days."""
        db, found = self._app.db, []
        for each in await outbox.listed(db, (await self.get(address)).id):
            status: Any = "failed" if each.state == "dead" else each.state
            if each.state == "sent" and each.platform_id:
                status = await outbox.status(db, each.platform_id)
            found.append(Delivery(each.part.text, status, each.unconfirmed))
        return found

    async def export(self, person: str) -> dict[str, Any]:
        """All that is stored of an actor id, or of an address's person, as JSON data."""
        db, names = self._app.db, await self._names(person)
        found = {c.id: c for name in names for c in await conversations.of_person(db, name)}
        data = {
            "conversations": [
                {
                    "conversation": each,
                    "history": await history.everything(db, id),
                    "waiting": await inbox.everything(db, id),
                    "deliveries": await self.deliveries(id),
                    "dead_letters": await dead_letters.of_conversation(db, id),
                }
                for id, each in found.items()
            ],
            "in_groups": [e for name in names for e in await history.spoken_by(db, name)],
            "proposals": [p for name in names for p in await proposals.of_actor(db, name)],
        }
        return dict(codec.plain(data))

    async def erase(self, person: str) -> None:
        """Delete what `export` would return."""
        names = await self._names(person)
        async with self._app.db.transaction() as tx:
            for name in names:
                await upkeep.erase(tx, name)

    async def _names(self, person: str) -> set[str]:
        """The ids under which one person's data is kept: the platform's, and the app's own."""
        found = await conversations.of_person(self._app.db, person)
        if not found and (known := await self._find(person)):
            found = [known]
        return {person, *(c.person for c in found), *(c.actor for c in found if c.actor)}

    async def _compose(
        self, outlet: Outlet, content: Sequence[Content], *, staff: bool
    ) -> list[Entry]:
        catalog = self._app.catalog.speaking(outlet.texts)
        for each in content:
            if isinstance(each, Component):
                await outlet.show(await call(catalog.present, each))
            elif isinstance(each, File):
                await outlet.send_file(each)
            else:
                await outlet.tell(each)
        if not outlet.spoke:
            raise BadRequest("There is nothing to send.")
        if not staff:
            return list(outlet.entries)
        return [
            replace(e, role="staff", note=f"{BY_STAFF} {e.note}".strip()) for e in outlet.entries
        ]

    def _chat(self, address: Address) -> Chat | None:
        if isinstance(address, Chat):
            return address
        name, _, id = address.partition(":")
        return self._app.channels[name].chat(id) if id and name in self._app.channels else None

    async def _find(self, address: Address) -> Conversation | None:
        if chat := self._chat(address):
            return await conversations.find(self._app.db, chat)
        return await conversations.get(self._app.db, str(address))

    async def _lock(self, tx: Session, address: Address) -> Conversation:
        if chat := self._chat(address):
            platform = self._app.channels[chat.channel].platform
            return await conversations.open_chat(tx, chat, platform)
        if not (conversation := await conversations.get(tx, str(address), lock=True)):
            raise NotFound("There is no such conversation.")
        return conversation
