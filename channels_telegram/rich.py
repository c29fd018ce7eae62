"""Documents as Telegram's rich messages, with native headings, lists and tables; and back."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, assert_never

from channels_core.text import (
    Align,
    Block,
    Blockquote,
    Code,
    Document,
    Heading,
    Item,
    Items,
    Markup,
    Paragraph,
    Rule,
    Span,
    Spans,
    Table,
    adapt,
    is_visible,
    sendable,
    to_plain,
    utf16_length,
)
from channels_telegram.markup import prepare_spans

Json = dict[str, Any]

_MOST_BYTES = 32_768  # Telegram says characters; no way of counting them gives more than this
_MOST_BLOCKS = 500
_MOST_COLUMNS = 20
_LONGEST_HEADER = 2000  # it is repeated in every part
# Telegram's depth of 16 has to hold two levels for each list, a paragraph, and five of styles.
_MOST_NESTING = 4
_MOST_NESTING_READ = 64

_STYLES = {"bold": "bold", "italic": "italic", "strikethrough": "strike", "code": "code"}
_ALIGNS: dict[str, Align] = {"center": "center", "right": "right"}
_MEDIA = ("animation", "audio", "document", "photo", "video", "voice_note")


class RichMarkup(Markup[Json]):
    """Writes the `rich_message` of `sendRichMessage`."""

    def prepare(self, document: Document) -> Document:
        """Keep the tables that Telegram can draw, and the links that it accepts."""
        return adapt(document, spans=prepare_spans, keep_table=_is_native)

    def write(self, document: Document) -> Json:
        """The document as Telegram's blocks."""
        return {"blocks": _write_blocks(document, 0)}

    def load(self, part: Json, limit: int) -> float:
        """By the tightest of length, bytes and the number of blocks."""
        texts, targets = list[str](), list[str]()
        blocks = _tally(part, texts, targets)
        text = "".join(texts)
        if not (is_visible(text) or any(b["type"] != "paragraph" for b in part["blocks"])):
            return 0
        size = len("".join([text, *targets]).encode())
        return max(utf16_length(text) / limit, size / _MOST_BYTES, blocks / _MOST_BLOCKS)


def unrich(rich_message: Mapping[str, Any]) -> Document:
    """Read a rich message, sent or received. Media is named in brackets, with its caption."""
    return _read_blocks(rich_message.get("blocks"), 0)


def _is_native(table: Table) -> bool:
    header = sum(len(span.text) + len(span.url or "") for cell in table.header for span in cell)
    columns = max(map(len, (table.header, *table.rows)))
    return 0 < columns <= _MOST_COLUMNS and header <= _LONGEST_HEADER


def _tally(value: Any, texts: list[str], targets: list[str]) -> int:
    """Collect the text and link targets, and count blocks, list items and table rows."""
    if isinstance(value, str):
        texts.append(value)
        return 0
    if isinstance(value, list):
        return sum(_tally(each, texts, targets) for each in value)
    targets.append(value.get("url", ""))
    inner = value.get("blocks") or value.get("items") or value.get("cells") or []
    return len(inner) + _tally(inner or value.get("text", ""), texts, targets)


def _write_blocks(document: Document, depth: int) -> list[Json]:
    return [_write_block(block, depth) for block in document]


def _write_block(block: Block, depth: int) -> Json:
    match block:
        case Paragraph():
            return {"type": "paragraph", "text": _write_text(block.spans)}
        case Heading():
            size = min(max(block.level, 1), 6)
            return {"type": "heading", "text": _write_text(block.spans), "size": size}
        case Code():
            language = {"language": sendable(block.language)} if block.language else {}
            return {"type": "pre", "text": sendable(block.text.expandtabs(4)), **language}
        case Blockquote() | Items() if depth >= _MOST_NESTING:
            return {"type": "paragraph", "text": to_plain((block,))}
        case Blockquote():
            return {"type": "blockquote", "blocks": _write_blocks(block.blocks, depth + 1)}
        case Items():
            return {"type": "list", "items": [_write_item(each, depth + 1) for each in block.items]}
        case Table():
            header = [_write_row(block.header, block.align, is_header=True)] * any(block.header)
            rows = [_write_row(row, block.align) for row in block.rows]
            return {"type": "table", "cells": header + rows, "is_bordered": True}
        case Rule():
            return {"type": "divider"}
        case _:
            assert_never(block)


def _write_item(item: Item, depth: int) -> Json:
    written: Json = {"blocks": _write_blocks(item.blocks or (Paragraph(()),), depth)}
    if item.number is not None:
        written |= {"type": "1", "value": item.number}
    if item.checked is not None:
        written |= {"has_checkbox": True, "is_checked": item.checked}
    return written


def _write_row(row: Sequence[Spans], aligns: Sequence[Align], **flags: bool) -> list[Json]:
    return [
        {"text": _write_text(prepare_spans(cell)), "align": align, "valign": "top", **flags}
        for cell, align in zip(row, [*aligns, *["left"] * len(row)], strict=False)
    ]


def _write_text(spans: Spans) -> Any:
    parts: list[Any] = []
    for url, group in groupby(spans, attrgetter("url")):
        styled = [_write_span(span) for span in group if span.text]
        parts += [{"type": "url", "text": _one(styled), "url": url}] if url else styled
    return _one(parts)


