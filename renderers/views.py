"""Components and documents as HTML."""

import re
from collections.abc import Mapping
from functools import cached_property

from jinja2 import Environment, PackageLoader, StrictUndefined, Template, TemplateSyntaxError
from markupsafe import Markup, escape

from channels_core.catalog import BUILTINS, Component, Container
from channels_core.errors import ConfigError
from channels_core.text import Document, Spans, Table
from renderers.charts import plot
from renderers.theme import Theme

_SAFE_LINK = re.compile(r"https?://|mailto:|tel:", re.IGNORECASE)


class Views:
    def __init__(self, theme: Theme, templates: Mapping[type[Component], str]) -> None:
        self._jinja = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._jinja.globals.update(theme=theme, plot=plot)
        self._jinja.filters.update(inline=_inline, columns=_columns)
        self._own: dict[type, Template] = {}
        for component, source in templates.items():
            try:
                self._own[component] = self._jinja.from_string(source)
            except TemplateSyntaxError as error:
                raise ConfigError(
                    f"The template of {component.component_name}, line {error.lineno}: {error}"
                ) from None

    def page(self, subject: Component | Document) -> str:
        return self._page(self.sheet(subject), title_of(subject))

    def sheet(self, subject: Component | Document) -> Markup:
        """What goes in the body of the `blank` page."""
        body = self._view(subject) if isinstance(subject, Component) else self._blocks(subject)
        return self._macro("text.html", "sheet", body, title_of(subject))

    def has_template(self, component: Component) -> bool:
        return isinstance(component, tuple(self._own))

    @cached_property
    def blank(self) -> str:
        return self._page(Markup(), "")

    def _page(self, sheet: Markup, title: str) -> str:
        return self._jinja.get_template("page.html").render(sheet=sheet, title=title)

    def _view(self, component: Component) -> Markup:
        inside = component.children if isinstance(component, Container) else ()
        children = Markup().join(map(self._view, inside))
        for kind in type(component).__mro__:
            if kind in self._own:
                computed = {e: getattr(component, e) for e in type(component).model_computed_fields}
                names = {"component": component, **dict(component), **computed}
                if isinstance(component, Container):
                    names["children"] = children
                return Markup(f"<section>{self._own[kind].render(names)}</section>")
            if kind in BUILTINS:
                return self._macro("components.html", kind.__name__, component, children)
        return self._blocks(component.document()) + children

    def _blocks(self, document: Document) -> Markup:
        return self._macro("text.html", "prose", document)

    def _macro(self, template: str, name: str, *arguments: object) -> Markup:
        return Markup(getattr(self._jinja.get_template(template).module, name)(*arguments))


def title_of(subject: Component | Document) -> str:
    title = getattr(subject, "title", None)
    return title if isinstance(title, str) else ""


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


def _plain(spans: Spans) -> str:
    return "".join(span.text for span in spans)


def _columns(table: Table) -> list[dict[str, str]]:
    columns = []
    for align, header, *cells in zip(table.align, table.header, *table.rows, strict=True):
        label, texts = _plain(header), [_plain(each) for each in cells]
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
