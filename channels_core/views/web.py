"""The HTML that a web page is given for a text or a component."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from markupsafe import Markup
from pydantic_core import to_json

from channels_core.catalog import BUILTINS, Catalog, Presentation
from channels_core.catalog.tree import TREE
from channels_core.errors import CatalogError
from channels_core.text import Document, parse_markdown, parse_mrkdwn
from channels_core.views.html import Views

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#555555", "#f0e442")

_CATALOG = Catalog()
_VERSIONS = {each.component_name: each.component_version for each in BUILTINS}
_PLACE = Markup('<div data-component="{}" data-version="{}" data-props="{}">{}</div>')


def text_html(text: str, format: Literal["markdown", "mrkdwn"] = "markdown") -> str:
    """Prose is Markdown. A component's or a proposal's text is mrkdwn."""
    return document_html(parse_mrkdwn(text) if format == "mrkdwn" else parse_markdown(text))


def document_html(document: Document) -> str:
    """Text that has been parsed already."""
    return str(_views().document(document)).strip() if document else ""


def component_html(shown: Presentation) -> str | None:
    """A builtin or a tree. None for a component of the app's, or a builtin that has changed since.

    In a tree, a component of the app's is an element with `data-component`, `data-version` and
    `data-props`, around its children, for the page to draw.
    """
    versions = shown.component_versions or {shown.name: shown.version}

    def draw(node: Mapping[str, Any]) -> Markup:
        name, props = node["type"], node["props"]
        children = Markup().join(map(draw, node.get("children", ())))
        if _VERSIONS.get(name) != versions[name]:
            return _PLACE.format(name, versions[name], to_json(props).decode(), children)
        return _views().builtin(name, _CATALOG.build(name, props), children)

    try:
        if shown.name == TREE:
            return str(draw(shown.props["root"]))
        if _VERSIONS.get(shown.name) == shown.version:
            return str(draw({"type": shown.name, "props": shown.props}))
    except CatalogError:
        pass
    return None


def stylesheet() -> str:
    """The CSS of that HTML. Its colours come from `--accent`, `--background` and `--text`."""
    return files(__package__).joinpath("views.css").read_text()


@cache
def _views() -> Views:
    return Views(("currentColor", *PALETTE[1:]), live=True)
