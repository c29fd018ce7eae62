"""Deciding proposals in code: as the app, which is trusted, or as a member of staff."""

from channels_core.api.deciders import is_approver, waits_for
from channels_core.errors import NotFound
from channels_core.messages import Actor
from channels_core.proposal import Proposal
from channels_core.runtime.approvals import decide_elsewhere
from channels_core.runtime.runtime import Runtime
from channels_core.store import proposals


class Proposals:
    """`bot.proposals`: the actions that wait for a decision."""

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant

    async def open(self) -> list[Proposal]:
        """List the proposals that can still be decided, oldest first."""
        return await proposals.still_open(self._runtime.db, self._tenant)

    async def get(self, id: str) -> Proposal:
        """Find a proposal by its id, in whatever state it is. Raises NotFound."""
        proposal = await proposals.get(self._runtime.db, id)
        if not (proposal and self._tenant in (None, proposal.actor.tenant)):
            raise NotFound(f"There is no proposal {id!r}.")
        return proposal

    async def approve(self, id: str, *, by: str = "app") -> bool:
        """Approve a proposal as the app. A worker then runs the action and tells the person.

        `by` is recorded as who decided. Returns False if the proposal was no longer open.
        """
        return await self._record(await self.get(id), True, by, "app")

    async def reject(self, id: str, *, by: str = "app") -> bool:
        """Reject a proposal as the app. A worker then tells the person.

        `by` is recorded as who decided. Returns False if the proposal was no longer open.
        """
        return await self._record(await self.get(id), False, by, "app")

    async def waiting_for(self, member: Actor, *, address: str | None = None) -> list[Proposal]:
        """List the open proposals that a member of staff may decide. `address` is their chat."""
        return [e for e in await self.open() if await waits_for(self._runtime, e, member, address)]

    async def decide(
        self, id: str, approved: bool, *, by: Actor, address: str | None = None
    ) -> bool:
        """Approve or reject a proposal as the member of staff `by`, whose own chat is `address`.

        Returns False if it was no longer open. Raises NotFound unless they may decide it.
        """
        if not await waits_for(self._runtime, proposal := await self.get(id), by, address):
            raise NotFound(f"There is no proposal {id!r}.")
        # The worker asks `approvers` again about a person, and not about a name.
        who = by if await is_approver(self._runtime, proposal, by) else f"staff:{by.id}"
        return await self._record(proposal, approved, who, "desk", by.name or by.id)

    async def _record(
        self, proposal: Proposal, approved: bool, by: Actor | str, via: str, name: str | None = None
    ) -> bool:
        await self._runtime.accounts.require(proposal.actor.tenant)
        async with self._runtime.db.transaction() as tx:
            return await decide_elsewhere(tx, proposal, approved, by=by, name=name, via=via)
