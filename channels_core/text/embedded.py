"""Files that a model writes into its answer, as `![QR](data:image/png;base64,…)`."""

import base64
import mimetypes
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from urllib.parse import unquote

from channels_core.messages import File
from channels_core.text.links import address
from channels_core.text.tree import (
    Block,
    Document,
    Heading,
    Paragraph,
    Spans,
    Table,
    leaves,
    text_of,
)

_MOST_FILES = 10


def with_files(document: Document) -> Iterator[Block | File]:
    """Each block, then the files in it. A paragraph of nothing but files gives their captions."""
    sent: set[str] = set()
    for block in document:
        yield from _with_files(block, sent)


def _with_files(block: Block, sent: set[str]) -> list[Block | File]:
    linked = list(filter(_has_data, _texts(block)))
    if not linked:
        return [block]
    files: list[tuple[File, str]] = []
    alone = isinstance(block, Paragraph)
    for spans in linked:
        for url, group in groupby(spans, attrgetter("url")):
            label = text_of(group).strip()
            if url and url not in sent and len(sent) < _MOST_FILES and (file := _decode(url)):
                sent.add(url)
                files.append((file, "" if label == address(url) else label))
            elif label:
                alone = False
    if alone:
        return [File(file.data, file.name, file.media_type, label) for file, label in files]
    return [block, *(file for file, _ in files)]


def _has_data(spans: Spans) -> bool:
    return any(span.url and span.url.startswith("data:") for span in spans)


def _texts(block: Block) -> Iterator[Spans]:
    for leaf in leaves((block,)):
        if isinstance(leaf, Paragraph | Heading):
            yield leaf.spans
        elif isinstance(leaf, Table):
            yield from (cell for row in (leaf.header, *leaf.rows) for cell in row)


def _decode(url: str) -> File | None:
    """None if the bytes are cut short, or are no bytes at all."""
    header, _, payload = url.partition(";base64,")
    media_type = header.removeprefix("data:").partition(";")[0].lower()
    payload = "".join(unquote(payload).split()).rstrip("=")
    try:
        data = base64.b64decode(payload + "=" * (-len(payload) % 4), b"-_", validate=True)
    except ValueError:
        return None
    stem = "picture" if media_type.startswith("image/") else "file"
    name = stem + (mimetypes.guess_extension(media_type) or "")
    return File(data, name, media_type) if data and url.startswith("data:") else None
