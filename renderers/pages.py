"""Components and documents as whole pages, in a theme and with the app's own templates."""

from collections.abc import Mapping
from functools import cached_property

from jinja2 import PackageLoader, Template, TemplateSyntaxError
from markupsafe import Markup

from channels_core.catalog import BUILTINS, Component, Container
from channels_core.errors import ConfigError
from channels_core.text import Document
from channels_core.views import Views, stylesheet
from renderers.theme import Theme


class Pages:
    """Puts a component or a document on a sheet, and the sheet on a page."""

    def __init__(self, theme: Theme, templates: Mapping[type[Component], str]) -> None:
        self._views = Views(theme.series)
        self._jinja = self._views.jinja.overlay(loader=PackageLoader(__package__))
        self._jinja.globals.update(theme=theme)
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
        body = (
            self._view(subject) if isinstance(subject, Component) else self._views.document(subject)
        )
        return Markup(
            self._jinja.get_template("sheet.html").render(body=body, title=title_of(subject))
        )

    def has_template(self, component: Component) -> bool:
        return isinstance(component, tuple(self._own))

    @cached_property
    def blank(self) -> str:
        return self._page(Markup(), "")

    def _page(self, sheet: Markup, title: str) -> str:
        return self._jinja.get_template("page.html").render(
            sheet=sheet, title=title, stylesheet=Markup(stylesheet())
        )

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
                return self._views.builtin(kind.__name__, component, children)
        return self._views.document(component.document()) + children


def title_of(subject: Component | Document) -> str:
    title = getattr(subject, "title", None)
    return title if isinstance(title, str) else ""
