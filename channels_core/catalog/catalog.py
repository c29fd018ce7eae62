"""The components that exist, and the checks on those that are shown."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy, deepcopy
from itertools import count
from typing import Any, NamedTuple, Self

from pydantic import ValidationError
from pydantic_core import to_json

from channels_core.catalog.builtins import BUILTINS, DataTable
from channels_core.catalog.capabilities import Capabilities
from channels_core.catalog.component import Component, Container, Presentation, explain
from channels_core.catalog.tree import TREE, Node, Tree, check_size
from channels_core.errors import CatalogError, ConfigError, InvalidProps, UnknownComponent
from channels_core.texts import Texts


class _Record(NamedTuple):
    node: Node
    component: Component
    exact: bool


class Catalog:
    """The components that a bot may show: the builtins and the app's own, by name."""

    def __init__(self, components: Iterable[type[Component]] = ()) -> None:
        self._classes = {each.component_name: each for each in BUILTINS}
        self._texts = Texts()
        for each in components:
            self.add(each)

    def __iter__(self) -> Iterator[type[Component]]:
        return iter(self._classes.values())

    def add(self, component: type[Component]) -> None:
        """Add a component's class. Raises ConfigError if another has its name."""
        if not (isinstance(component, type) and issubclass(component, Component)):
            raise ConfigError(f"A catalog holds subclasses of Component, not {component!r}.")
        if self._classes.setdefault(component.component_name, component) is not component:
            raise ConfigError(
                f"The catalog already has a component named {component.component_name}. "
                f'Rename yours: class {component.__name__}(Component, name="…").'
            )

    def only(self, components: Iterable[type[Component]]) -> Self:
        """Return a catalog of exactly these components. Raises ConfigError if this lacks one."""
        narrowed = copy(self)
        narrowed._classes = {each.component_name: each for each in components}
        for name, each in narrowed._classes.items():
            if self._classes.get(name) is not each:
                raise ConfigError(f"{name} is not in the catalog. Add it to `components`.")
        return narrowed

    def speaking(self, texts: Texts) -> Self:
        """Return the same catalog, with the builtins' own words in the language of `texts`."""
        translated = copy(self)
        translated._texts = texts
        return translated

    def negotiate(self, capabilities: Capabilities | None) -> Self:
        """Return a catalog of the components that a client declared, at the same version.

        A client that declared nothing, which is `None`, gets them all.
        """
        if capabilities is None:
            return self
        declared = capabilities.components
        return self.only(e for e in self if (e.component_name, e.component_version) in declared)

    def build(self, name: str, props: Mapping[str, Any]) -> Component:
        """Make a component from its name and its props as JSON.

        Raises UnknownComponent or InvalidProps.
        """
        component = self._find(name)
        with _checking(name):
            return _load(component, props)

    def assemble(self, tree: Tree) -> Component:
        """Make the components that a tree names, and return the outermost."""
        return self._assemble(Tree.parse(tree.root).root)

    def present(self, component: Component) -> Presentation:
        """Check a component as it is now, and return the record that is stored and sent.

        Raises UnknownComponent or InvalidProps.
        """
        root, shown, exact = self._record(component, 1, count(1))
        nodes, original = list(shown.walk()), None if exact else shown
        text = "\n\n".join(filter(None, (each.safe_fallback_text() for each in nodes)))
        if len(nodes) == 1:
            version = shown.component_version
            return Presentation(root["type"], version, root["props"], text, None, exact, original)
        versions = {each.component_name: each.component_version for each in nodes}
        return Presentation(TREE, 1, {"root": root}, text, versions, exact, original)

    def restore(self, presentation: Presentation) -> Component | None:
        """Make a stored component again, or return None if its class is gone or has changed."""
        if not Capabilities.of(*self).draws(presentation):
            return None
        if not presentation.exact:
            original: Component | None = presentation.original
            return original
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

    def _record(self, component: object, depth: int, counter: Iterator[int]) -> _Record:
        if isinstance(component, Tree):
            component = self.assemble(component)
        if not isinstance(component, Component):
            raise UnknownComponent(f"Expected a Component, got {type(component).__name__}.")
        check_size(depth, counter)
        name, version = component.component_name, component.component_version
        if (known := self._find(name).component_version) != version:
            raise UnknownComponent(f"The catalog has version {known} of {name}, not {version}.")
        if isinstance(component, DataTable) and not component.rows:
            empty_text = component.empty_text or self._texts("no_rows")
            component = component.model_copy(update={"empty_text": empty_text})
        if not isinstance(component, Container):
            return self._record_props(component)
        node, bare, exact = self._record_props(component.model_copy(update={"children": []}))
        inside = [self._record(each, depth + 1, counter) for each in component.children]
        if inside:
            node["children"] = [each.node for each in inside]
        whole = bare.model_copy(update={"children": [each.component for each in inside]})
        return _Record(node, whole, exact and all(each.exact for each in inside))

    def _record_props(self, component: Component) -> _Record:
        name = component.component_name
        with _checking(name):
            node: Node = {"type": name, "props": component.wire_props()}
        if type(component) in BUILTINS:
            return _Record(node, self.build(name, node["props"]), exact=True)
        # The app's validators may not expect their own results.
        with _checking(name), suppress(AttributeError, TypeError):
            try:
                if (rebuilt := _load(self._find(name), node["props"])) == component:
                    return _Record(node, rebuilt, exact=True)
            except ValidationError as error:
                if any(each["input"] is None for each in error.errors()):
                    raise  # JSON writes NaN as null, where a client expects a number.
            type(component).model_validate(dict(component))
        return _Record(node, deepcopy(component), exact=False)


def _load(component: type[Component], props: Mapping[str, Any]) -> Component:
    computed = {e.alias or key for key, e in component.model_computed_fields.items()}
    if computed and isinstance(props, Mapping):
        props = {key: value for key, value in props.items() if key not in computed}
    return component.model_validate_json(to_json(props))


@contextmanager
def _checking(name: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InvalidProps(f"Invalid props for {name}. {explain(error)}") from None
    except ValueError:
        raise InvalidProps(f"The props of {name} can't be written as JSON.") from None
