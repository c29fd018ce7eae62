"""The small pieces, and the containers that make trees of them."""

from typing import Literal

from pydantic import Field

from channels_core.catalog.builtins.base import Builtin, Url, Words
from channels_core.catalog.component import Container, titled
from channels_core.text import Blockquote, Document, Paragraph, Span

_SIGNS = {"info": "ℹ️", "success": "✅", "warning": "⚠️", "danger": "⛔"}
_DOTS = {
    "neutral": "⚪",
    "info": "🔵",
    "brand": "🔵",
    "success": "🟢",
    "warning": "🟡",
    "danger": "🔴",
}


class Stack(Builtin, Container):
    """Its children, one after another."""

    direction: Literal["column", "row"] = "column"
    gap: float | None = Field(default=None, ge=0, le=200, description="In pixels.")

    def document(self) -> Document:
        """Return no text, since a stack has none besides its children's."""
        return ()


class Card(Builtin, Container):
    """A box around its children."""

    title: str | None = None
    subtitle: str | None = None

    def document(self) -> Document:
        """Return the title and the subtitle, which come before the children's text."""
        spans = [Span(self.title, bold=True), Span("\n")] if self.title else []
        if self.subtitle:
            return (Paragraph((*spans, Span(self.subtitle, italic=True))),)
        return titled(self.title)


class Heading(Builtin):
    """A heading."""

    text: Words

    def document(self) -> Document:
        """Return the text as a bold paragraph."""
        return titled(self.text)


class Text(Builtin):
    """A paragraph of plain text, with no markdown."""

    text: str
    muted: bool = False

    def document(self) -> Document:
        """Return the text as a paragraph, in italics if it is muted."""
        return (Paragraph((Span(self.text, italic=self.muted),)),) if self.text else ()


class Badge(Builtin):
    """A short status label."""

    text: Words
    tone: Literal["neutral", "info", "brand", "success", "warning", "danger"] = "neutral"

    def document(self) -> Document:
        """Return the text in bold, after a dot in the tone's colour."""
        return (Paragraph((Span(f"{_DOTS[self.tone]} "), Span(self.text, bold=True))),)


class Callout(Builtin):
    """A note or a warning that must stand out."""

    tone: Literal["info", "success", "warning", "danger"] = "info"
    title: str | None = None
    text: Words

    def document(self) -> Document:
        """Return the title and the text as a quote, after the tone's sign."""
        title = (Span(self.title, bold=True), Span("\n")) if self.title else ()
        return (Blockquote((Paragraph((Span(f"{_SIGNS[self.tone]} "), *title, Span(self.text))),)),)


class Link(Builtin):
    """A link to a web page."""

    text: Words
    url: Url

    def document(self) -> Document:
        """Return the text as a link."""
        return (Paragraph((Span(self.text, url=self.url),)),)


class Image(Builtin):
    """A picture on the web."""

    url: Url
    alt: str | None = None

    def document(self) -> Document:
        """Return a link to the picture, labelled with its `alt` if it has one."""
        return (Paragraph((Span("🖼️ "), Span(self.alt or self.url, url=self.url))),)
