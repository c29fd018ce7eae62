"""From an address that the app gives, to a conversation of one business."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from channels_core.channel import Channel
from channels_core.errors import NotFound
from channels_core.messages import Actor, Chat
from channels_core.runtime.composing import Composer
from channels_core.runtime.runtime import Runtime
from channels_core.store import Session, aliases, conversations
from channels_core.store.aliases import Via
from channels_core.store.conversations import Conversation

Address = str | Chat
"""A conversation's id, or a channel and an id or number, as in "whatsapp:+15550100"."""


class Addresses:
    """A tenant finds only its own. The bot finds its own by address, and anyone's by id."""

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant

    async def chat(self, address: Address) -> Chat | None:
        """The chat that an address such as "whatsapp:+15550100" names, if it names a channel."""
        if isinstance(address, Chat):
            return replace(address, tenant=self._tenant) if self._tenant else address
        return await self._runtime.accounts.chat(address, self._tenant)

    async def channel(self, chat: Chat) -> Channel:
        """Raises NotFound."""
        if not (channel := await self._runtime.accounts.of(chat)):
            raise NotFound(f"There is no channel {chat.channel} with that account.")
        return channel

    async def via(self, chat: Chat) -> Via:
        """What a new conversation in the chat takes from its channel. Raises NotFound."""
        return self._runtime.queues.via(await self.channel(chat), chat.tenant)

    async def find(self, address: Address) -> Conversation | None:
        """Its conversation, if it has one."""
        db = self._runtime.db
        if not (chat := await self.chat(address)):
            id = str(address)
            known = await conversations.get(db, id) if id.isalnum() else None
            return known if known and self._tenant in (None, known.tenant) else None
        if isinstance(address, Chat) or not _on_any_account(chat):
            return await aliases.find(db, chat)
        found = await aliases.of_number(db, chat)
        return next((each for each in found if self.reaches(each, chat)), None)

    async def get(self, address: Address) -> Conversation:
        """Its conversation. Raises NotFound."""
        if not (known := await self.find(address)):
            raise NotFound("There is no such conversation.")
        return known

    def reaches(self, known: Conversation, chat: Chat) -> bool:
        """A number that wrote to another of the bot's own accounts is reached there."""
        if known.chat and known.chat.account == chat.account:
            return True
        return _on_any_account(chat) and self._runtime.queues.serves(known.queue)

    async def resolve(self, address: Address) -> Conversation | Chat:
        """Its conversation, or else the chat in which one can begin. Raises NotFound."""
        if not (found := await self.find(address) or await self.chat(address)):
            raise NotFound("There is no such conversation. A new one is 'channel:id'.")
        return found

    async def composer(self, found: Conversation | Chat) -> Composer:
        """For what is written there."""
        chat, language = (found, None) if isinstance(found, Chat) else (found.chat, found.language)
        texts = self._runtime.config.languages.pick(language, chat.phone if chat else None)
        return Composer(self._runtime, await self.channel(chat) if chat else None, texts)

    @asynccontextmanager
    async def locked(
        self, found: Conversation | Chat
    ) -> AsyncIterator[tuple[Session, Conversation]]:
        """A transaction, and in it what `resolve` found, as a locked conversation."""
        db = self._runtime.db
        if isinstance(found, Chat):
            via = await self.via(found)
            async with db.transaction() as tx:
                yield tx, await aliases.open_chat(tx, found, via)
        else:
            async with db.transaction() as tx:
                if not (known := await conversations.get(tx, found.id, lock=True)):
                    raise NotFound("There is no such conversation.")
                yield tx, known


def _on_any_account(chat: Chat) -> bool:
    """A number may have written to any. So may anyone, if the channel wasn't told its account."""
    return not chat.tenant and bool(chat.phone or not chat.account)


def actor_of(known: Conversation) -> Actor:
    """The conversation's person, by the id that the app last knew them by."""
    return Actor(known.actor or known.person, tenant=known.tenant)
