"""What the bot remembers of people, for the app to read and to change."""

from contextlib import suppress

from channels_core.api.addresses import Addresses, actor_of
from channels_core.errors import NotFound
from channels_core.messages import Actor
from channels_core.runtime.runtime import Runtime
from channels_core.store import facts

Person = Actor | str
"""An actor, an actor's id, or the address of a conversation with them."""


class Memory:
    """`bot.memory`: the facts that are kept about each person, by topic.

    A `person` is an `Actor`, an actor's id, or the address of a conversation with them.
    """

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant
        self._addresses = Addresses(runtime, tenant)

    async def get(self, person: Person) -> dict[str, str]:
        """Read a person's facts, by topic. The result is empty if none is kept."""
        return await facts.of(self._runtime.db, *await self._owner(person))

    async def remember(self, person: Person, topic: str, fact: str) -> None:
        """Keep a fact, in place of any on its topic. Raises BadRequest past a limit."""
        await self._require_known(person)
        owner = await self._owner(person)
        async with self._runtime.db.transaction() as tx:
            await facts.put(tx, *owner, topic, fact)

    async def forget(self, person: Person, topic: str | None = None) -> bool:
        """Delete the fact on a topic, or else all of them. False if there was none."""
        owner = await self._owner(person)
        async with self._runtime.db.transaction() as tx:
            return await facts.remove(tx, *owner, topic)

    async def _require_known(self, person: Person) -> None:
        """Who is behind a number, or whom `identify` makes of an address, shows as they write."""
        chat = None
        with suppress(ValueError):
            chat = await self._addresses.chat(person) if isinstance(person, str) else None
        if chat and (chat.phone or self._runtime.config.hooks.identify):
            known = await self._addresses.find(str(person))
            if not (known and known.actor):
                raise NotFound("Nobody has written from that address yet. Give an Actor instead.")

    async def _owner(self, person: Person) -> tuple[str | None, str]:
        if isinstance(person, Actor):
            if self._tenant and person.tenant not in (None, self._tenant):
                raise NotFound("There is no such person.")
            return self._tenant or person.tenant, person.id
        with suppress(NotFound, ValueError):  # An actor id may look like an address, and be none.
            known = await self._addresses.get(person)
            return known.tenant, actor_of(known).id
        return self._tenant, person
