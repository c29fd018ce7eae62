import re
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import computed_field

from channels_core.catalog import Catalog, Chart, Component, Container, DataTable, Series, Text
from channels_core.errors import ConfigError
from channels_core.text import parse_markdown
from renderers import Images, Theme

IMAGES = Images()


class Ticket(Component):
    holder: str

    def fallback_text(self):
        return f"*Ticket* for {self.holder}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements = []
        self.feed(html.partition("<body>")[2])

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, "text": "", **dict(attrs)})

    def handle_data(self, data):
        if self.elements:
            self.elements[-1]["text"] += data.strip()

    def all(self, tag):
        return [each for each in self.elements if each["tag"] == tag]


def chart(kind, values, labels=None):
    data = [{"x": x, "y": y} for x, y in zip(labels or range(len(values)), values, strict=True)]
    return IMAGES.html(Chart(type=kind, x_key="x", series=[Series(key="y")], data=data))


def texts(html, kind):
    found = re.findall(f'<text class="{kind}".*?</text>', html)
    return [" ".join(re.findall("([^>]*)</tspan>", each)) for each in found]


def test_importing_and_constructing_leave_playwright_alone():
    code = "import sys, renderers; renderers.Images(); print('playwright' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_naming_components_replaces_the_default_and_a_template_adds_to_it():
    def drawn(images):
        return [each for each in (DataTable, Chart, Ticket) if images.draws(each)]

    assert drawn(Images()) == [DataTable, Chart]
    assert drawn(Images(Ticket)) == [Ticket]
    assert drawn(Images(templates={Ticket: ""})) == [DataTable, Chart, Ticket]


def test_a_template_escapes_props_and_places_children():
    class Frame(Container):
        pass

    images = Images(templates={Ticket: "<h3>{{ holder }}</h3>", Frame: "<nav>{{ children }}</nav>"})
    page = Page(images.html(Frame(children=[Ticket(holder="<img src=x>"), Text(text="hi")])))
    assert [(e["tag"], e["text"]) for e in page.elements if e["text"]] == [
        ("h3", "<img src=x>"),
        ("p", "hi"),
    ]


def test_a_stored_component_shows_its_text_when_it_has_no_view_or_has_drifted():
    stored = Catalog([Ticket]).present(Ticket(holder="Ana"))
    images = Images(templates={Ticket: "<h3>{{ holder }}</h3>"})
    assert "<h3>Ana</h3>" in images.html(stored)
    assert "<b>Ticket</b> for Ana" in images.html(replace(stored, version=2))
    assert "<b>Ticket</b> for Ana" in Images(Ticket).html(stored)


def test_a_table_in_prose_keeps_its_formatting():
    [table] = parse_markdown("| a | b |\n|-|-:|\n| ~~$10~~ $8 | [x](https://example.com) |")
    page = Page(IMAGES.html(table))
    assert page.all("s")[0]["text"].startswith("$10")
    assert page.all("a")[0]["href"] == "https://example.com"
    assert "right" in page.all("td")[1]["class"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Theme(accent="red; }"),
        lambda: Theme(palette=["#12"]),
        lambda: Theme(font='x";'),
        lambda: Images(templates={Ticket: "{% if %}"}),
        lambda: Images("DataTable"),
        lambda: Images(timeout=0),
    ],
)
def test_bad_settings_are_refused_at_once(make):
    with pytest.raises(ConfigError):
        make()


def test_every_point_is_drawn_and_a_gap_breaks_the_line():
    values = [None if n in (100, 102) else n % 17 for n in range(500)]
    page = Page(chart("line", values))
    assert [len(each["points"].split()) for each in page.all("polyline")] == [100, 1, 397]
    assert len(page.all("circle")) == 1  # A point alone has no line to show it.
    assert len(Page(chart("bar", values)).all("rect")) == 498 + 1  # And one in the legend.


def test_bars_grow_from_zero_in_proportion():
    _, up, down = Page(chart("bar", [30, -10])).all("rect")
    assert float(up["y"]) + float(up["height"]) == pytest.approx(float(down["y"]))
    assert float(up["height"]) == pytest.approx(3 * float(down["height"]))


@pytest.mark.parametrize(
    ("kind", "values", "ticks"),
    [
        ("bar", [3, 87], "0 20 40 60 80 100"),
        ("bar", [1, 2], "0 1 2"),
        ("bar", [0, None], "0 1"),
        ("bar", [-4200, 18000], "-5k 0 5k 10k 15k 20k"),
        ("area", [0.11, 0.29], "0 0.1 0.2 0.3"),
        ("line", [1_000_001, 1_000_003], "1,000,001 1,000,002 1,000,003"),
        ("line", [2_400_000, 100], "0 0.5M 1.0M 1.5M 2.0M 2.5M"),
    ],
)
def test_ticks_are_round(kind, values, ticks):
    assert texts(chart(kind, values), "tick") == ticks.split()


NUMBERS = st.floats(-1e30, 1e30).map(lambda each: round(each, 12)) | st.decimals(-9, 9, places=2)


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.lists(NUMBERS | st.none(), min_size=1, max_size=6))
def test_any_values_stay_inside_the_axis(values):
    html = chart("line", values)
    ticks = texts(html, "tick")
    assert 2 <= len(ticks) == len(set(ticks)) <= 7
    heights = [Decimal(each["y1"]) for each in Page(html).all("line")]
    dots = [Decimal(each["cy"]) for each in Page(html).all("circle")]
    assert len(dots) == sum(each is not None for each in values)
    assert all(min(heights) <= each <= max(heights) for each in dots)


def test_long_labels_are_shown_whole():
    labels = [f"A product with a rather long name, {n}" for n in range(3)]
    assert [e["text"] for e in Page(chart("bar", [1, 2, 3], labels)).all("bdi")][1:] == labels
    assert texts(chart("line", [1, 2, 3], labels), "label") == labels


def chart_html(kind, points, **props):
    data = [{"x": x, "y": y} for x, y in points.items()]
    return Images().html(Chart(type=kind, x_key="x", series=[{"key": "y"}], data=data, **props))


def test_names_too_wide_for_one_row_under_a_line_take_two():
    names = ["Lisbon", "Salvador", "Johannesburg", "Thessaloniki", "Ouagadougou", "Oslo"]
    page = chart_html("line", dict.fromkeys(names, 1))
    assert [name for name in names if f">{name}<" not in page] == []


def test_a_long_unit_is_named_once_beside_sideways_bars():
    page = chart_html("bar", {"A long name " * 3: 1, "Another " * 4: 2}, unit="requests a second")
    assert page.count("requests a second") == 1


def test_a_template_sees_computed_props():
    class Order(Component):
        @computed_field
        @property
        def total(self) -> int:
            return 42

    assert "<b>42</b>" in Images(templates={Order: "<b>{{ total }}</b>"}).html(Order())


def test_a_numbered_task_has_its_number_as_written_and_its_box():
    page = IMAGES.html(parse_markdown("1) [x] Paid\n2) [ ] Shipped"))
    assert "<span>1) ☑</span>" in page
    assert "<span>2) ☐</span>" in page
