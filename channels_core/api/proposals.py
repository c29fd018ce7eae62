"""Deciding proposals in code. The app is trusted: no policy is consulted."""

from channels_core.errors import NotFound
from channels_core.proposal import Proposal
from channels_core.runtime.app import App
from channels_core.runtime.approvals import decide_elsewhere
from channels_core.store import proposals


class Proposals:
    def __init__(self, app: App) -> None:
        self._app = app

    async def open(self) -> list[Proposal]:
        return await proposals.still_open(self._app.db)

    async def get(self, id: str) -> Proposal:
        if not (proposal := await proposals.get(self._app.db, id)):
            raise NotFound(f"There is no proposal {id!r}.")
        return proposal

    async def approve(self, id: str, *, by: str = "app") -> bool:
        """False if it was no longer open. A worker runs the action and tells the person."""
        return await self._decide(id, True, by)

    async def reject(self, id: str, *, by: str = "app") -> bool:
        return await self._decide(id, False, by)

    async def _decide(self, id: str, approved: bool, by: str) -> bool:
        proposal = await self.get(id)
        async with self._app.db.transaction() as tx:
            return await decide_elsewhere(tx, proposal, approved, by=by, via="app")
