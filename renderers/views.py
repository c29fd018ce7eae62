"""Components and documents as HTML."""

import re
from collections.abc import Mapping
from functools import cached_property

from jinja2 import Environment, PackageLoader, StrictUndefined, Template, TemplateSyntaxError
from markupsafe import Markup, escape

from channels_core.catalog import BUILTINS, Component, Container
from channels_core.errors import ConfigError
from channels_core.text import Document, Spans
from renderers.charts import plot
from renderers.theme import Theme

_SAFE_LINK = re.compile(r"https?://|mailto:|tel:", re.IGNORECASE)


class Views:
    def __init__(self, theme: Theme, templates: Mapping[type[Component], str]) -> None:
        self._theme = theme
        self._jinja = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._jinja.globals.update(theme=theme, plot=plot)
        self._jinja.filters.update(inline=_inline, plain=_plain, wrapping=_wrapping)
        self._own: dict[type, Template] = {}
        for component, source in templates.items():
            try:
                self._own[component] = self._jinja.from_string(source)
            except TemplateSyntaxError as error:
                raise ConfigError(
                    f"The template of {component.component_name}, line {error.lineno}: {error}"
                ) from None

    def page(self, subject: Component | Document) -> str:
        body = self._view(subject) if isinstance(subject, Component) else self._blocks(subject)
        title = getattr(subject, "title", None)
        return self._jinja.get_template("page.html").render(
            body=body, style=self._style, title=title if isinstance(title, str) else ""
        )

    @cached_property
    def _style(self) -> Markup:
        # Chromium parses this for every picture, so it gets it without comments or indentation.
        style = self._jinja.get_template("style.css").render()
        return Markup(re.sub(r"/\*.*?\*/|\n\s*", "", style, flags=re.DOTALL))

    def _view(self, component: Component) -> Markup:
        inside = component.children if isinstance(component, Container) else ()
        children = Markup().join(map(self._view, inside))
        for kind in type(component).__mro__:
            if kind in self._own:
                names = {"children": children, "component": component}
                props = {
                    key: value for key, value in component if not (inside and key == "children")
                }
                return Markup("<section>{}</section>").format(
                    Markup(self._own[kind].render(names | props))
                )
            if kind in BUILTINS:
                return self._macro("components.html", kind.__name__, component, children)
        return self._blocks(component.document()) + children

    def _blocks(self, document: Document) -> Markup:
        return self._macro("text.html", "prose", document)

    def _macro(self, template: str, name: str, *arguments: object) -> Markup:
        return Markup(getattr(self._jinja.get_template(template).module, name)(*arguments))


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


def _wrapping(text: str) -> str:
    """The CSS class that keeps dates and amounts on one line, and a long URL inside its column."""
    if len(text) <= 12 or (len(text) <= 24 and not any(map(str.isalpha, text[3:]))):
        return "short"
    return "long" if len(text) > 30 or max(map(len, text.split()), default=0) > 18 else "medium"
