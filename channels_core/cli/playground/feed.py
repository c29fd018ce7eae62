"""What has happened so far, for every page that is open or opens later."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import Any

from channels_core.messages import File


class Feed:
    """The playground's events. A page that opens late gets the earlier ones first."""

    def __init__(self) -> None:
        self._events: list[str] = []
        self._pages: set[asyncio.Queue[str]] = set()

    def begin(self, kind: str, **fields: Any) -> None:
        """Forget everything: this event starts the page afresh."""
        self._events.clear()
        self.publish(kind, **fields)

    def publish(self, kind: str, **fields: Any) -> None:
        """Keep an event, and send it to every open page."""
        event = json.dumps({"kind": kind, "at": time.time(), **fields}, default=_described)
        self._events.append(event)
        for page in self._pages:
            page.put_nowait(event)

    async def stream(self) -> AsyncIterator[str]:
        """As server-sent events."""
        page: asyncio.Queue[str] = asyncio.Queue()
        for event in self._events:
            page.put_nowait(event)
        self._pages.add(page)
        try:
            yield "retry: 300\n\n"
            while True:
                yield f"data: {await page.get()}\n\n"
        finally:
            self._pages.remove(page)


def _described(value: object) -> str:
    return f"<{value.name}, {len(value.data)} bytes>" if isinstance(value, File) else str(value)
