"""Replies as Block Kit.

Text goes as rich text, in which Slack reads no markup and no mention, so nothing that a model or
a person writes can ping anyone. The `text` beside it is for notifications, and is escaped.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeGuard

from channels_core.channel import Choice, Limits, Outgoing, Rate, Reply, compose
from channels_core.messages import Option, Part
from channels_core.text import (
    Block,
    Code,
    Document,
    Markup,
    Passage,
    Span,
    Spans,
    Table,
    adapt,
    is_visible,
    lay_out,
    sendable,
    spell_out_links,
    to_plain,
)

Json = dict[str, Any]

LIMITS = Limits(
    text=4000,
    caption=4000,
    buttons=Choice(count=25, label=30, value=2000, body=4000),  # The apps cut a longer label.
    menu=Choice(count=100, label=75, value=150, body=4000, description=75),
    link=Choice(count=1, label=30, value=3000, body=4000),
    media=dict.fromkeys(("audio/ogg", "audio/mpeg", "audio/mp4", "audio/wav"), 10**9),
    tables=True,
    media_lag=1.5,
    chat_rate=Rate(1, 5),
)
LINK = "link"
"""The action of a button that only opens a page. Slack reports a press on that too."""

_MOST_ROWS, _MOST_COLUMNS = 100, 20
_STYLES = ("bold", "italic", "strike", "code")
_OPENS = re.compile(r"(?:https?://|mailto:|tel:)\S+")
_BARE_URL = re.compile(r"(https?://(?:[^\s<>()\"]|\([^\s<>()]*\))+(?<![.,:;!?'\]]))")
_links = partial(spell_out_links, keep=lambda url: bool(_OPENS.fullmatch(url)))


@dataclass(frozen=True, slots=True)
class Blocks(Markup[Json]):
    """Writes a message's `blocks` and `text`."""

    tables: bool = True

    def prepare(self, document: Document) -> Document:
        """Keep the tables that Slack can draw, and the links that it can open."""
        runs = ((drawn, tuple(run)) for drawn, run in groupby(document, self._draws))
        return tuple(b for drawn, run in runs for b in (run if drawn else adapt(run, spans=_links)))

    def split(self, document: Document, *, limit: int, first: int | None = None) -> list[Json]:
        """A message has one table at most, and Slack shows it last. So each ends a message."""
        ends = [n for n, block in enumerate(document, 1) if self._draws(block)]
        messages: list[Json] = []
        for start, end in zip([0, *ends], [*ends, len(document)], strict=True):
            messages += Markup.split(self, document[start:end], limit=limit, first=first)
        return messages

    def write(self, document: Document) -> Json:
        """The document as one rich text block, and the table that ends it."""
        table = next(filter(self._draws, document[-1:]), None)
        prose = document[:-1] if table else document
        elements = [*_containers(lay_out(prose))]
        blocks = [{"type": "rich_text", "elements": elements}] if elements else []
        text = to_plain(prose)
        if table:
            blocks.append(_table(table))
            lines = (" | ".join(map(_plain, row)) for row in _rows(table))
            text = "\n\n".join(filter(None, [text, "\n".join(lines)]))
        return {"text": html.escape(text, quote=False), "blocks": blocks}

    def load(self, part: Json, limit: int) -> float:
        """By the bytes of its text, or the rows of its table."""
        if not is_visible(part["text"]):
            return 0
        rows = len(part["blocks"][-1].get("rows", ()))
        return max(len(part["text"].encode()) / limit, rows / _MOST_ROWS)

    def _draws(self, block: Block) -> TypeGuard[Table]:
        rows = _rows(block) if self.tables and isinstance(block, Table) else ()
        return 0 < max(map(len, rows), default=0) <= _MOST_COLUMNS


def render(reply: Reply, limits: Limits) -> list[Part]:
    """The messages that say `reply`."""
    return [_part(each) for each in compose(reply, limits, Blocks(), captions=Blocks(tables=False))]


def plain(part: Part) -> list[Part]:
    """What `part` says, with no layout: its file, its text and its buttons, each alone."""
    payload = part.payload
    actions = [each for each in payload["blocks"] if each["type"] == "actions"]
    parts = [replace(part, payload={}, text="")] if part.file else []
    parts.append(replace(part, payload={"text": payload["text"], "blocks": []}, file=None))
    if actions:
        parts.append(Part({"text": "…", "blocks": actions}, thread=part.thread))
    return parts


def _part(message: Outgoing[Json]) -> Part:
    payload = message.body or {}
    if controls := _controls(message):
        blocks = [*payload["blocks"], {"type": "actions", "elements": controls}]
        payload = {**payload, "blocks": blocks}
    return Part(payload, html.unescape(payload.get("text", "")), message.file)


def _controls(message: Outgoing[Json]) -> list[Json]:
    if link := message.link:
        return [
            {"type": "button", "action_id": LINK, "text": _label(link.label), "url": link.value}
        ]
    if message.opener:
        menu = {"placeholder": _label(message.opener), "options": [*map(_option, message.options)]}
        return [{"type": "static_select", "action_id": "choice", **menu}]
    return [
        {"type": "button", "action_id": f"choice{number}", **_option(each)}
        for number, each in enumerate(message.options)
    ]


def _option(option: Option) -> Json:
    described = {"description": _label(option.description)} if option.description else {}
    return {"text": _label(option.label), "value": option.value, **described}


def _label(text: str) -> Json:
    return {"type": "plain_text", "text": sendable(text), "emoji": False}


def _containers(passages: list[Passage]) -> Iterator[Json]:
    """Neighbouring paragraphs share a section or a quote, where line breaks keep them apart."""
    for (code, quoted), group in groupby(passages, lambda p: (type(p.content) is Code, p.quoted)):
        run: list[Any] = list(group)
        if code:
            yield from (_container("preformatted", (Span(each.content.text),)) for each in run)
        else:
            spans = [s for p in run for s in (Span(p.gap), Span(p.margin), *p.content)][1:]
            yield _container("quote" if quoted else "section", tuple(spans))


def _container(kind: str, spans: Spans) -> Json:
    elements: list[Json] = []
    looks = attrgetter("url", *_STYLES)
    for (url, *flags), group in groupby((each for each in spans if each.text), looks):
        text = sendable("".join(each.text for each in group))
        style = {k: True for k, on in zip(_STYLES, flags, strict=True) if on}
        # Slack doesn't find the addresses in rich text by itself.
        literal = url or "code" in style or kind == "preformatted"
        for number, piece in enumerate([text] if literal else _BARE_URL.split(text)):
            target = piece if number % 2 else url
            element = {"type": "link", "url": target} if target else {"type": "text"}
            if piece:
                elements.append({**element, "text": piece, **({"style": style} if style else {})})
    # Slack refuses an empty element, even in a table's empty cell.
    return {"type": f"rich_text_{kind}", "elements": elements or [{"type": "text", "text": " "}]}


def _rows(table: Table) -> list[tuple[Spans, ...]]:
    header = tuple(tuple(each._replace(bold=True) for each in cell) for cell in table.header)
    return [header, *table.rows] if any(header) else list(table.rows)


def _table(table: Table) -> Json:
    width = max(map(len, rows := _rows(table)))
    cells = [
        [{"type": "rich_text", "elements": [_container("section", _links(cell))]} for cell in row]
        for row in ((*each, *[()] * (width - len(each))) for each in rows)
    ]
    columns = [{"align": align, "is_wrapped": True} for align in table.align[:width]]
    return {"type": "table", "rows": cells, "column_settings": columns}


def _plain(cell: Spans) -> str:
    return sendable("".join(each.text for each in spell_out_links(cell)))
