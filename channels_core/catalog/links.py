"""The links in a document. A picture can't be tapped, so they follow it as text."""

from collections.abc import Iterator
from itertools import groupby

from channels_core.catalog.builtins.base import WEB_URL
from channels_core.text import (
    Document,
    Heading,
    Item,
    Items,
    Paragraph,
    Span,
    Spans,
    Table,
    leaves,
    text_of,
)


def links(document: Document) -> Document:
    """A list of them, each once. One from a table comes after the first cell of its row."""
    lines: dict[str, Spans] = {}
    for about, spans in _runs(document):
        for link in _links(spans):
            line = (Span(f"{about}: "), link) if about else (link,)
            lines.setdefault(link.url or link.text, line)
    return (Items(tuple(Item((Paragraph(each),)) for each in lines.values())),) if lines else ()


def _runs(document: Document) -> Iterator[tuple[str, Spans]]:
    for block in leaves(document):
        match block:
            case Paragraph() | Heading():
                yield "", block.spans
            case Table():
                yield from (("", cell) for cell in block.header)
                for first, *rest in block.rows:
                    yield "", first
                    yield from ((text_of(first), cell) for cell in rest)


def _links(spans: Spans) -> Iterator[Span]:
    for url, run in groupby(spans, lambda span: span.url):
        text = text_of(run)
        if url:
            yield Span(text, url=url)
        else:
            # Left as they were written, for the chat app to find where each one ends.
            yield from (Span(bare) for bare in WEB_URL.findall(text))
