"""What the writers of flat text share: lists, headings and tables as lines of a message."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, assert_never

from channels_core.text.characters import sendable
from channels_core.text.links import spell_out_links
from channels_core.text.tables import as_grid, as_records, fits_phone
from channels_core.text.tree import (
    Block,
    Blockquote,
    Code,
    Document,
    Heading,
    Item,
    Items,
    Paragraph,
    Rule,
    Span,
    Spans,
    Table,
    text_of,
)

_INDENT = "   "
_RULE = (Span("──────────"),)


class Passage(NamedTuple):
    """A paragraph or a monospace block, in its place."""

    gap: str
    """The line breaks before it."""
    margin: str
    """Indentation, and a bullet or number."""
    content: Spans | Code
    quoted: bool


def adapt(
    document: Document,
    *,
    spans: Callable[[Spans], Spans],
    keep_table: Callable[[Table], bool] = fits_phone,
) -> Document:
    """Pass all text through `spans`, and turn the tables that can't be kept into records."""
    result: list[Block] = []
    inner = partial(adapt, spans=spans, keep_table=keep_table)
    for block in document:
        match block:
            case Paragraph():
                changed = spans(block.spans)
                result.append(block if changed is block.spans else Paragraph(changed))
            case Items():
                items = (_with_blocks(each, inner(each.blocks)) for each in block.items)
                result.append(Items(tuple(items)))
            case Heading():
                result.append(Heading(spans(block.spans), block.level))
            case Blockquote():
                result.append(Blockquote(inner(block.blocks)))
            case Table() if not keep_table(block):
                result += inner(as_records(block))
            case _:
                result.append(block)
    return tuple(result)


def _with_blocks(item: Item, blocks: Document) -> Item:
    return item if blocks == item.blocks else replace(item, blocks=blocks)


def lay_out(document: Document, *, bullet: str = "•") -> list[Passage]:
    """The document as a flat list. Its tables become grids, so `adapt` it first."""
    page = _Page(bullet)
    page.walk(document, 0, False, "\n\n")
    return page.passages


class _Page:
    def __init__(self, bullet: str) -> None:
        self._bullet = bullet
        self.passages: list[Passage] = []

    def walk(self, blocks: Document, depth: int, quoted: bool, gap: str) -> None:
        # Only the first line of a paragraph can be indented, so it starts under its marker.
        margin, previous = _INDENT * max(0, depth - 1), None
        for block in blocks:
            match block:
                case Paragraph():
                    self._add(gap, margin, block.spans, quoted)
                case Items():
                    # Bullets straight after a step belong to it, indented or not.
                    under_step = isinstance(previous, Items) and _belongs_to(previous, block)
                    self._items(block, depth + under_step, quoted, gap)
                case Heading():
                    self._add(gap, margin, tuple(map(_bold, block.spans)), quoted)
                case Code():
                    self._add(gap, "", block, quoted)
                case Table():
                    self._add(gap, "", Code(as_grid(block)), quoted)
                case Blockquote():
                    self.walk(block.blocks, 0, True, gap)
                case Rule():
                    self._add(gap, margin, _RULE, quoted)
                case _:
                    assert_never(block)
            gap, previous = "\n" if depth and isinstance(block, Code) else "\n\n", block

    def _items(self, block: Items, depth: int, quoted: bool, gap: str) -> None:
        for item in block.items:
            if item.gap is not None:
                gap = "\n\n" if item.gap else "\n"
            margin = f"{_INDENT * depth}{item.marker('◦' if depth else self._bullet)} "
            rest = item.blocks
            if rest and isinstance(rest[0], Paragraph):
                self._add(gap, margin, rest[0].spans, quoted)
                rest = rest[1:]
            elif rest and isinstance(rest[0], Heading):
                self._add(gap, margin, tuple(map(_bold, rest[0].spans)), quoted)
                rest = rest[1:]
            else:
                self._add(gap, margin.rstrip(), (), quoted)
            if rest:
                self.walk(rest, depth + 1, quoted, "\n")
            gap = "\n"

    def _add(self, gap: str, margin: str, content: Spans | Code, quoted: bool) -> None:
        self.passages.append(Passage(gap if self.passages else "", margin, content, quoted))


def to_plain(document: Document) -> str:
    """The whole document with no markup, link targets included."""
    parts: list[str] = []
    for passage in lay_out(adapt(document, spans=spell_out_links)):
        content = passage.content
        body = content.text if isinstance(content, Code) else text_of(content)
        text = passage.margin + body
        parts += passage.gap, "> " + text.replace("\n", "\n> ") if passage.quoted else text
    return sendable("".join(parts))


def _belongs_to(steps: Items, bullets: Items) -> bool:
    if not (steps.items and bullets.items):
        return False
    first = bullets.items[0]
    return steps.items[-1].number is not None and first.number is None and first.gap is False


def _bold(span: Span) -> Span:
    return Span(span.text, True, span.italic, span.strike, span.code, span.url)
