"""The HTML of text that is still being written."""

from channels_core import events
from channels_core.calling import call
from channels_core.surfaces.frames import Json, format_of
from channels_core.views import text_html

_GROWTH = 1.04
"""How much a passage grows before it is drawn again, so that the work is linear in its length."""
_QUICK = 2000
"""Characters that are drawn without holding up the event loop."""


class HtmlFrames:
    """Makes the `html` frames of one stream. Each draws all the text of the current passage."""

    def __init__(self) -> None:
        self._passage = events.Said("")
        self._drawn = 0

    async def before(self, event: events.Event) -> list[Json]:
        """Finish the passage, if this event ends it."""
        if isinstance(event, events.Said) and event.of == self._passage.of:
            return []
        frames = await self._draw() if len(self._passage.text) > self._drawn else []
        of = event.of if isinstance(event, events.Said) else None
        self._passage, self._drawn = events.Said("", of), 0
        return frames

    async def after(self, event: events.Event) -> list[Json]:
        """Take in the event's text."""
        if not isinstance(event, events.Said):
            return []
        self._passage = events.Said(self._passage.text + event.text, event.of)
        return await self._draw() if len(self._passage.text) >= self._drawn * _GROWTH else []

    async def _draw(self) -> list[Json]:
        text, format = self._passage.text, format_of(self._passage)
        self._drawn = len(text)
        quick = len(text) <= _QUICK
        html = text_html(text, format) if quick else await call(text_html, text, format)
        return [{"type": "html", "html": html}]
