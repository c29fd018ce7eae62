"""A component as an A2UI 1.0 surface, in the basic catalog, which every renderer has."""

from collections.abc import Iterable, Mapping
from typing import Any, assert_never
from urllib.parse import quote

import wcwidth
from ag_ui.core import ActivitySnapshotEvent

from channels_core import text
from channels_core.catalog import (
    Badge,
    Card,
    Catalog,
    Component,
    Container,
    Heading,
    Image,
    Kpi,
    KpiCards,
    Link,
    Stack,
)
from channels_core.catalog.builtins.base import WEB_URL
from channels_core.catalog.component import titled
from channels_core.errors import BadRequest
from channels_core.events import Shown
from channels_core.text import commonmark
from channels_core.text.notation import fenced
from channels_core.text.tables import as_records

VERSIONS = ("1.0", "v1.0")
"""One version. Its earlier renderers write it with a "v", and each refuses the other spelling."""
CATALOG = "https://a2ui.org/specification/v1_0/catalogs/basic/catalog.json"

_LINE = 40
"""About as many characters as fit across a phone."""
_ALIGN = {"left": "start", "center": "center", "right": "end"}


def requested(forwarded: Mapping[str, Any]) -> str | None:
    """The version that the client's renderer speaks, if it has one."""
    if (declared := forwarded.get("a2uiRendererCapabilities")) is None:
        return None
    for version in VERSIONS if isinstance(declared, dict) else ():
        match declared.get(version):
            case {"supportedCatalogIds": [*catalogs]} if CATALOG in catalogs:
                return version
    raise BadRequest(f"a2uiRendererCapabilities must list {CATALOG} under {' or '.join(VERSIONS)}.")


def activity(version: str, catalog: Catalog, shown: Shown) -> ActivitySnapshotEvent:
    surface = _Surface()
    if component := catalog.restore(shown.component):
        children = surface.component(component)
    else:
        children = surface.blocks(text.parse_mrkdwn(shown.component.fallback_text))
    root = {"id": "root", "component": "Column", "children": children}
    create = {"surfaceId": shown.id, "catalogId": CATALOG, "components": [root, *surface.flat]}
    return ActivitySnapshotEvent(
        message_id=shown.id,
        activity_type="a2ui-surface",
        content={"a2ui_operations": [{"version": version, "createSurface": create}]},
    )


class _Surface:
    """Each method adds to the flat list, and returns the ids of what it added on top."""

    def __init__(self) -> None:
        self.flat: list[dict[str, Any]] = []

    def component(self, component: Component) -> list[str]:
        match component:
            case Image(url=url, alt=alt):
                return [self._add("Image", url=url, description=alt or "")]
            case Link(text=label, url=url):
                return [self._link(label, url, "primary")]
            case Heading(text=words):
                return self.blocks((text.Heading((text.Span(" ".join(words.split())),)),))
            case KpiCards(title=title, items=items):
                pairs = [items[at : at + 2] for at in range(0, len(items), 2)]
                rows = [self._add("Row", children=[*map(self._kpi, each)]) for each in pairs]
                return [*self.blocks(titled(title)), *rows]
            case Stack(direction="row", children=parts):
                return [
                    self._add("Row", children=[e for part in parts for e in self._beside(part)])
                ]
        children = self.blocks(component.document())
        for child in component.children if isinstance(component, Container) else ():
            children += self.component(child)
        return [self._card(children)] if isinstance(component, Card) else children

    def blocks(self, document: text.Document) -> list[str]:
        return [self._block(each) for each in document]

    def _block(self, block: text.Block) -> str:
        match block:
            case text.Paragraph():
                return self._paragraph(block.spans)
            case text.Heading():
                return self._add("Text", text=f"{'#' * block.level} {_markdown(block.spans)}")
            case text.Code():
                return self._add("Text", text=fenced(block.text))
            case text.Blockquote():
                return self._card(self.blocks(block.blocks))
            case text.Items():
                return self._add("Column", children=[self._item(each) for each in block.items])
            case text.Table():
                return self._add("Column", children=self._table(block))
            case text.Rule():
                return self._add("Divider")
            case _:
                assert_never(block)

    def _item(self, item: text.Item) -> str:
        mark = item.marker()
        body = self._add("Column", children=self.blocks(item.blocks), weight=1)
        return self._add("Row", children=[self._add("Text", text=commonmark.escape(mark)), body])

    def _paragraph(self, spans: text.Spans) -> str:
        """Text has no links, so each address follows it as a button."""
        urls = dict.fromkeys(e.url for e in spans if e.url and WEB_URL.fullmatch(e.url))
        words = self._text(tuple(e._replace(url=None) if e.url in urls else e for e in spans))
        links = [self._link(url, url, "default") for url in urls]
        return self._add("Column", children=[words, *links], align="start") if links else words

    def _link(self, label: str, url: str, variant: str) -> str:
        opens = {"@call": "openUrl", "args": {"url": quote(url, safe="%/:?#[]@!$&'()*+,;=")}}
        child = self._text((text.Span(label),))
        return self._add("Button", child=child, variant=variant, action={"functionCall": opens})

    def _table(self, table: text.Table) -> list[str]:
        """Each row is laid out alone, so a cell that overflows would put the rest under the wrong
        headings. A table with no room for its words is a paragraph for each row."""
        widths = [max(map(_room, cells)) for cells in zip(table.header, *table.rows, strict=True)]
        if sum(widths) + len(widths) > _LINE:
            return self.blocks(as_records(table))

        def row(cells: Iterable[text.Spans]) -> str:
            ids = [
                self._add("Column", children=[self._text(cell)], weight=width, align=_ALIGN[side])
                for cell, width, side in zip(cells, widths, table.align, strict=True)
            ]
            return self._add("Row", children=ids)

        header = (tuple(span._replace(bold=True) for span in cell) for cell in table.header)
        return [row(header), self._add("Divider"), *map(row, table.rows)]

    def _kpi(self, kpi: Kpi) -> str:
        lines = (kpi.label, kpi.figure, kpi.change, kpi.hint)
        spans = [text.Span(each, bold=at == 1) for at, each in enumerate(lines) if each]
        card = self._card([self._text((each,)) for each in spans])
        return self._add("Column", children=[card], weight=1)

    def _beside(self, component: Component) -> list[str]:
        """In a row, what is small keeps its own width, and the rest share what is left."""
        drawn = self.component(component)
        small = isinstance(component, Badge | Link)
        return drawn if small else [self._add("Column", children=drawn, weight=1)]

    def _text(self, spans: text.Spans) -> str:
        return self._add("Text", text=_markdown(spans))

    def _card(self, children: list[str]) -> str:
        return self._add("Card", child=self._add("Column", children=children))

    def _add(self, component: str, **props: Any) -> str:
        self.flat.append({"id": (id := f"c{len(self.flat)}"), "component": component, **props})
        return id


def _room(cell: text.Spans) -> int:
    """The characters that a cell needs: a short one stays whole, and a longer one wraps."""
    words = "".join(f"{span.text} {span.url}" if span.url else span.text for span in cell)
    return max(2, min(wcwidth.width(words), _LINE // 2), *map(wcwidth.width, words.split()))


def _markdown(spans: text.Spans) -> str:
    """A2UI's Text is Markdown without links, so an address is written out."""
    return commonmark.inline(spans, links=False)
