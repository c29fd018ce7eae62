"""The components that exist, and the checks on those that are shown."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from itertools import count
from typing import Any, Self

from pydantic import ValidationError
from pydantic_core import to_json

from channels_core.catalog.builtins import BUILTINS
from channels_core.catalog.capabilities import Capabilities
from channels_core.catalog.component import Component, Container, Presentation, explain
from channels_core.catalog.tree import TREE, Node, Tree, check_size
from channels_core.errors import CatalogError, ConfigError, InvalidProps, UnknownComponent


class Catalog:
    """The builtins and the app's own components, by name."""

    def __init__(self, components: Iterable[type[Component]] = ()) -> None:
        self._classes = {each.component_name: each for each in BUILTINS}
        for each in components:
            self.add(each)

    def __iter__(self) -> Iterator[type[Component]]:
        return iter(self._classes.values())

    def add(self, component: type[Component]) -> None:
        if not (isinstance(component, type) and issubclass(component, Component)):
            raise ConfigError(f"A catalog holds subclasses of Component, not {component!r}.")
        if self._classes.setdefault(component.component_name, component) is not component:
            raise ConfigError(
                f"The catalog already has a component named {component.component_name}. "
                f'Rename yours: class {component.__name__}(Component, name="…").'
            )

    def only(self, components: Iterable[type[Component]]) -> Self:
        """A catalog of exactly these. Each must be in this one."""
        narrowed = copy(self)
        narrowed._classes = {each.component_name: each for each in components}
        for name, each in narrowed._classes.items():
            if self._classes.get(name) is not each:
                raise ConfigError(f"{name} is not in the catalog. Add it to `components`.")
        return narrowed

    def negotiate(self, capabilities: Capabilities | None) -> Self:
        """What a client draws: everything if it didn't say, else what it named, at that version."""
        if capabilities is None:
            return self
        declared = capabilities.components
        return self.only(e for e in self if (e.component_name, e.component_version) in declared)

    def build(self, name: str, props: Mapping[str, Any]) -> Component:
        """Make a component from its name and its props as JSON."""
        component = self._find(name)
        try:
            return component.model_validate_json(to_json(props))
        except ValidationError as error:
            raise InvalidProps(f"Invalid props for {name}. {explain(error)}") from None
        except ValueError:
            raise InvalidProps(f"The props of {name} can't be written as JSON.") from None

    def assemble(self, tree: Tree) -> Component:
        """Make the components that a tree names."""
        return self._assemble(Tree.parse(tree.root).root)

    def present(self, component: Component) -> Presentation:
        """Check a component as it is now, and record it."""
        if isinstance(component, Tree):
            component = self.assemble(component)
        root = self._record(component, 1, count(1))
        nodes = list(self._assemble(root).walk())
        text = "\n\n".join(filter(None, (each.safe_fallback_text() for each in nodes)))
        if len(nodes) == 1:
            return Presentation(root["type"], component.component_version, root["props"], text)
        versions = {each.component_name: each.component_version for each in nodes}
        return Presentation(TREE, 1, {"root": root}, text, versions)

    def restore(self, presentation: Presentation) -> Component | None:
        """The stored component, or None if the catalog has moved on since."""
        if not Capabilities.of(*self).draws(presentation):
            return None
        try:
            if presentation.name == TREE:
                return self._assemble(Tree.parse(presentation.props).root)
            return self.build(presentation.name, presentation.props)
        except CatalogError:
            return None

    def _find(self, name: str) -> type[Component]:
        if name not in self._classes:
            known = ", ".join(self._classes) or "none"
            raise UnknownComponent(f"There is no component {name!r}. The catalog has: {known}.")
        return self._classes[name]

    def _assemble(self, node: Node) -> Component:
        component = self.build(node["type"], node["props"])
        children = [self._assemble(each) for each in node.get("children", ())]
        if isinstance(component, Container):
            return component.model_copy(update={"children": children})
        if children:
            raise InvalidProps(f"{node['type']} takes no children.")
        return component

    def _record(self, component: object, depth: int, counter: Iterator[int]) -> Node:
        if isinstance(component, Tree):
            component = self.assemble(component)
        if not isinstance(component, Component):
            raise UnknownComponent(f"Expected a Component, got {type(component).__name__}.")
        check_size(depth, counter)
        name, version = component.component_name, component.component_version
        if (known := self._find(name).component_version) != version:
            raise UnknownComponent(f"The catalog has version {known} of {name}, not {version}.")
        try:
            node: Node = {"type": name, "props": component.wire_props()}
        except ValueError:
            raise InvalidProps(f"The props of {name} can't be written as JSON.") from None
        if isinstance(component, Container) and component.children:
            node["children"] = [self._record(e, depth + 1, counter) for e in component.children]
        return node
