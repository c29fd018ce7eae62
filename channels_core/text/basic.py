"""Paragraph-level reading, writing and splitting."""

import re
from typing import Generic, TypeVar

from channels_core.text.tree import (
    Blockquote,
    Code,
    Document,
    Items,
    Paragraph,
    Rule,
    Span,
    Spans,
    Table,
)

T = TypeVar("T")


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def strip_reasoning(text: str) -> str:
    return re.sub(r"(?s)<think>.*?(</think>|\Z)", "", text)


class ReasoningFilter:
    def __init__(self) -> None:
        self._text = ""
        self._sent = 0

    def feed(self, delta: str) -> str:
        self._text += delta
        shown = re.sub(r"<\w*\Z", "", strip_reasoning(self._text))
        new, self._sent = shown[self._sent :], len(shown)
        return new

    def close(self) -> str:
        return strip_reasoning(self._text)[self._sent :]


def parse_mrkdwn(text: str) -> Document:
    return tuple(Paragraph((Span(p.strip()),)) for p in text.split("\n\n") if p.strip())


def parse_markdown(text: str) -> Document:
    return parse_mrkdwn(strip_reasoning(text))


def escape(value: str) -> str:
    return value


def _line(spans: Spans) -> str:
    return "".join(s.text + (f" ({s.url})" if s.url else "") for s in spans)


def to_plain(document: Document) -> str:
    out = []
    for block in document:
        match block:
            case Code():
                out.append(block.text)
            case Blockquote():
                out.append("> " + to_plain(block.blocks))
            case Items():
                out.append("\n".join("• " + to_plain(i.blocks) for i in block.items))
            case Table():
                out.append(
                    "\n".join(" | ".join(map(_line, r)) for r in (block.header, *block.rows))
                )
            case Rule():
                out.append("───")
            case _:
                out.append(_line(block.spans))
    return "\n\n".join(out)


to_mrkdwn = to_plain


def fits_phone(table: Table) -> bool:
    return max(map(len, to_plain((table,)).splitlines())) <= 32


class Markup(Generic[T]):
    def wrap(self, text: str) -> T:
        raise NotImplementedError

    def split(self, document: Document, *, limit: int, first: int | None = None) -> list[T]:
        text, parts, size = to_plain(document), [], first or limit
        while text:
            parts.append(self.wrap(text[:size]))
            text, size = text[size:], limit
        return parts
