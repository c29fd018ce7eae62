"""A limit on the bytes that tasks hold between them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class Exhausted(Exception):
    """Others kept what was needed for too long."""


class Budget:
    """First come, first served. One holder alone may have more than all of it."""

    def __init__(self, size: int) -> None:
        self._size, self._held = size, 0
        self._line, self._freed = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def hold(self, amount: int, *, patience: float) -> AsyncIterator[Callable[[int], None]]:
        """Wait for room, or raise Exhausted. The result corrects the amount, once it is known."""
        try:
            async with asyncio.timeout(patience), self._line:
                while self._held and self._held + amount > self._size:
                    self._freed.clear()
                    await self._freed.wait()
                self._held += amount
        except TimeoutError:
            raise Exhausted from None

        def correct(actual: int) -> None:
            nonlocal amount
            self._held, amount = self._held + actual - amount, actual
            self._freed.set()

        try:
            yield correct
        finally:
            correct(0)
