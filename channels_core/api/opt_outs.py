"""Who has asked not to be written to."""

from typing import get_args

from channels_core.api.addresses import Address, Addresses
from channels_core.errors import BadRequest
from channels_core.messages import Chat
from channels_core.runtime.runtime import Runtime
from channels_core.store import opt_outs, timers
from channels_core.store.opt_outs import Scope


class OptOuts:
    """`bot.opt_outs`: who has asked not to be written to.

    The scope "all" stops every message that the app starts, and "marketing" only its marketing.
    """

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._addresses = runtime, Addresses(runtime, tenant)

    async def get(self, address: Address) -> Scope | None:
        """Read what a person has opted out of: "all", "marketing", or None for nothing."""
        if isinstance(found := await self._addresses.resolve(address), Chat):
            names = opt_outs.names_in((await self._addresses.channel(found)).platform, found)
        else:
            names = opt_outs.names_of(found)
        return await opt_outs.get(self._runtime.db, found.tenant, names)

    async def set(self, address: Address, scope: Scope | None) -> None:
        """Record an opt-out that was given elsewhere, or lift one with None. Nothing is sent."""
        if scope not in (None, *get_args(Scope)):
            raise BadRequest(f'An opt-out is "all", "marketing" or None, not {scope!r}.')
        found = await self._addresses.resolve(address)
        async with self._addresses.locked(found) as (tx, known):
            if scope != "all":
                await opt_outs.lift(tx, known, "all", "marketing")
            if scope:
                await timers.opt_out(tx, known, scope)
