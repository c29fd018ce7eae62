"""What a member of staff typed, as a document that goes out character for character."""

import re
from collections.abc import Iterator

from channels_core.channel import Channel
from channels_core.text import Document, Paragraph, Span

_STYLED = re.compile(r"(?<![^\s(])([*_~])(?!\s|\1)(.{1,200}?)(?<!\s)\1(?![^\s.,;:!?)])")


def as_typed(text: str, channel: Channel | None) -> Document:
    """No Markdown is read. WhatsApp reads its own markers, so the desk shows their styles too."""
    marked = bool(channel and channel.platform == "whatsapp")
    spans = (Span(each) for each in text.strip().split("\n\n") if each.strip())
    return tuple(Paragraph(tuple(_styled(each)) if marked else (each,)) for each in spans)


def _styled(span: Span) -> Iterator[Span]:
    position = 0
    for found in _STYLED.finditer(span.text):
        if before := span.text[position : found.start()]:
            yield span.with_text(before)
        mark, inner = found.groups()
        bold, italic = span.bold or mark == "*", span.italic or mark == "_"
        yield from _styled(Span(inner, bold, italic, span.strike or mark == "~"))
        position = found.end()
    if rest := span.text[position:]:
        yield span.with_text(rest)
