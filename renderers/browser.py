"""One warm Chromium and a few reused tabs: started on first need, replaced after any fault."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from renderers.chromium import launch, start_playwright
from renderers.tab import Tab

if TYPE_CHECKING:
    import playwright.async_api

logger = logging.getLogger(__name__)

T = TypeVar("T")

_TABS = 4
_CLOSE_SECONDS = 2
_USES = 200
"""A tab is closed after this many documents, which gives back the memory that it has gathered."""


class _Process:
    """One life of the browser."""

    def __init__(self, path: str | Path | None, timeout: float) -> None:
        self.idle: list[Tab] = []
        self._exits = AsyncExitStack()
        self.started = asyncio.create_task(self._start(path, timeout))

    async def _start(
        self, path: str | Path | None, seconds: float
    ) -> "playwright.async_api.Browser":
        driver = await start_playwright()
        self._exits.push_async_callback(driver.stop)
        return await launch(driver, path, seconds)

    async def use(self, job: Callable[[Tab], Awaitable[T]]) -> T:
        # Shielded, since other jobs wait for the same start.
        browser = await asyncio.shield(self.started)
        tab = self.idle.pop() if self.idle else await Tab.open(browser)
        result = await job(tab)
        if tab.uses < _USES:
            self.idle.append(tab)
        else:
            await tab.close()
        return result

    async def stop(self) -> None:
        # Whoever met the fault has reported it.
        with suppress(Exception):
            browser = await self.started
            # The driver gives a browser half a minute to close, but kills one that is asked twice.
            await asyncio.wait_for(browser.close(), _CLOSE_SECONDS)
        with suppress(Exception):
            await self._exits.aclose()


class Browser:
    def __init__(self, path: str | Path | None, timeout: float) -> None:
        self._path = path
        self._timeout = timeout
        self._process: _Process | None = None
        self._slots = asyncio.Semaphore(_TABS)
        self._tasks: set[asyncio.Task[object]] = set()

    async def run(self, job: Callable[[Tab], Awaitable[T]]) -> T:
        """Do a job in a tab. Raises TimeoutError once the limit has passed, waiting included."""
        slots = self._slots
        async with asyncio.timeout(self._timeout):
            await slots.acquire()
            # A task of its own, so that a caller who gives up leaves no tab half used.
            task = self._spawn(self._attempts(job))
            task.add_done_callback(lambda _: slots.release())
            return await asyncio.shield(task)

    async def close(self) -> None:
        """Let running jobs end, and stop the browser. A later job starts it again."""
        while self._tasks or self._process:
            if self._process and not self._tasks:
                self._retire(self._process)
            await asyncio.wait(self._tasks)
        self._slots = asyncio.Semaphore(_TABS)  # The next job may run in another event loop.

    async def _attempts(self, job: Callable[[Tab], Awaitable[T]]) -> T:
        async with asyncio.timeout(self._timeout):
            if self._process:
                # It may have died since its last job, or be stopped now for another job's fault.
                with suppress(Exception):
                    return await self._attempt(job)
                logger.warning("The browser failed; starting another")
            return await self._attempt(job)

    async def _attempt(self, job: Callable[[Tab], Awaitable[T]]) -> T:
        process = self._process = self._process or _Process(self._path, self._timeout)
        try:
            return await process.use(job)
        except BaseException:
            self._retire(process)
            raise

    def _retire(self, process: _Process) -> None:
        if self._process is process:
            self._process = None
            self._spawn(process.stop())

    def _spawn(self, work: Awaitable[T]) -> "asyncio.Task[T]":
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: "asyncio.Task[object]") -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # Its caller, if still there, raises it.
