"""A document laid end to end, so that it can be cut at any position and still be a tree."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from wcwidth import iter_graphemes

from channels_core.text.tree import (
    Blockquote,
    Code,
    Document,
    Heading,
    Item,
    Items,
    Paragraph,
    Span,
    Table,
)

# On the tape, what follows a block says how good a place that is for a cut.
_BLOCK_END, _ITEM_END, _GLUE = "\f", "\v", "\xa0"
_BOUNDARIES = [
    re.compile(f".*(?:{pattern})", re.DOTALL)
    for pattern in (
        _BLOCK_END,
        _ITEM_END,
        "\n",
        r"""[.!?…؟।]["')”’»]* (?![a-z\d])|[。！？][」』）”]*""",
        r"[ \t，、；]",
    )
]
_LAST_SPACE = re.compile(r".*[\f\v\n \t，、；。！？]", re.DOTALL)
_SPACE = re.compile(r"[\f\v\n ]|\Z")


@dataclass(slots=True)
class _Node:
    value: Any
    start: int
    end: int
    children: "tuple[_Node, ...]"
    offsets: list[int] | None = None
    """Where each span of a paragraph starts. Few paragraphs are cut, so it is found on demand."""


class Tape:
    """A document as one run of characters. A position counts them from its start."""

    def __init__(self, document: Document) -> None:
        self._pieces: list[str] = []
        self._length = 0
        self._blocks = self._record_all(document, _BLOCK_END, _BLOCK_END)
        self._text = "".join(self._pieces)

    def __len__(self) -> int:
        return self._length

    def between(self, start: int, end: int) -> Document:
        """The document from one position to another.

        Styles, quotes, a code block's language and a table's header are in every piece of theirs.
        A number or bullet is only in the first. A row is whole, in the piece where it starts.
        """
        return tuple(_cut_all(self._blocks, start, end))

    def boundary(self, start: int, end: int, *, fill: float, limit: int) -> int:
        """The best place to cut, up to `end`, that leaves the part `fill` of the way there."""
        text = self._text
        if end == len(text):
            return end
        # White space at the cut takes no room.
        reach = end + text[end].isspace()
        earliest = start + int((end - start) * fill)
        for pattern in _BOUNDARIES:
            if match := pattern.match(text, earliest, reach):
                return match.end()
        # A URL or a line of code stays whole if the next part can hold it.
        if match := _LAST_SPACE.match(text, start, reach):
            space = _SPACE.search(text, end, end + limit)
            if space and space.start() - match.end() < limit:
                return match.end()
        if (glue := text.rfind(_GLUE, (start + end) // 2, end)) > start:
            return glue + 1
        position = start
        for character in iter_graphemes(text[start : end + 1]):
            if position + len(character) > end:
                break
            position += len(character)
        return position if position > start else end

    def leaf_end(self, position: int) -> int:
        """Where the paragraph, code block or row at this position ends."""
        nodes = self._blocks
        while True:
            node = nodes[bisect_right(nodes, position, key=lambda node: node.start) - 1]
            if not node.children:
                return node.end
            nodes = node.children

    def _record(self, value: Any, ending: str) -> _Node:
        """Put a part of the tree on the tape, followed by `ending`."""
        start = self._length
        children: tuple[_Node, ...] = ()
        match value:
            case Paragraph():
                self._write("".join(map(_glued, value.spans)) + ending)
            case Heading():  # It stays with what it heads.
                self._write("".join(map(_glued, value.spans)) + _GLUE)
            case Code():
                self._write(value.text.replace(" ", _GLUE).replace("\t", _GLUE) + ending)
            case Items(inner) | Table(rows=inner) if inner:
                children = self._record_all(inner, _ITEM_END, ending)
            case Item(inner) | Blockquote(inner) if inner:
                children = self._record_all(inner, "\n", ending)
            case tuple():
                self._write("x" * sum(len(span.text) for cell in value for span in cell) + ending)
            case _:
                self._write(ending)
        return _Node(value, start, self._length, children)

    def _record_all(self, values: tuple[Any, ...], between: str, ending: str) -> tuple[_Node, ...]:
        last = len(values) - 1
        return tuple(
            [self._record(v, between if i < last else ending) for i, v in enumerate(values)]
        )

    def _write(self, text: str) -> None:
        self._pieces.append(text)
        self._length += len(text)


def _glued(span: Span) -> str:
    whole = (span.code or span.url) and len(span.text) < 200
    return span.text.replace(" ", _GLUE) if whole else span.text


def _cut_all(nodes: tuple[_Node, ...], start: int, end: int) -> list[Any]:
    first = bisect_right(nodes, start, key=lambda node: node.end)
    last = bisect_left(nodes, end, key=lambda node: node.start)
    values = []
    for node in nodes[first:last]:
        whole = start <= node.start and node.end <= end
        values += [node.value] if whole else _cut(node, start, end)
    return values


def _cut(node: _Node, start: int, end: int) -> list[Any]:
    value, continued = node.value, node.start < start
    window = slice(max(0, start - node.start), end - node.start)
    inner = _cut_all(node.children, start, end)
    match value:
        case Code():
            text = value.text[window].removesuffix("\n")
            return [replace(value, text=text)] if text.strip() else []
        case Paragraph() | Heading():
            spans = _trimmed(_spans_in(node, window))
            return [replace(value, spans=spans)] if spans else []
        case Item():
            return inner if continued else [replace(value, blocks=tuple(inner))]
        case Items():
            items = tuple(each for each in inner if isinstance(each, Item))
            rest_of_item = [each for each in inner if not isinstance(each, Item)]
            return [*rest_of_item, Items(items)] if items else rest_of_item
        case Blockquote():
            return [Blockquote(tuple(inner))] if inner else []
        case Table():
            return [replace(value, rows=tuple(inner))] if inner else []
        case _:
            return [] if continued else [value]


def _spans_in(node: _Node, window: slice) -> list[Span]:
    spans = node.value.spans
    if node.offsets is None:
        node.offsets = list(accumulate((len(span.text) for span in spans), initial=0))
    first, last = (
        bisect_right(node.offsets, window.start) - 1,
        bisect_left(node.offsets, window.stop),
    )
    return [
        span.with_text(span.text[max(0, window.start - at) : window.stop - at])
        for span, at in zip(spans[first:last], node.offsets[first:last], strict=False)
    ]


def _trimmed(spans: list[Span]) -> tuple[Span, ...]:
    shown = [index for index, span in enumerate(spans) if span.text.strip()]
    if not shown:
        return ()
    spans = spans[shown[0] : shown[-1] + 1]
    spans[0] = spans[0].with_text(spans[0].text.lstrip())
    spans[-1] = spans[-1].with_text(spans[-1].text.rstrip())
    return tuple(spans)
