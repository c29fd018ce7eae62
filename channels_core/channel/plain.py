"""Documents for an app that shows no formatting."""

from channels_core.channel.limits import Limits
from channels_core.text import (
    Document,
    Markup,
    Span,
    Spans,
    adapt,
    is_visible,
    spell_out_links,
    to_plain,
    utf16_length,
)


class PlainMarkup(Markup[str]):
    """Writes bare text, and measures it in bytes too where `limits.text_bytes` is set."""

    def __init__(self, limits: Limits) -> None:
        self._bytes = limits.text_bytes

    def prepare(self, document: Document) -> Document:
        """With no monospace to line its columns up, every table becomes records."""
        return adapt(document, spans=_bare, keep_table=lambda _: False)

    def write(self, document: Document) -> str:
        """The document with no markers."""
        return to_plain(document)

    def load(self, part: str, limit: int) -> float:
        """By length in UTF-16 units, or in bytes of UTF-8 if that is tighter."""
        if not is_visible(part):
            return 0
        in_bytes = len(part.encode()) / self._bytes if self._bytes else 0
        return max(utf16_length(part) / limit, in_bytes)


def _bare(spans: Spans) -> Spans:
    """Struck text keeps its tildes: without them, an old price would read as the price."""
    return tuple(Span(f"~{s.text}~") if s.strike else s for s in spell_out_links(spans))
