"""Signs of life while a turn runs: typing, and drafts of the answer."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from channels_core.channel import Drafts, Types
from channels_core.errors import RetryLater
from channels_core.messages import Message
from channels_core.runtime.app import feature
from channels_core.runtime.background import Background
from channels_core.runtime.channel_outlet import ChannelOutlet
from channels_core.runtime.exchange import Exchange
from channels_core.text import Document

_OVERTAKE_SECONDS = 0.5
"""How long a reply waits for a call still in flight, which would otherwise show after it."""


@asynccontextmanager
async def presence(x: Exchange, background: Background) -> AsyncIterator[None]:
    if not isinstance(x.outlet, ChannelOutlet):
        yield
        return
    signs = _Signs(x.outlet, x.messages[-1], background)
    signs.start()
    try:
        yield
    finally:
        await signs.stop()


class _Signs:
    def __init__(self, outlet: ChannelOutlet, message: Message, background: Background) -> None:
        self._outlet, self._message, self._background = outlet, message, background
        self._loop = asyncio.get_running_loop()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._calls: dict[str, asyncio.Task[None]] = {}
        self._drafted: Document = ()
        self._last_call = 0.0

    def start(self) -> None:
        channel = self._outlet.channel
        if types := feature(channel, Types):
            self._repeat(
                "typing", lambda: types.typing(self._message), channel.limits.typing_seconds * 0.8
            )
        drafts = feature(channel, Drafts)
        if drafts and (interval := drafts.draft_interval(self._message.chat)):
            self._outlet.streaming = True
            self._repeat("draft", lambda: self._draft(drafts), interval)

    async def stop(self) -> None:
        for timer in self._timers.values():
            timer.cancel()
        patience = self._last_call + _OVERTAKE_SECONDS - self._loop.time()
        if patience > 0 and (busy := [call for call in self._calls.values() if not call.done()]):
            await asyncio.wait(busy, timeout=patience)

    def _repeat(
        self, name: str, call: Callable[[], Coroutine[Any, Any, None]], every: float
    ) -> None:
        if name not in self._calls or self._calls[name].done():
            self._calls[name] = self._background.start(call())
            self._last_call = self._loop.time()
        self._timers[name] = self._loop.call_later(every, self._repeat, name, call, every)

    async def _draft(self, drafts: Drafts) -> None:
        if (document := await self._outlet.draft()) and document != self._drafted:
            self._drafted = document
            try:
                await drafts.draft(self._message, document)
            except RetryLater:  # Leave what is left of the rate limit to the answer itself.
                self._timers["draft"].cancel()
