"""What is left of the burst window, for a job that was taken before it closed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress

from channels_core.store import jobs

_GRACE_SECONDS = 0.25
"""An answer that is ready so soon after the window needs no more typing or draft ahead of it."""


class Overtaken(jobs.LeaseLost):
    """The person wrote again, or staff took over. The work is back in the inbox."""


class Window:
    """Whatever acts for a job waits for this. It is closed from the start, but for a head start."""

    quiet: asyncio.Task[bool] | None = None
    """Ends with the window, and says whether the job still stands."""
    guessed = False
    """Whether the model was asked meanwhile."""

    async def closed(self) -> None:
        """Wait until the job may act. Raises Overtaken if it never may."""
        if self.quiet and not await asyncio.shield(self.quiet):
            raise Overtaken

    def then(self, shown: AbstractAsyncContextManager[None]) -> AbstractAsyncContextManager[None]:
        """`shown`, entered only once the window has closed."""
        return self._later(shown) if self.quiet else shown

    @asynccontextmanager
    async def _later(self, shown: AbstractAsyncContextManager[None]) -> AsyncIterator[None]:
        async def enter() -> None:
            with suppress(Exception):  # The turn hears of it from its own `closed`.
                await self.closed()
                await asyncio.sleep(_GRACE_SECONDS)
                await stack.enter_async_context(shown)

        async with AsyncExitStack() as stack:
            entering = asyncio.create_task(enter())
            try:
                yield
            finally:
                entering.cancel()
