"""The tools with which a model shows components."""

import inspect
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal, get_args

from pydantic.alias_generators import to_snake
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from channels_core.catalog import (
    MAX_DEPTH,
    MAX_NODES,
    Catalog,
    Chart,
    Component,
    Container,
    DataTable,
    DataWidget,
    Tree,
    widgets,
)
from channels_core.errors import CatalogError, ConfigError, InvalidProps, ToolError
from channels_core.texts import Texts
from channels_core.tools.context import Context
from channels_core.tools.tool import Arguments, Tool

Mode = Literal["tree", "show", "per-component", "data-widget"]
Classes = Sequence[type[Component]]

RENDER = "ui__render"
_WIDGET = "render-data-widget"
_MANNERS = "Use only data that you really have, and don't repeat it in your answer."


def ui_tools(catalog: Catalog, modes: Collection[str], texts: Texts | None = None) -> list[Tool]:
    """The tools for a negotiated catalog. One with nothing left to show is left out."""
    return list(_tools(tuple(catalog), frozenset(modes), texts))


def is_ui_tool(name: str) -> bool:
    """Whether `ui_tools` may give a tool of this name."""
    return name in (RENDER, _WIDGET) or name.startswith("ui__show")


@lru_cache(maxsize=256)
def _tools(classes: Classes, modes: frozenset[str], texts: Texts | None) -> tuple[Tool, ...]:
    if unknown := modes - set(get_args(Mode)):
        raise ConfigError(f"No UI tool {min(unknown)!r}. Choose from {', '.join(get_args(Mode))}.")
    catalog = Catalog(classes).only(classes)
    leaves = [each for each in classes if not issubclass(each, Container)]
    tools = []
    if "tree" in modes and leaves:
        tools.append(_render(catalog, classes))
    if "show" in modes and leaves:
        tools.append(_show(catalog.only(leaves), leaves))
    if "per-component" in modes:
        tools += _show_each(catalog, leaves)
    if "data-widget" in modes and (DataTable in classes or Chart in classes):
        tools.append(_data_widget(texts or Texts()))
    return tuple(tools)


def _render(catalog: Catalog, classes: Classes) -> Tool:
    schema = _choice("type", classes)
    about = "Show the person a component."
    if containers := [each.component_name for each in classes if issubclass(each, Container)]:
        about = (
            f"Show the person a tree of components, at most {MAX_DEPTH} deep and {MAX_NODES} in "
            f"all. Only these take children: {', '.join(containers)}."
        )
        schema["properties"]["children"] = {"type": "array", "items": {"$ref": "#/$defs/ui_node"}}
        schema["$defs"]["ui_node"] = {key: schema[key] for key in schema if key != "$defs"}
    return _tool(
        RENDER,
        f"{about} {_MANNERS}\n{_listing(classes)}",
        schema,
        lambda arguments: [catalog.assemble(Tree.parse(arguments))],
    )


def _show(catalog: Catalog, classes: Classes) -> Tool:
    def build(arguments: Arguments) -> list[Component]:
        name = arguments.get("component")
        if not isinstance(name, str) or set(arguments) - {"component", "props"}:
            raise InvalidProps("Give a name as `component`, and everything else inside `props`.")
        return [catalog.build(name, arguments.get("props", {}))]

    about = f"Show the person a component. {_MANNERS}\n{_listing(classes)}"
    return _tool("ui__show", about, _choice("component", classes), build)


def _show_each(catalog: Catalog, classes: Classes) -> Iterator[Tool]:
    def show(component: type[Component]) -> Tool:
        name = component.component_name
        return _tool(
            f"ui__show_{to_snake(name)}",
            f"Show the person this: {_about(component)} {_MANNERS}",
            component.model_json_schema(schema_generator=_Lean),
            lambda arguments: [catalog.build(name, arguments)],
        )

    return map(show, classes)


def _data_widget(texts: Texts) -> Tool:
    def build(arguments: Arguments) -> list[Component]:
        if components := widgets(arguments, texts):
            return components
        raise InvalidProps("`widget` must be data-table, data-chart or data-insights.")

    about = f"Show the person a table, a chart or both. This fetches nothing. {_MANNERS}"
    schema = DataWidget.model_json_schema(schema_generator=_Lean)
    return _tool(_WIDGET, about, schema, build)


def _tool(
    name: str, about: str, schema: dict[str, Any], build: Callable[[Arguments], list[Component]]
) -> Tool:
    async def run(context: Context, arguments: Arguments) -> str:
        earlier = len(context.effects)
        try:
            for component in build(arguments):
                await context.emit_ui(component)
        except CatalogError as error:
            del context.effects[earlier:]
            raise ToolError(f"Nothing was shown. {error}") from None
        return "Shown."

    return Tool(name=name, description=about, schema=schema, run=run)


def _choice(field: str, classes: Classes) -> dict[str, Any]:
    """One of the components, by name. Providers want a plain object at the top of a schema."""
    refs, shared = models_json_schema([(e, "validation") for e in classes], schema_generator=_Lean)
    for each in classes:
        props = shared["$defs"][refs[each, "validation"]["$ref"].rpartition("/")[2]]
        props["description"] = f"The props of {each.component_name}."
    return {
        "type": "object",
        "properties": {
            field: {"type": "string", "enum": [each.component_name for each in classes]},
            "props": {"anyOf": list(refs.values())},
        },
        "required": [field, "props"],
        **shared,
    }


def _about(component: type[Component]) -> str:
    return " ".join(inspect.cleandoc(component.__doc__ or component.component_name).split())


def _listing(classes: Classes) -> str:
    return "\n".join(f"- {each.component_name}: {_about(each)}" for each in classes)


class _Lean(GenerateJsonSchema):
    """Leaves out what a model pays for in every request and learns nothing from."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        if schema.get("default", ...) is not None:
            return super().default_schema(schema)
        inner = schema["schema"]
        return self.generate_inner(inner["schema"] if inner["type"] == "nullable" else inner)
