import sqlite3
from collections import namedtuple
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, HttpUrl

from channels_core.catalog import (
    BUILTINS,
    Card,
    Catalog,
    Chart,
    Column,
    DataTable,
    Diff,
    Link,
    Series,
)
from channels_core.errors import InvalidProps
from channels_core.text import parse_mrkdwn, to_plain
from channels_core.texts import Texts

HOSTILE = "*a* _b_ <c|d> [e](f) `g` &amp;"
URL = "https://example.com/a_b_c?d=1&e=2"


def props(text):
    return {
        "DataTable": {"columns": [{"key": "k", "label": "K"}], "rows": [{"k": text}]},
        "Chart": {
            "type": "bar",
            "xKey": "x",
            "series": [{"key": "y"}],
            "data": [{"x": text, "y": 1}],
        },
        "KpiCards": {"items": [{"label": text, "value": 1, "trend": "up"}]},
        "SourceCards": {"items": [{"title": text, "url": URL}]},
        "Checklist": {"items": [{"label": text, "done": True}]},
        "Timeline": {"events": [{"title": text}]},
        "CodeBlock": {"code": text},
        "Diff": {"before": "", "after": text},
        "Callout": {"text": text, "tone": "danger"},
        "Card": {"title": text},
        "Heading": {"text": text},
        "Text": {"text": text, "muted": True},
        "Badge": {"text": text},
        "Link": {"text": text, "url": URL},
        "Image": {"alt": text, "url": URL},
    }


@pytest.mark.parametrize(
    "name", [e.component_name for e in BUILTINS if e.component_name != "Stack"]
)
def test_props_go_on_the_wire_as_given_and_are_never_markup(name):
    catalog, given = Catalog(), props(HOSTILE)[name]
    component = catalog.build(name, given)
    shown = catalog.present(component)
    assert shown.props == given
    assert HOSTILE in to_plain(component.document())
    assert HOSTILE in to_plain(parse_mrkdwn(shown.fallback_text))


@dataclass
class AsDataclass:
    order_id: int
    day: date
    unitPrice: Decimal | None


class AsModel(BaseModel):
    order_id: int
    day: date
    unitPrice: Decimal | None


@pytest.mark.parametrize(
    "row", [dict, AsDataclass, AsModel, namedtuple("Row", "order_id day unitPrice")]
)
def test_a_table_is_made_from_any_kind_of_row(row):
    rows = [
        row(order_id=2027, day=date(2027, 1, 2), unitPrice=price)
        for price in (Decimal("1200.50"), None)
    ]
    table = DataTable.from_rows(iter(rows))
    assert [(each.label, each.align) for each in table.columns] == [
        ("Order ID", "left"),
        ("Day", "left"),
        ("Unit price", "right"),
    ]
    cells = [[cell[0].text for cell in each] for each in table.table().rows]
    assert cells == [["2027", "2027-01-02", "1200.50"], ["2027", "2027-01-02", "–"]]


@pytest.mark.parametrize(
    ("value", "column", "text"),
    [
        (1234567, {"format": "number"}, "1,234,567"),
        (10**30 + 1, {"format": "number"}, f"{10**30 + 1:,}"),
        (0.1 + 0.2, {}, "0.3"),
        (3.141592653589793, {}, "3.141592653589793"),
        (1234567890123.45, {"format": "currency"}, "1,234,567,890,123.45"),
        (0.00001, {}, "0.00001"),
        (1234.5, {"format": "currency"}, "1,234.50"),
        (Decimal("-5"), {"format": "currency", "currency": "$"}, "-$5.00"),
        (Decimal("0.004"), {"format": "currency", "currency": "EUR"}, "EUR 0.004"),
        (2.675, {"format": "currency", "decimals": 2}, "2.68"),
        (1200, {"format": "currency", "currency": "¥", "decimals": 0}, "¥1,200"),
        (0.125, {"format": "percent"}, "12.5%"),
        (0.07, {"format": "percent"}, "7%"),
        ("free", {"format": "currency"}, "free"),
        ("007", {}, "007"),
        (datetime(2027, 1, 2, 9, 30), {}, "2027-01-02 09:30:00"),
        (datetime(2027, 1, 2, 9, 30), {"format": "date"}, "2027-01-02"),
        (float("nan"), {"format": "number"}, "–"),
        (Decimal("sNaN"), {}, "–"),
        (False, {"format": "number"}, "✗"),
        (Enum("State", {"PAID": "paid"}).PAID, {}, "paid"),
        (UUID(int=1), {}, "00000000-0000-0000-0000-000000000001"),
        (["a", Decimal("1.50")], {}, "a, 1.50"),
    ],
)
def test_a_cell_reads_the_same_after_storage(value, column, text):
    table = DataTable.from_rows([{"k": value}], columns=[Column(key="k", label="K", **column)])
    assert Catalog().restore(Catalog().present(table)).table().rows[0][0][0].text == text


