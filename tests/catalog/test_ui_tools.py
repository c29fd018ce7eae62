import json

import jsonschema
import pytest

from channels_core.catalog import Capabilities, Card, Catalog, Chart, DataTable, Stack, Text
from channels_core.errors import ConfigError, ToolError
from channels_core.messages import Actor
from channels_core.tools import Context
from channels_core.tools.ui import ui_tools

MODES = ("tree", "show", "per-component", "data-widget")
TABLE = {"columns": [{"key": "n", "label": "N"}], "rows": [{"n": 1}]}
TEXT = {"type": "Text", "props": {"text": "hi"}}


def tools(*declared):
    catalog = Catalog().negotiate(Capabilities.of(*declared))
    return {each.name: each for each in ui_tools(catalog, MODES)}


@pytest.fixture
def context():
    return Context(Actor("ana"), "key", Catalog())


def test_tools_describe_only_what_was_declared():
    offered = tools(DataTable, Card)
    assert list(offered) == ["ui__render", "ui__show", "ui__show_data_table", "render-data-widget"]
    tree = offered["ui__render"]
    assert tree.schema["properties"]["type"]["enum"] == ["DataTable", "Card"]
    assert "Chart" not in tree.description + json.dumps(tree.schema)


def test_tools_vanish_when_nothing_is_left_to_show():
    assert tools() == tools(Stack) == {}
    assert "render-data-widget" not in tools(Text)


def test_an_unknown_mode_is_refused():
    with pytest.raises(ConfigError, match="'trees'"):
        ui_tools(Catalog(), ["trees"])


@pytest.mark.parametrize(
    ("name", "arguments", "shown"),
    [
        ("ui__render", {"type": "Card", "props": {}, "children": [TEXT]}, "genui:tree"),
        ("ui__show", {"component": "DataTable", "props": TABLE}, "DataTable"),
        ("ui__show_data_table", TABLE, "DataTable"),
        ("render-data-widget", {"widget": "data-table", "table": TABLE}, "DataTable"),
    ],
)
async def test_a_call_that_fits_the_schema_is_shown(context, name, arguments, shown):
    tool = tools(*Catalog())[name]
    jsonschema.validate(arguments, tool.schema)
    await tool.run(context, tool.validate(arguments))
    assert [each.name for each in context.effects] == [shown]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("ui__render", {"type": "Card", "children": [TEXT]}, "'Text'. The catalog has: DataTable"),
        ("ui__show", {"component": "Text", "props": {"text": "hi"}}, "no component 'Text'"),
        ("ui__show", {"component": "DataTable", **TABLE}, "inside `props`"),
        ("ui__show_data_table", {"rows": []}, "columns: Field required"),
        ("render-data-widget", {"table": TABLE}, "`widget` must be"),
    ],
)
async def test_a_bad_call_tells_the_model_what_to_change(context, name, arguments, message):
    with pytest.raises(ToolError, match=message):
        await tools(DataTable, Card)[name].run(context, arguments)
    assert context.effects == []


async def test_a_widget_that_fails_halfway_shows_nothing(context):
    context.catalog = Catalog().only([DataTable])
    arguments = {"widget": "data-table", "table": TABLE | {"truncated": True}}
    with pytest.raises(ToolError, match="Nothing was shown"):
        await tools(Chart, DataTable)["render-data-widget"].run(context, arguments)
    assert context.effects == []