def _write_span(span: Span) -> Any:
    text: Any = sendable(span.text)
    for kind, style in reversed(_STYLES.items()):
        if getattr(span, style):
            text = {"type": kind, "text": text}
    return text


def _one(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else parts or ""


def _objects(value: Any) -> list[Mapping[str, Any]]:
    return [each for each in value if isinstance(each, Mapping)] if isinstance(value, list) else []


def _read_blocks(blocks: Any, depth: int) -> Document:
    if depth > _MOST_NESTING_READ:
        return (Paragraph((Span("[…]"),)),)
    return tuple(read for block in _objects(blocks) for read in _read_block(block, depth + 1))


def _read_block(block: Mapping[str, Any], depth: int) -> Iterator[Block]:
    """A kind that is not known gives whatever text, blocks and caption it has."""
    spans, inner = _read_text(block.get("text")), _read_blocks(block.get("blocks"), depth)
    match block.get("type"):
        case "heading" if spans:
            size = block.get("size")
            yield Heading(spans, size if isinstance(size, int) else 2)
        case "pre" if spans:
            yield Code("".join(span.text for span in spans), str(block.get("language") or ""))
        case "divider":
            yield Rule()
        case "list":
            if items := _objects(block.get("items")):
                yield Items(tuple(_read_item(item, depth) for item in items))
        case "table":
            yield from _read_table(block.get("cells"))
        case "blockquote" | "expandable_blockquote" | "pullquote":
            yield Blockquote((*_paragraph(block.get("text")), *inner, *_credit(block)))
        case "mathematical_expression":
            yield from _paragraph(block.get("expression"))
        case "buttons":
            for button in _objects(block.get("buttons")):
                yield from _paragraph(button)
        case "map" if isinstance(place := block.get("location"), Mapping):
            yield from _paragraph(f"[map: {place.get('latitude')}, {place.get('longitude')}]")
        case kind if kind in _MEDIA:
            yield from _paragraph(f"[{kind.replace('_', ' ')}]")
        case _:
            yield from (*_paragraph(block.get("summary")), *_paragraph(block.get("text")), *inner)
    caption = block.get("caption")
    yield from _paragraph(caption)
    if isinstance(caption, Mapping):
        yield from _credit(caption)


def _credit(block: Mapping[str, Any]) -> Document:
    return _paragraph(["— ", block["credit"]]) if block.get("credit") else ()


def _paragraph(text: Any) -> Document:
    spans = _read_text(text)
    return (Paragraph(spans),) if spans else ()


def _read_item(item: Mapping[str, Any], depth: int) -> Item:
    number = item["value"] if isinstance(item.get("value"), int) else None
    label = str(item.get("label") or "") if item.get("type") not in (None, "1") else ""
    checked = bool(item.get("is_checked")) if item.get("has_checkbox") else None
    return Item(_read_blocks(item.get("blocks"), depth), number, checked, sendable(label))


def _read_table(cells: Any) -> Iterator[Table]:
    given = [row for row in map(_objects, cells if isinstance(cells, list) else []) if row]
    rows: list[list[Spans]] = []
    covered: dict[int, int] = {}  # for each column, the first row that no cell above reaches
    for index, row in enumerate(given):
        read: list[Spans] = []
        for cell in row:
            while covered.get(len(read), 0) > index:
                read.append(())
            for column in range(_extent(cell, "colspan", _MOST_COLUMNS)):
                covered[len(read)] = index + _extent(cell, "rowspan", _MOST_BLOCKS)
                read.append(() if column else _read_text(cell.get("text")))
        rows.append(read)
    if not any(map(any, rows)):
        return
    width = max(map(len, rows))
    padded = [(*row, *[()] * (width - len(row))) for row in rows]
    header = padded.pop(0) if given[0][-1].get("is_header") else ((),) * width
    aligns = [_ALIGNS.get(str(cell.get("align")), "left") for cell in given[0] + [{}] * width]
    yield Table(header, tuple(padded), tuple(aligns[:width]))


def _extent(cell: Mapping[str, Any], key: str, most: int) -> int:
    value = cell.get(key)
    return min(max(value, 1), most) if isinstance(value, int) else 1


def _read_text(text: Any) -> Spans:
    spans, pending = [], [(text, Span(""))]
    while pending:
        value, look = pending.pop()
        if isinstance(value, str) and value:
            spans.append(look.with_text(sendable(value)))
        elif isinstance(value, list):
            pending += ((each, look) for each in reversed(value))
        elif isinstance(value, Mapping):
            kind = str(value.get("type"))
            changes: Json = {_STYLES[kind]: True} if kind in _STYLES else {}
            if isinstance(url := value.get("url"), str):
                changes["url"] = sendable(url)
            keys = ("text", "alternative_text", "expression", "button")
            inner = next((value[key] for key in keys if key in value), "")
            # 10 with a raised 3 is not 103.
            sign = {"superscript": "^", "subscript": "_"}.get(kind, "")
            pending.append(([sign, inner], look._replace(**changes)))
    return tuple(spans)
