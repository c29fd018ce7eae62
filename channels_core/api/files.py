"""The files that people sent, and that were sent to them."""

from channels_core.api.addresses import Address, Addresses, actor_of
from channels_core.errors import NotFound
from channels_core.messages import Actor, Attachment, File
from channels_core.runtime.runtime import Runtime
from channels_core.store import attachments, conversations


class Files:
    """`bot.files`: the files that people sent, and that were sent to them.

    A file's id is in `Attachment.id`, and in the history's `Entry.files`.
    """

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant

    async def get(self, id: str, *, actor: Actor | None = None) -> File:
        """Read a file with its data. With `actor`, only one from that actor's own conversations.

        Raises NotFound, in the same words whether it is gone or is someone else's.
        """
        db = self._runtime.db
        if await self._reaches(id, actor) and (found := await attachments.read(db, id)):
            return found.as_file()
        raise NotFound("There is no such file.")

    async def list(self, address: Address) -> list[Attachment]:
        """List the files that a conversation still has, oldest first and without their data."""
        known = await Addresses(self._runtime, self._tenant).get(address)
        return await attachments.listed(self._runtime.db, known.id)

    async def _reaches(self, id: str, actor: Actor | None) -> bool:
        found = await attachments.find(db := self._runtime.db, id)
        home = await conversations.get(db, found[0]) if found else None
        if not home or self._tenant not in (None, home.tenant):
            return False
        return not actor or (actor.tenant, actor.id) == (home.tenant, actor_of(home).id)
