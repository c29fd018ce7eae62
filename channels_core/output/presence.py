"""Signs of life while a turn runs: typing, and drafts of the answer."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from channels_core.accounts import feature
from channels_core.background import Background
from channels_core.channel import Channel, Drafts, Streams, Types
from channels_core.errors import DeliveryError, RetryLater
from channels_core.messages import Message
from channels_core.text import Document

OVERTAKE_SECONDS = 0.5
"""How long a reply waits for a call still in flight, which would otherwise show after it."""


@dataclass(slots=True)
class Streamed:
    """The message in which an answer grows, on a channel that `Streams`."""

    id: str | None
    """Empty if one may have been posted, and None if none was."""
    remember: Callable[[str], Awaitable[None]]
    """Stores the id, so that a turn which is resumed goes on in the same message."""


class Presence:
    """While it is entered, the author of `message` sees that an answer is coming."""

    def __init__(
        self,
        channel: Channel,
        message: Message,
        background: Background,
        unfinished: Callable[[], Awaitable[Document]],
        streamed: Streamed | None,
    ) -> None:
        self._channel, self._message, self._background = channel, message, background
        self._unfinished, self._streamed = unfinished, streamed
        self._loop = asyncio.get_running_loop()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._calls: dict[str, asyncio.Task[None]] = {}
        self._drafted: Document = ()
        self._last_call = 0.0
        self._streams = feature(channel, Streams) if streamed else None
        drafts = self._streams or feature(channel, Drafts)
        self.draft_interval = drafts and drafts.draft_interval(message.chat)

    async def __aenter__(self) -> None:
        channel = self._channel
        if types := feature(channel, Types):
            every = channel.limits.typing_seconds * 0.8
            typing = partial(types.typing, self._message)
            if after := channel.limits.typing_after:
                later = self._loop.call_later(after, self._repeat, "typing", typing, every)
                self._timers["typing"] = later
            else:
                self._repeat("typing", typing, every)
        if self.draft_interval:
            self._repeat("draft", self._draft, self.draft_interval)

    async def __aexit__(self, *_: object) -> None:
        for timer in self._timers.values():
            timer.cancel()
        if self._streams and (edit := self._calls.get("draft")):
            await asyncio.wait([edit])  # A late one would write over the finished answer.
            with suppress(DeliveryError):
                await self._find(self._streams)
        patience = self._last_call + OVERTAKE_SECONDS - self._loop.time()
        if patience > 0 and (busy := [call for call in self._calls.values() if not call.done()]):
            await asyncio.wait(busy, timeout=patience)

    def _repeat(
        self, name: str, call: Callable[[], Coroutine[Any, Any, None]], every: float
    ) -> None:
        if name not in self._calls or self._calls[name].done():
            self._calls[name] = self._background.start(call())
            self._last_call = self._loop.time()
        self._timers[name] = self._loop.call_later(every, self._repeat, name, call, every)

    async def _draft(self) -> None:
        if (document := await self._unfinished()) and document != self._drafted:
            self._drafted = document
            try:
                await self._show(document)
            except RetryLater:  # Leave what is left of the rate limit to the answer itself.
                self._timers["draft"].cancel()

    async def _find(self, streams: Streams) -> None:
        if self._streamed and self._streamed.id == "":
            self._streamed.id = await streams.find_streamed(self._message)

    async def _show(self, document: Document) -> None:
        if self._streams and (streamed := self._streamed):
            await self._find(self._streams)
            if streamed.id is None:
                streamed.id = ""
                await streamed.remember("")
            id = await self._streams.stream(self._message, document, streamed.id or None)
            if id and id != streamed.id:
                streamed.id = id
                await streamed.remember(id)
        elif drafts := feature(self._channel, Drafts):
            await drafts.draft(self._message, document)
