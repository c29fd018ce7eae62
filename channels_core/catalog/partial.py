"""As much of an unfinished tree as can be shown."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from channels_core.catalog.catalog import Catalog
from channels_core.catalog.component import Presentation
from channels_core.catalog.tree import MAX_DEPTH, Node, Tree
from channels_core.errors import CatalogError


def present_partial(catalog: Catalog, json: str) -> Presentation | None:
    """The tree that `json` begins, less the node or the list item that is only half written."""
    try:
        spec = from_json(json, allow_partial=True)
    except ValueError:
        return None
    for candidate in _shortened(spec.get("root", spec) if isinstance(spec, dict) else None):
        with suppress(CatalogError):
            return catalog.present(catalog.assemble(Tree.parse(candidate)))
    return None


def _shortened(root: Any) -> Iterator[Node]:
    """The tree without its last node's last item, which may be half a figure, or that node."""
    if not isinstance(root, dict):
        return
    node, siblings = root, list[Any]()
    for _ in range(MAX_DEPTH):
        match node:
            case {"children": [*_, dict() as child] as siblings}:
                node = child
    match node:
        case {"props": dict(props)} if props and isinstance(items := [*props.values()][-1], list):
            del items[-1:]
    yield root
    if siblings:
        siblings.pop()
        yield root
