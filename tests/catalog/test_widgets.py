from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

import pytest

from channels_core.catalog import Catalog, Link, Text, widgets
from channels_core.errors import InvalidProps
from channels_core.texts import Texts

TABLE = {"columns": [{"key": "n", "label": "N", "width": 3}], "rows": [{"n": Decimal("1.50")}]}
CHART = {
    "type": "area",
    "xKey": "day",
    "series": [{"key": "n", "label": "N", "color": "var(--chart-1)"}],
    "data": [{"day": "Mon", "n": 8}],
}


@pytest.mark.parametrize(
    "output", [None, "widget", [TABLE], {"table": TABLE}, {"widget": "gear"}, {"widget": []}]
)
def test_nothing_is_guessed_from_shape(output):
    assert widgets(output, Texts()) == []


def test_insights_become_builtins_in_reading_order():
    action = {"label": "Open", "href": "https://example.com/all"}
    output = {
        "widget": "data-insights",
        "widgetId": "for the model",
        "summary": {"openOrders": 3},
        "chartSeries": CHART | {"sampled": True},
        "table": TABLE,
        "display": {"title": "Week", "description": "Busy.", "primaryAction": action},
    }
    shown = [Catalog().present(each) for each in widgets(output, Texts())]
    assert (
        " ".join(each.name for each in shown) == "Heading Text KpiCards Chart Text DataTable Link"
    )
    assert shown[2].props == {"items": [{"label": "Open orders", "value": 3}]}
    assert shown[4].props["text"] == "This is a sample of the data."
    assert shown[5].props == {"columns": [{"key": "n", "label": "N"}], "rows": [{"n": "1.50"}]}
    assert Catalog().restore(shown[6]) == Link(text="Open", url=action["href"])


@pytest.mark.parametrize(
    ("slice_", "notes"),
    [
        ({"totalRows": 1}, []),
        ({"totalRows": 90, "truncated": True}, ["Mostrando 1 de 90 linhas."]),
        ({"truncated": True}, ["Nem todas as linhas são exibidas."]),
        ({"sampledRows": 1}, ["Esta é uma amostra dos dados."]),
    ],
)
def test_the_reader_is_told_what_is_left_out(slice_, notes):
    _, *rest = widgets({"widget": "data-table", "table": TABLE | slice_}, Texts("pt"))
    assert [each.text for each in rest] == notes


def test_a_dataclass_can_be_a_widget_and_a_path_is_not_a_button():
    @dataclass
    class Result:
        widget: str
        chart_series: dict
        display: dict

    result = Result("data-chart", CHART, {"primaryAction": {"label": "More", "href": "/all"}})
    chart, action = widgets(result, Texts())
    assert (chart.x_key, action) == ("day", Text(text="More: /all"))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ({"widget": "data-table", "chartSeries": CHART}, "needs `table`"),
        ({"widget": "data-insights"}, "either or both"),
        ({"widget": "data-chart", "chartSeries": CHART | {"type": "pie"}}, "chartSeries.type"),
        ({"widget": "data-chart", "chartSeries": CHART | {"xKey": "week"}}, "'week'"),
    ],
)
def test_a_malformed_widget_is_refused(output, message):
    with pytest.raises(InvalidProps, match=message):
        widgets(output, Texts())


def test_values_are_shown_as_in_any_table_and_a_null_flag_is_unset():
    values = [Decimal("1E+3"), Decimal("NaN"), datetime(2027, 1, 2, 9, 30)]
    table = {"columns": [{"key": 2027, "label": 2027}], "rows": [{2027: each} for each in values]}
    [shown] = widgets({"widget": "data-table", "table": table | {"truncated": None}}, Texts())
    assert [row["2027"] for row in shown.rows] == ["1000", None, "2027-01-02 09:30:00"]
