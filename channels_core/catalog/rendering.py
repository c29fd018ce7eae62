"""How a stored component, or a table in prose, goes out on a channel."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, Protocol

from channels_core.calling import call
from channels_core.catalog.builtins import BUILTINS, Chart, DataTable, Image, Link
from channels_core.catalog.capabilities import Capabilities
from channels_core.catalog.catalog import Catalog
from channels_core.catalog.component import Component, Container, Presentation
from channels_core.catalog.forms import Buttons, LinkButton, ReplyForm
from channels_core.catalog.links import links
from channels_core.errors import ConfigError
from channels_core.messages import File
from channels_core.text import Block, Document, Table, fits_phone, parse_mrkdwn, with_files

logger = logging.getLogger(__name__)

Renderer = Callable[[Any], Any]
"""Takes a component; returns, or resolves to, mrkdwn, a form, or a list of those."""

_AT_HOME_IN_TEXT = frozenset(BUILTINS) - {DataTable, Chart, Image}

_MOST_ROWS = 99
"""Even a channel that draws tables gets a longer one as files, where there are pictures."""
_LONG = 4000
"""From this many characters of text, the work on a component leaves the event loop."""


class Pictures(Protocol):
    """What `Bot(images=…)` needs in order to draw components. `renderers.Images` is one."""

    def draws(self, component: type[Component]) -> bool:
        """Say whether this class goes out as a picture. If DataTable does, so do wide tables."""

    async def draw(self, subject: Component | Table) -> list[File]:
        """Return the files that show the subject. If this raises, its text is sent instead."""

    async def close(self) -> None:
        """Release what drawing needed."""


class Renderers:
    """Chooses how a component goes out on a channel: by its renderer, as a picture or as text."""

    def __init__(
        self,
        catalog: Catalog,
        pictures: Pictures | None = None,
        photos: Callable[[str], Awaitable[File | None]] | None = None,
    ) -> None:
        """`photos` gives the picture at an `Image`'s address, or None if that stays a link."""
        self._photos = photos
        self._catalog = catalog
        self._pictures = pictures
        self._renderers: dict[tuple[str, str], Renderer] = {}

    def add(self, component: type[Component], channel: str, function: Renderer) -> None:
        """Register a component's renderer for one channel, and add the component to the catalog."""
        self._catalog.add(component)
        key = (component.component_name, channel)
        if key in self._renderers:
            raise ConfigError(f"{component.component_name} already has a renderer for {channel}.")
        self._renderers[key] = function

    def drawable(self, channel_names: Sequence[str], *, tables: bool = False) -> Capabilities:
        """Return the components that a channel shows as they are meant to be seen.

        `tables` says that the channel draws tables itself.
        """
        return Capabilities.of(
            *(
                each
                for each in self._catalog
                if each in _AT_HOME_IN_TEXT
                or self._renderer(each, channel_names)
                or (tables and each is DataTable)
                or (self._photos and each is Image)
                or (self._pictures and self._pictures.draws(each))
            )
        )

    async def render(
        self, presentation: Presentation, channel_names: Sequence[str], *, tables: bool = False
    ) -> list[ReplyForm]:
        """Return the messages that show a stored component on a channel.

        It never raises. If rendering fails, or the class has changed, the result is the stored
        text.
        """
        stored = presentation.fallback_text
        run = call if len(stored) > _LONG else _at_once
        try:
            component = await run(self._catalog.restore, presentation)
            if component and not self._has_only_fallback(component, channel_names):
                return _joined(await self._forms(component, channel_names, run, tables))
        except Exception:
            logger.exception("Rendering %s failed; sending its text", presentation.name)
        return _joined([await run(parse_mrkdwn, stored)])

    async def illustrate(self, document: Document, *, tables: bool = False) -> list[ReplyForm]:
        """Return prose as messages, with its embedded files and a picture of each wide table."""
        pictures = self._pictures if self._pictures and self._pictures.draws(DataTable) else None
        forms: list[ReplyForm] = []
        for each in with_files(document):
            if isinstance(each, File):
                forms.append(each)
            elif (
                pictures
                and isinstance(each, Table)
                and _needs_picture(each, tables)
                and not fits_phone(each)
            ):
                forms += await self._picture(pictures, each, (each,))
            else:
                forms.append((each,))
        return _joined(forms)

    def _renderer(self, component: type[Component], names: Sequence[str]) -> Renderer | None:
        found = (self._renderers.get((component.component_name, name)) for name in names)
        return next(filter(None, found), None)

    def _has_only_fallback(self, component: Component, names: Sequence[str]) -> bool:
        kind = type(component)
        return not (
            kind.document is not Component.document
            or isinstance(component, Container)
            or self._renderer(kind, names)
            or (self._pictures and self._pictures.draws(kind))
        )

    async def _forms(
        self, component: Component, names: Sequence[str], run: Callable[..., Any], tables: bool
    ) -> list[ReplyForm]:
        if renderer := self._renderer(type(component), names):
            return _read(await call(renderer, component))
        if isinstance(component, Image) and (photo := await self._photo(component)):
            return [photo]
        as_text = isinstance(component, DataTable) and not _needs_picture(component, tables)
        if self._pictures and self._pictures.draws(type(component)) and not as_text:
            return await self._picture(self._pictures, component, await run(_text, component))
        if isinstance(component, Link):
            return [LinkButton((), component.text, component.url)]
        forms: list[ReplyForm] = [await run(component.document)]
        for child in component.children if isinstance(component, Container) else ():
            forms += await self._forms(child, names, run, tables)
        return forms

    async def _photo(self, image: Image) -> File | None:
        try:
            photo = await self._photos(image.url) if self._photos else None
        except Exception as error:
            logger.warning("Fetching a picture failed; sending its link. %r", error)
            return None
        return photo and replace(photo, caption=image.alt or "")

    async def _picture(
        self, pictures: Pictures, subject: Component | Table, text: Document
    ) -> list[ReplyForm]:
        try:
            return [*await pictures.draw(subject), await call(links, text)]
        except Exception as error:
            name, trace = type(subject).__name__, not isinstance(error, ConfigError)
            logger.error("Drawing a %s failed; sending its text. %s", name, error, exc_info=trace)
            return [text]


def _needs_picture(table: Table | DataTable, drawn_by_channel: bool) -> bool:
    return len(table.rows) > (_MOST_ROWS if drawn_by_channel else 0)


async def _at_once(function: Callable[..., Any], /, *args: Any) -> Any:
    return function(*args)


def _text(component: Component) -> Document:
    return tuple(block for each in component.walk() for block in each.document())


def _read(result: object) -> list[ReplyForm]:
    match result:
        case str():
            return [parse_mrkdwn(result)]
        case File() | Buttons() | LinkButton():
            return [result]
        case list() | tuple():
            return [form for each in result for form in _read(each)]
        case _ if isinstance(result, Block):
            return [(result,)]
    raise TypeError(f"A renderer returns text, a form or a list, not {type(result).__name__}.")


def _joined(forms: Iterable[ReplyForm]) -> list[ReplyForm]:
    """Neighbouring texts as one, and no empty ones."""
    joined: list[ReplyForm] = []
    for kind, group in groupby(filter(None, forms), type):
        run: list[Any] = list(group)
        joined += [tuple(chain.from_iterable(run))] if kind is tuple else run
    return joined
