"""What an app passes as `images=`, and calls to render a component itself."""

import re
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TypeVar

from channels_core.calling import compute
from channels_core.catalog import Catalog, Chart, Component, DataTable, Presentation, Tree
from channels_core.errors import ConfigError
from channels_core.messages import File
from channels_core.text import Document, Table, parse_mrkdwn
from renderers.browser import Browser
from renderers.pages import Pages, title_of
from renderers.spreadsheet import XLSX, spreadsheet
from renderers.tab import Layout, Tab
from renderers.theme import Theme

_MOST_PAGES = 4
"""More pictures than this would bury the chat, and on WhatsApp each one is billed."""
_MOST_CELLS = 5_000
_MOST_CHARACTERS = 200_000
"""Past either, a table is dozens of pages that nobody reads, and the browser takes 20 kB a cell."""

Subject = Component | Presentation | Table | Document
T = TypeVar("T")


class Images:
    """Draws components as pictures for chats: `Bot(images=Images())`.

    The `components` that are named become pictures, and by default those are tables and charts.
    `templates` gives classes their own Jinja HTML, and makes pictures of them too. `chromium` is
    the browser's path, and `timeout` is how many seconds one component may take.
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
        self._pages = Pages(theme or Theme(), templates or {})
        self._browser = Browser(chromium, timeout)
        self.chromium = chromium

    def draws(self, component: type[Component]) -> bool:
        """Say whether a component of this class is sent as a picture."""
        return issubclass(component, self._drawn)

    async def draw(self, subject: Subject) -> list[File]:
        """Return the files that a chat gets for the subject.

        They are up to four pictures, or else one PDF, or for a vast table one spreadsheet.
        """
        shown = await compute(self._resolve, subject)
        name = "-".join(re.findall(r"\w+", title_of(shown)))[:60]
        name = name or (shown.component_name if isinstance(shown, Component) else "Table")
        if table := await compute(self._vast_table, shown):
            return [File(await compute(spreadsheet, table), f"{name}.xlsx", XLSX)]

        async def files(tab: Tab, layout: Layout) -> list[File]:
            if not layout.pages:
                return [File(await tab.pdf(layout), f"{name}.pdf", "application/pdf")]
            pages = await tab.png(layout)
            return [
                File(page, f"{name}-{number}.png" if pages[1:] else f"{name}.png", "image/png")
                for number, page in enumerate(pages, 1)
            ]

        return await self._take(shown, files, most_pages=_MOST_PAGES)

    def html(self, subject: Subject) -> str:
        """Return the subject as a whole HTML page that loads nothing. This needs no browser.

        A stored component whose class is unknown or has changed is shown as its text.
        """
        return self._pages.page(self._resolve(subject))

    async def png(self, subject: Subject) -> list[bytes]:
        """Return the subject as PNG pictures, one for each page, however many there are."""
        return await self._take(subject, Tab.png, most_pages=None)

    async def pdf(self, subject: Subject) -> bytes:
        """Return the subject as one PDF."""
        return await self._take(subject, Tab.pdf, most_pages=0)

    async def close(self) -> None:
        """Stop the browser, if one was started. A `Bot` does this when it stops."""
        await self._browser.close()

    def _resolve(self, subject: Subject) -> Component | Document:
        match subject:
            case Presentation():
                return self._catalog.restore(subject) or parse_mrkdwn(subject.fallback_text)
            case Tree():
                return self._catalog.assemble(subject)
            case Table():
                return (subject,)
        return subject

    def _vast_table(self, shown: Component | Document) -> Table | None:
        match shown:
            # A template may hide what the rows hold.
            case DataTable() if not self._pages.has_template(shown):
                table = shown.table()
            case (Table() as table,):
                pass
            case _:
                return None
        texts = (span.text for row in table.rows for cell in row for span in cell)
        many = len(table.rows) * len(table.header) > _MOST_CELLS
        return table if many or sum(map(len, texts)) > _MOST_CHARACTERS else None

    async def _take(
        self,
        subject: Subject,
        take: Callable[[Tab, Layout], Awaitable[T]],
        *,
        most_pages: int | None,
    ) -> T:
        pages = self._pages
        blank, sheet = await compute(lambda: (pages.blank, pages.sheet(self._resolve(subject))))

        async def job(tab: Tab) -> T:
            return await take(tab, await tab.load(blank, sheet, most_pages=most_pages))

        return await self._browser.run(job)
