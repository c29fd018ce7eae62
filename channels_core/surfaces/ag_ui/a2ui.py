"""A component as an A2UI 1.0 surface, in the basic catalog, which every renderer has."""

import re
from collections.abc import Mapping
from typing import Any, assert_never

from ag_ui.core import ActivitySnapshotEvent

from channels_core import text
from channels_core.catalog import Card, Catalog, Component, Container, Image, Stack
from channels_core.errors import BadRequest
from channels_core.events import Shown

VERSION = "v1.0"
CATALOG = "https://a2ui.org/specification/v1_0/catalogs/basic/catalog.json"

_MARKUP = re.compile(
    r"[\\`*_~\[<|]|&(?=#?\w+;)|^ *\d+(?=[.)](\s|$))|^ *(?=>|#+(\s|$)|[-+=]+(\s|$))", re.MULTILINE
)


def requested(forwarded: Mapping[str, Any]) -> bool:
    match forwarded.get("a2uiRendererCapabilities"):
        case None:
            return False
        case {"v1.0": {"supportedCatalogIds": [*catalogs]}} if CATALOG in catalogs:
            return True
    raise BadRequest(f"a2uiRendererCapabilities must list {CATALOG} under {VERSION}.")


def activity(shown: Shown, catalog: Catalog) -> ActivitySnapshotEvent:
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
        content={"a2ui_operations": [{"version": VERSION, "createSurface": create}]},
    )


class _Surface:
    """Each method adds to the flat list, and returns the ids of what it added on top."""

    def __init__(self) -> None:
        self.flat: list[dict[str, Any]] = []

    def component(self, component: Component) -> list[str]:
        if isinstance(component, Image):
            return [self._add("Image", url=component.url, description=component.alt or "")]
        children = self.blocks(component.document())
        for child in component.children if isinstance(component, Container) else ():
            children.append(self._add("Column", children=self.component(child)))
        if isinstance(component, Card):
            return [self._card(children)]
        if isinstance(component, Stack) and component.direction == "row":
            return [self._add("Row", children=children)]
        return children

    def blocks(self, document: text.Document) -> list[str]:
        return [self._block(each) for each in document]

    def _block(self, block: text.Block) -> str:
        match block:
            case text.Paragraph():
                return self._add("Text", text=_markdown(block.spans))
            case text.Heading():
                return self._add("Text", text=f"{'#' * block.level} {_markdown(block.spans)}")
            case text.Code():
                fence = _fence(block.text, 3)
                return self._add("Text", text=f"{fence}\n{block.text}\n{fence}")
            case text.Blockquote():
                return self._card(self.blocks(block.blocks))
            case text.Items():
                return self._add("Column", children=[self._item(each) for each in block.items])
            case text.Table():
                rows = [self._row(block.header), self._add("Divider"), *map(self._row, block.rows)]
                return self._add("Column", children=rows)
            case text.Rule():
                return self._add("Divider")
            case _:
                assert_never(block)

    def _item(self, item: text.Item) -> str:
        mark = "•" if item.number is None else f"{item.number}."
        mark = {None: mark, True: "☑", False: "☐"}[item.checked]
        body = self._add("Column", children=self.blocks(item.blocks), weight=1)
        return self._add("Row", children=[self._add("Text", text=_escape(mark)), body])

    def _row(self, cells: tuple[text.Spans, ...]) -> str:
        ids = [self._add("Text", text=_markdown(each), weight=1) for each in cells]
        return self._add("Row", children=ids)

    def _card(self, children: list[str]) -> str:
        return self._add("Card", child=self._add("Column", children=children))

    def _add(self, component: str, **props: Any) -> str:
        self.flat.append({"id": (id := f"c{len(self.flat)}"), "component": component, **props})
        return id


def _markdown(spans: text.Spans) -> str:
    """A2UI's Text is Markdown without links, so an address is written out."""
    written = ""
    for span in spans:
        words = span.text.strip()
        before, _, after = span.text.partition(words) if words else (span.text, "", "")
        body = f"{_fence(words, 1)} {words} {_fence(words, 1)}" if span.code else _escape(words)
        marks = "~~" * span.strike + "**" * span.bold + "*" * span.italic
        link = f" ({_escape(span.url)})" if span.url and span.url != words else ""
        written += before + (marks + body + marks[::-1] if words else "") + link + after
    return written.strip().replace("\n", "  \n")


def _escape(words: str) -> str:
    """A sign gets a backslash before it. What leads up to a block's marker gets one after it."""

    def escaped(found: re.Match[str]) -> str:
        leads_up = not found[0].strip(" ") or found[0][-1].isdigit()
        return f"{found[0]}\\" if leads_up else f"\\{found[0]}"

    return _MARKUP.sub(escaped, words)


def _fence(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])
