"""Trees of components, written as data."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, Self

from channels_core.catalog.component import Component
from channels_core.errors import InvalidProps

TREE = "genui:tree"
"""The name under which a tree is stored and sent. No component can have it."""

MAX_DEPTH = 12
MAX_NODES = 200

Node = dict[str, Any]

_DYNAMIC_FIELDS = ("visible", "repeat", "on", "watch", "slots")
_EXPRESSIONS = frozenset(
    ("$state", "$bindState", "$item", "$bindItem", "$index", "$cond", "$template", "$computed")
)


class Tree(Component):
    """A tree of components that is written as data, with each named by its `type`.

    The catalog looks the names up, and checks the props, when the tree is shown.
    """

    root: Node

    @classmethod
    def parse(cls, spec: object) -> Self:
        """Read `{type, props, children}`, or json-render's static `{root, elements}`.

        Raises InvalidProps if it is malformed, too deep or too large.
        """
        if isinstance(spec, Mapping) and "elements" in spec:
            return cls(root=_nest(spec))
        if isinstance(spec, Mapping) and set(spec) == {"root"}:
            spec = spec["root"]
        return cls(root=_read(spec, "root", 1, count(1)))


def check_size(depth: int, counter: Iterator[int]) -> None:
    """Call once for each node, before its children."""
    if depth > MAX_DEPTH:
        raise InvalidProps(f"A tree can be at most {MAX_DEPTH} levels deep.")
    if next(counter) > MAX_NODES:
        raise InvalidProps(f"A tree can have at most {MAX_NODES} nodes.")


def _read(raw: object, where: str, depth: int, counter: Iterator[int]) -> Node:
    check_size(depth, counter)
    node = _node(raw, where)
    node["children"] = [
        _read(child, f"{where}.children.{index}", depth + 1, counter)
        for index, child in enumerate(node["children"])
    ]
    return node


def _node(raw: object, where: str) -> Node:
    if not isinstance(raw, Mapping) or not isinstance(raw.get("type"), str):
        raise InvalidProps(f"{where}: a node is an object with a component's name as its `type`.")
    if extra := [key for key in raw if key not in ("type", "props", "children")]:
        raise InvalidProps(f"{where}: a node has `type`, `props` and `children`, not {extra[0]!r}.")
    given = {key: value for key, value in raw.items() if value is not None}
    node: Node = {"props": {}, "children": [], **given}
    if not isinstance(node["props"], Mapping) or not isinstance(node["children"], list | tuple):
        raise InvalidProps(f"{where}: `props` must be an object, and `children` a list.")
    return node


def _nest(spec: Mapping[str, Any]) -> Node:
    elements, counter = spec["elements"], count(1)
    if not isinstance(elements, Mapping):
        raise InvalidProps("`elements` must be an object that maps keys to elements.")
    if extra := [key for key in spec if key not in ("root", "elements") and spec[key]]:
        raise _dynamic("The spec", extra[0])

    def nest(key: object, ancestors: tuple[str, ...]) -> Node:
        if not isinstance(key, str) or key not in elements:
            raise InvalidProps(f"`elements` has no element {key!r}.")
        if key in ancestors:
            raise InvalidProps(f"The elements form a cycle: {' > '.join((*ancestors, key))}.")
        check_size(len(ancestors) + 1, counter)
        node = _static(elements[key], f"The element {key!r}")
        node["children"] = [nest(child, (*ancestors, key)) for child in node["children"]]
        return node

    return nest(spec.get("root"), ())


def _static(element: object, where: str) -> Node:
    if isinstance(element, Mapping):
        for field in _DYNAMIC_FIELDS:
            inert = (None, True) if field == "visible" else (None, {})
            if element.get(field) not in inert:
                raise _dynamic(where, field)
        element = {key: value for key, value in element.items() if key not in _DYNAMIC_FIELDS}
    node = _node(element, where)
    pending, seen = [node["props"]], set()
    while pending:
        value = pending.pop()
        if isinstance(value, Mapping | list | tuple) and id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, Mapping) and (found := _EXPRESSIONS.intersection(value)):
                raise _dynamic(where, min(found))
            pending.extend(value.values() if isinstance(value, Mapping) else value)
    return node


def _dynamic(where: str, feature: str) -> InvalidProps:
    return InvalidProps(
        f"{where} uses `{feature}`. Only static json-render specs can be shown: "
        "give each element a type, plain values as props, and children."
    )
