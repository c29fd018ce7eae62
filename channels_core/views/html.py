"""Documents and builtins as HTML. Whatever a person, a model or a tool wrote stays text."""

import re
from collections.abc import Iterator, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from channels_core.catalog import Component
from channels_core.text import Document, Span, Spans, Table, text_of
from channels_core.views.charts import plot

_SAFE_LINK = re.compile(r"https?://|mailto:|tel:", re.IGNORECASE)
# Brackets belong to an address only in pairs, and a sentence's last mark never does.
_BARE_LINK = re.compile(
    r"(https?://(?:[.,;:!?'*]*+(?:[\w/#@$%&=+~-]|\([\w.,%-]*+\)))++)", re.IGNORECASE
)


class Views:
    """Writes the HTML that `views.css` styles, for pictures and for web pages alike.

    `colors` are those of a chart's series. A `live` page has addresses that can be followed, charts
    that a screen reader can read, and no `style` attribute, which a strict policy forbids.
    """

    def __init__(self, colors: Sequence[str], *, live: bool = False) -> None:
        self.jinja = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.jinja.globals.update(colors=colors, plot=plot, live=live)
        self.jinja.filters.update(inline=_linked if live else _inline, columns=_columns)

    def document(self, document: Document) -> Markup:
        """Parsed Markdown or mrkdwn."""
        return self._macro("text.html", "prose", document)

    def builtin(self, name: str, component: Component, children: Markup) -> Markup:
        """A component as the builtin of this name, around the HTML of its children."""
        return self._macro("components.html", name, component, children)

    def _macro(self, template: str, name: str, *arguments: object) -> Markup:
        return Markup(getattr(self.jinja.get_template(template).module, name)(*arguments))


def _linked(spans: Spans) -> Markup:
    def pieces(span: Span) -> Iterator[Span]:
        for index, text in enumerate(_BARE_LINK.split(span.text)):
            if text:
                yield span._replace(text=text, url=text if index % 2 else None)

    return _inline(tuple(e for s in spans for e in ([s] if s.url or s.code else pieces(s))))


def _inline(spans: Spans) -> Markup:
    html = []
    for span in spans:
        text = str(escape(span.text))
        for tag, wanted in (
            ("code", span.code),
            ("b", span.bold),
            ("i", span.italic),
            ("s", span.strike),
        ):
            if wanted:
                text = f"<{tag}>{text}</{tag}>"
        if span.url and _SAFE_LINK.match(span.url):
            text = f'<a href="{escape(span.url)}">{text}</a>'
        html.append(text)
    return Markup("".join(html))


def _columns(table: Table) -> list[dict[str, str]]:
    columns = []
    for align, header, *cells in zip(table.align, table.header, *table.rows, strict=True):
        label, texts = text_of(header), [text_of(each) for each in cells]
        # Dates and amounts stay on one line; a URL must not push its column off the page.
        if _is_long(label) or any(map(_is_long, texts)):
            size = "long"
        else:
            size = "short" if all(map(_is_short, texts)) else "medium"
        columns.append({"label": label, "classes": f"{align} {size}"})
    return columns


def _is_short(text: str) -> bool:
    return len(text) <= 12 or (len(text) <= 25 and not any(map(str.isalpha, text[3:])))


def _is_long(text: str) -> bool:
    # A timestamp with microseconds and an offset just fits, and so breaks only at its space.
    return len(text) > 32 or any(len(word) > 21 for word in text.split())
