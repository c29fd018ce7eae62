from dataclasses import replace

import pytest

from channels_core.catalog import (
    Buttons,
    Card,
    Catalog,
    Chart,
    Component,
    DataTable,
    Link,
    LinkButton,
    Renderers,
    Text,
)
from channels_core.errors import ConfigError
from channels_core.messages import File, Option
from channels_core.text import parse_markdown, parse_mrkdwn, to_plain

WHATSAPP = ("sales", "whatsapp")
PICTURE = File(b"png", "table.png")
TABLE = DataTable.from_rows([{"order": "A-1", "total": 5}], title="Orders")
WIDE = """Before.

| Plan | What you get for the money | Terms |
|--|--|--|
| Basic | One seat and community support | [Read **it**](https://example.com/basic) |
| Pro | Ten seats: https://example.com/seats | [Read](https://example.com/pro) |

After."""


class Order(Component):
    id: str

    def fallback_text(self):
        return f"*Order {self.id}*"


class Tables:
    def __init__(self, *, broken=False):
        self.broken = broken

    def draws(self, component):
        return component is DataTable

    async def draw(self, subject):
        if self.broken:
            raise TimeoutError
        return [PICTURE]


CATALOG = Catalog([Order])
ORDER = CATALOG.present(Order(id="A-1"))


async def test_a_renderer_for_the_account_wins_over_one_for_the_platform():
    async def for_account(order):
        return f"_{order.id}_"

    renderers = Renderers(CATALOG)
    renderers.add(Order, "whatsapp", lambda order: order.id)
    renderers.add(Order, "sales", for_account)
    assert await renderers.render(ORDER, WHATSAPP) == [parse_mrkdwn("_A-1_")]
    assert await renderers.render(ORDER, ["help", "whatsapp"]) == [parse_mrkdwn("A-1")]
    assert await renderers.render(ORDER, ["telegram"]) == [parse_mrkdwn("*Order A-1*")]
    with pytest.raises(ConfigError, match="already has a renderer"):
        renderers.add(Order, "sales", for_account)


async def test_a_renderer_wins_over_a_picture_and_may_return_several_forms():
    buttons = Buttons("Next?", [Option("Track")])
    renderers = Renderers(CATALOG, Tables())
    renderers.add(DataTable, "whatsapp", lambda _: ["Here", buttons])
    shown = CATALOG.present(TABLE)
    assert await renderers.render(shown, WHATSAPP) == [parse_mrkdwn("Here"), buttons]
    assert await renderers.render(shown, ["telegram"]) == [PICTURE]


@pytest.mark.parametrize(
    ("renderer", "drift"),
    [
        (None, {}),
        (lambda _: 1 / 0, {}),
        (lambda _: None, {}),
        (lambda _: ["half", 7], {}),
        (lambda _: "new", {"version": 2}),
        (lambda _: "new", {"props": {}}),
    ],
)
async def test_after_any_failure_or_drift_the_stored_text_goes(renderer, drift):
    renderers = Renderers(CATALOG)
    if renderer:
        renderers.add(Order, "whatsapp", renderer)
    stored = replace(ORDER, fallback_text="*As stored*", **drift)
    assert await renderers.render(stored, WHATSAPP) == [parse_mrkdwn("*As stored*")]


@pytest.mark.parametrize("pictures", [None, Tables(broken=True)])
async def test_without_a_picture_the_text_goes(pictures):
    renderers = Renderers(CATALOG, pictures)
    assert await renderers.render(CATALOG.present(TABLE), WHATSAPP) == [TABLE.document()]
    assert await renderers.illustrate(parse_markdown(WIDE)) == [parse_markdown(WIDE)]


async def test_each_node_of_a_tree_takes_its_own_form():
    renderers = Renderers(CATALOG, Tables())
    renderers.add(Order, "whatsapp", lambda order: order.id)
    link = Link(text="Track", url="https://example.com")
    tree = CATALOG.present(Card(title="Yours", children=[Order(id="A-1"), TABLE, link]))
    assert await renderers.render(tree, WHATSAPP) == [
        parse_mrkdwn("*Yours*\n\nA-1"),
        PICTURE,
        LinkButton((), "Track", "https://example.com"),
    ]


async def test_a_wide_table_becomes_a_picture_and_its_links_follow():
    before, picture, after = await Renderers(CATALOG, Tables()).illustrate(parse_markdown(WIDE))
    assert (to_plain(before), picture, to_plain(after[1:])) == ("Before.", PICTURE, "After.")
    assert [[(e.text, e.url) for e in item.blocks[0].spans] for item in after[0].items] == [
        [("Basic: ", None), ("Read it", "https://example.com/basic")],
        [("Pro: ", None), ("https://example.com/seats", None)],
        [("Pro: ", None), ("Read", "https://example.com/pro")],
    ]


async def test_narrow_and_empty_tables_stay_text():
    renderers, narrow = Renderers(CATALOG, Tables()), parse_markdown("| a | b |\n|-|-|\n| 1 | 2 |")
    assert await renderers.illustrate(narrow) == [narrow]
    [empty] = await renderers.render(CATALOG.present(DataTable.from_rows([])), WHATSAPP)
    assert to_plain(empty) == "No rows."


def test_a_channel_can_draw_what_has_a_renderer_or_a_picture_or_is_text_anyway():
    renderers = Renderers(CATALOG, Tables())
    renderers.add(Order, "whatsapp", str)
    here, there = (set(CATALOG.negotiate(renderers.drawable(e))) for e in (WHATSAPP, ["telegram"]))
    assert here & {Order, DataTable, Chart, Text} == {Order, DataTable, Text}
    assert here - there == {Order}
