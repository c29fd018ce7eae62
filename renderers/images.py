"""What an app passes as `images=`, and calls to render a component itself."""

import asyncio
import re
from collections.abc import Mapping
from pathlib import Path

from channels_core.catalog import Catalog, Chart, Component, DataTable, Presentation, Tree
from channels_core.errors import ConfigError
from channels_core.messages import File
from channels_core.text import Table, parse_mrkdwn
from renderers.browser import Browser
from renderers.tab import Tab
from renderers.theme import Theme
from renderers.views import Views

_MOST_PAGES = 4
"""More pictures than this would bury the chat, and on WhatsApp each one is billed."""

Subject = Component | Presentation | Table


class Images:
    """Sends components as pictures: those named, or else tables and charts.

    `templates` gives components their own Jinja HTML, and makes pictures of them too.
    """

    def __init__(
        self,
        *components: type[Component],
        templates: Mapping[type[Component], str] | None = None,
        theme: Theme | None = None,
        chromium: str | Path | None = None,
        timeout: float = 20,
    ) -> None:
        if timeout <= 0:
            raise ConfigError("The `timeout` of Images must be more than 0 seconds.")
        self._drawn = (*(components or (DataTable, Chart)), *(templates or ()))
        self._catalog = Catalog(self._drawn)
        self._views = Views(theme or Theme(), templates or {})
        self._browser = Browser(chromium, timeout)
        self.chromium = chromium

    def draws(self, component: type[Component]) -> bool:
        return issubclass(component, self._drawn)

    async def draw(self, subject: Subject) -> list[File]:
        """What a chat gets: a few pictures, or else one PDF."""
        name = _file_name(subject)

        async def files(tab: Tab) -> list[File]:
            layout = await tab.load(html, most_pages=_MOST_PAGES)
            if not layout.pages:
                return [File(await tab.pdf(layout), f"{name}.pdf", "application/pdf")]
            pages = await tab.png(layout)
            names = [f"{name}-{n + 1}" for n in range(len(pages))] if pages[1:] else [name]
            return [File(p, f"{n}.png", "image/png") for p, n in zip(pages, names, strict=True)]

        html = await asyncio.to_thread(self.html, subject)
        return await self._browser.run(files)

    def html(self, subject: Subject) -> str:
        """A whole page that loads nothing. A stored component that has drifted shows its text."""
        match subject:
            case Presentation():
                restored = self._catalog.restore(subject)
                return self._views.page(restored or parse_mrkdwn(subject.fallback_text))
            case Tree():
                return self._views.page(self._catalog.assemble(subject))
            case Table():
                return self._views.page((subject,))
        return self._views.page(subject)

    async def png(self, subject: Subject) -> list[bytes]:
        """One picture for each page, however many there are."""

        async def pages(tab: Tab) -> list[bytes]:
            return await tab.png(await tab.load(html))

        html = await asyncio.to_thread(self.html, subject)
        return await self._browser.run(pages)

    async def pdf(self, subject: Subject) -> bytes:
        async def document(tab: Tab) -> bytes:
            return await tab.pdf(await tab.load(html, most_pages=0))

        html = await asyncio.to_thread(self.html, subject)
        return await self._browser.run(document)

    async def close(self) -> None:
        """Stop the browser, if one was started. A `Bot` does this when it stops."""
        await self._browser.close()


def _file_name(subject: Subject) -> str:
    title = getattr(subject, "title", None)
    words = re.findall(r"\w+", title) if isinstance(title, str) else []
    return "-".join(words)[:60] or getattr(subject, "component_name", "Table")
