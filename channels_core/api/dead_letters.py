"""The operator's view of what could not be handled or delivered."""

from channels_core.errors import NotFound
from channels_core.runtime.runtime import Runtime
from channels_core.store import dead_letters
from channels_core.store.dead_letters import DeadLetter


class DeadLetters:
    """`bot.dead_letters`: the messages that the bot gave up handling or delivering."""

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant

    async def list(self, *, after: int = 0, limit: int = 100) -> list[DeadLetter]:
        """List dead letters, oldest first. For the next page, pass the last id as `after`."""
        return await dead_letters.after(self._runtime.db, self._tenant, after, max(limit, 0))

    async def get(self, id: int) -> DeadLetter:
        """Find a dead letter by its id. Raises NotFound."""
        for letter in await self.list(after=id - 1, limit=1) if 0 < id < 2**63 else ():
            if letter.id == id:
                return letter
        raise NotFound(f"There is no dead letter {id}.")

    async def retry(self, id: int) -> None:
        """Put a dead letter back in its queue, for a worker to try again. Raises NotFound."""
        await self._settle(id, retry=True)

    async def discard(self, id: int) -> None:
        """Delete a dead letter for good. Raises NotFound."""
        await self._settle(id, retry=False)

    async def _settle(self, id: int, *, retry: bool) -> None:
        await self.get(id)
        async with self._runtime.db.transaction() as tx:
            if not await dead_letters.settle(tx, id, retry=retry):
                raise NotFound(f"There is no dead letter {id}.")
