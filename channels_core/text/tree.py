"""The document tree: what every source of text becomes, and what every channel writes from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


# A named tuple is made in a third of the time of a frozen dataclass, and a reply has many spans.
class Span(NamedTuple):
    """A run of text with one look. A line break is a newline in `text`."""

    text: str
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False
    url: str | None = None

    def with_text(self, text: str) -> Span:
        """Other text with the same look."""
        return Span(text, self.bold, self.italic, self.strike, self.code, self.url)


Spans = tuple[Span, ...]
Align = Literal["left", "center", "right"]


@dataclass(frozen=True, slots=True)
class Paragraph:
    """Running text, which may have several lines."""

    spans: Spans


@dataclass(frozen=True, slots=True)
class Heading:
    """A title. Level 1 is the largest, and 6 the smallest."""

    spans: Spans
    level: int = 2


@dataclass(frozen=True, slots=True)
class Code:
    """A monospace block, shown as it is."""

    text: str
    language: str = ""


@dataclass(frozen=True, slots=True)
class Blockquote:
    """Blocks that are quoted."""

    blocks: Document


@dataclass(frozen=True, slots=True)
class Item:
    """A list item: numbered, a task, or else a bullet."""

    blocks: Document
    number: int | None = None
    checked: bool | None = None
    label: str = ""
    """The number as it was written, where that is not digits and a dot: `1)` or `01.`."""
    gap: bool | None = field(default=None, compare=False)
    """Whether a blank line comes before it. By default one comes before the first item only."""

    def marker(self, bullet: str = "•") -> str:
        """What a reader sees before it: its number, its box or both, and else the bullet."""
        if self.number is None and self.checked is None:
            return bullet
        number = "" if self.number is None else self.label or f"{self.number}."
        box = "" if self.checked is None else "☑" if self.checked else "☐"
        return f"{number} {box}".strip()


@dataclass(frozen=True, slots=True)
class Items:
    """A list."""

    items: tuple[Item, ...]


@dataclass(frozen=True, slots=True)
class Table:
    """Rows of cells. A table without a header has empty cells there."""

    header: tuple[Spans, ...]
    rows: tuple[tuple[Spans, ...], ...]
    align: tuple[Align, ...]


@dataclass(frozen=True, slots=True)
class Rule:
    """A horizontal line."""


Block = Paragraph | Heading | Code | Blockquote | Items | Table | Rule
Document = tuple[Block, ...]


def text_of(spans: Iterable[Span]) -> str:
    """The characters alone, with no styles and no targets of links."""
    return "".join([span.text for span in spans])


def leaves(document: Document) -> Iterator[Block]:
    """Each block in reading order, with the contents of a list or a quote in its place."""
    for block in document:
        if isinstance(block, Items):
            for item in block.items:
                yield from leaves(item.blocks)
        elif isinstance(block, Blockquote):
            yield from leaves(block.blocks)
        else:
            yield block


def text_length(document: Document) -> int:
    """Of the text alone, without writing it."""
    length = 0
    for block in document:
        match block:
            case Paragraph() | Heading():
                for span in block.spans:
                    length += len(span.text)
            case Items():
                for item in block.items:
                    length += text_length(item.blocks)
            case Blockquote():
                length += text_length(block.blocks)
            case Code():
                length += len(block.text)
            case Table():
                length += sum(len(span.text) for row in block.rows for cell in row for span in cell)
    return length