def test_only_a_web_address_becomes_a_link():
    column = Column(key="k", label="K", format="link")
    assert [column.cell(each).url for each in (URL, "javascript:go()")] == [URL, None]


def test_fields_that_no_column_shows_stay_off_the_wire():
    table = DataTable.from_rows([{"name": "Ana", "password_hash": "x"}], columns=["name"])
    assert Catalog().present(table).props["rows"] == [{"name": "Ana"}]


def test_a_table_with_no_rows_says_so():
    assert to_plain(DataTable.from_rows([]).document()) == "No rows."


def test_a_chart_as_text_has_every_point_and_a_gap_is_not_zero():
    data = [{"x": f"p{n}", "y": None if n == 1 else n * 1000} for n in range(200)]
    chart = Chart(type="line", x_key="x", series=[Series(key="y")], data=data, unit="$")
    rows = [[cell[0].text for cell in row] for row in chart.document()[0].rows]
    assert (len(rows), rows[:3]) == (200, [["p0", "$0"], ["p1", "–"], ["p2", "$2,000"]])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("Chart", {"xKey": "month"}, "has the field 'month'"),
        ("Chart", {"data": [{"x": "a", "y": "many"}]}, "data.0.y must be a number"),
        ("Chart", {"series": [{"key": "y", "color": "url(x)"}]}, "color"),
        ("DataTable", {"rows": [{"K": 1}]}, "no row has any column's `key`"),
        ("DataTable", {"rows": [{"k": 1}] * 10_001}, "at most 10000"),
        ("Link", {"url": "javascript:go()"}, "url"),
    ],
)
def test_bad_props_are_refused_with_the_cause(name, change, message):
    with pytest.raises(InvalidProps, match=message):
        Catalog().build(name, props("a")[name] | change)


LINES = st.lists(st.sampled_from("abcd"), max_size=12)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(LINES, LINES)
def test_a_diff_holds_both_texts(before, after):
    lines = Diff(before="\n".join(before), after="\n".join(after)).lines()
    assert [line for mark, line in lines if mark != "+"] == before
    assert [line for mark, line in lines if mark != "-"] == after


def test_a_diff_of_a_long_file_marks_only_the_lines_that_changed():
    before = [f"line {n}" for n in range(1000)]
    after = ["first", *before[1:-1], "last"]
    lines = Diff(before="\n".join(before), after="\n".join(after)).lines()
    assert [mark + line for mark, line in lines if mark != " "] == [
        "-line 0",
        "+first",
        "-line 999",
        "+last",
    ]


def test_a_table_with_no_rows_says_so_in_the_catalogs_language():
    catalog, empty = Catalog().speaking(Texts("pt")), DataTable.from_rows([])
    assert catalog.present(empty).props["emptyText"] == "Nenhuma linha."
    assert catalog.present(Card(children=[empty])).fallback_text == "_Nenhuma linha._"
    assert (
        catalog.present(DataTable(columns=[], rows=[], empty_text="Nada")).fallback_text == "_Nada_"
    )


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        (2**53 - 1, 2**53 - 1),
        (2**53 + 1, "9007199254740993"),
        (timedelta(hours=26, seconds=5), "26:00:05"),
        (timedelta(minutes=-90), "-1:30:00"),
        (b"\xff\x00", "ff00"),
        ("cut \ud83d", "cut ?"),
        ([Decimal("1E+3"), None], "1000, –"),
    ],
)
def test_a_value_from_a_database_reaches_a_browser_unharmed(value, sent):
    assert Catalog().present(DataTable.from_rows([{"a": value}])).props["rows"] == [{"a": sent}]


def test_rows_can_come_straight_from_sqlite():
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        assert DataTable.from_rows(db.execute("SELECT 1 AS a")).rows == [{"a": 1}]


def test_a_url_can_be_pydantics():
    assert Link(text="Shop", url=HttpUrl("https://shop.example/a")).url == "https://shop.example/a"
