"""Tool results that ask, with a `widget` field, to be shown as a table, a chart or both."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self, get_args

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from channels_core.catalog.builtins import (
    Chart,
    Column,
    DataTable,
    Heading,
    Kpi,
    KpiCards,
    Link,
    Series,
    Text,
)
from channels_core.catalog.builtins.base import WEB_URL, Props
from channels_core.catalog.builtins.chart import COLOR
from channels_core.catalog.builtins.table import label_of
from channels_core.catalog.component import Component, explain
from channels_core.errors import InvalidProps
from channels_core.texts import Texts

Kind = Literal["data-table", "data-chart", "data-insights"]

_KINDS = get_args(Kind)
_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any)


class _Open(Props):
    # A result is for the model too, so it may hold more than what is shown.
    model_config = ConfigDict(extra="ignore", from_attributes=True, coerce_numbers_to_str=True)


class WidgetColumn(_Open, Column):
    """Shows the field `key` of each row."""

    model_config = _Open.model_config


class WidgetSeries(_Open):
    """One field of `data` to plot."""

    key: str
    label: str | None = None
    color: str | None = None

    def series(self) -> Series:
        """A colour such as `var(--chart-1)` means something only in the app's own pages."""
        color = self.color if re.fullmatch(COLOR, self.color or "") else None
        return Series(key=self.key, label=self.label, color=color)


class WidgetTable(_Open):
    """Rows, which may be part of a larger set."""

    title: str | None = None
    columns: list[WidgetColumn]
    rows: list[dict[str, Any]]
    total_rows: int | None = None
    sampled_rows: int | None = None
    truncated: bool | None = None

    def components(self, texts: Texts) -> Iterator[Component]:
        """The table, and a note if rows are left out."""
        yield DataTable(
            title=self.title,
            columns=list(self.columns),
            rows=self.rows,
            empty_text=None if self.rows else texts("no_rows"),
        )
        if (self.total_rows or 0) > len(self.rows):
            yield _note(texts("rows_shown", shown=len(self.rows), total=self.total_rows))
        elif self.truncated:
            yield _note(texts("truncated"))
        elif self.sampled_rows is not None and self.total_rows is None:
            yield _note(texts("sampled"))


class WidgetChart(_Open):
    """`xKey` and each `key` are fields of `data`."""

    type: Literal["bar", "line", "area"]
    title: str | None = None
    x_key: str
    series: list[WidgetSeries]
    data: list[dict[str, Any]]
    unit: str | None = None
    sampled: bool | None = None

    def components(self, texts: Texts) -> Iterator[Component]:
        """The chart, and a note if it is a sample. With no data, an empty table."""
        if not self.data:
            yield DataTable(title=self.title, columns=[], rows=[], empty_text=texts("no_rows"))
            return
        yield Chart(
            type=self.type,
            title=self.title,
            x_key=self.x_key,
            series=[each.series() for each in self.series],
            data=self.data,
            unit=self.unit,
        )
        if self.sampled:
            yield _note(texts("sampled"))


class WidgetAction(_Open):
    """A link to more."""

    label: str
    href: str = Field(description="A full http(s) URL.")

    def component(self) -> Component:
        """A link, or text if `href` is not a full URL."""
        if WEB_URL.fullmatch(self.href):
            return Link(text=self.label, url=self.href)
        # A path inside the app can't be opened from a chat, but it still says where to look.
        return Text(text=f"{self.label}: {self.href}")


class WidgetDisplay(_Open):
    """What goes around the data."""

    title: str | None = None
    description: str | None = None
    primary_action: WidgetAction | None = None


class DataWidget(_Open):
    """data-table needs `table`, data-chart needs `chartSeries`, data-insights either or both."""

    widget: Kind
    title: str | None = None
    summary: dict[str, Any] | None = None
    table: WidgetTable | None = None
    chart_series: WidgetChart | None = None
    display: WidgetDisplay | None = None

    @model_validator(mode="after")
    def _check_payload(self) -> Self:
        if not self._parts():
            raise ValueError(self.__doc__)
        return self

    def components(self, texts: Texts) -> Iterator[Component]:
        """Yield the builtins that show this widget, in reading order."""
        display, parts = self.display or WidgetDisplay(), self._parts()
        if (title := display.title or self.title) and title != parts[0].title:
            yield Heading(text=title)
        if display.description:
            yield Text(text=display.description)
        figures = [
            Kpi(label=label_of(key), value=value)
            for key, value in (self.summary or {}).items()
            if not isinstance(value, Mapping | list)
        ]
        if figures and self.widget == "data-insights":
            yield KpiCards(items=figures)
        for part in parts:
            yield from part.components(texts)
        if display.primary_action:
            yield display.primary_action.component()

    def _parts(self) -> list[WidgetChart | WidgetTable]:
        chart = self.chart_series if self.widget != "data-table" else None
        table = self.table if self.widget != "data-chart" else None
        return [each for each in (chart, table) if each]


def widget_kind(output: object) -> str | None:
    """Return the kind of widget that a tool's result names in its `widget` field, or None.

    Nothing is guessed from a result's shape.
    """
    kind = output.get("widget") if isinstance(output, Mapping) else getattr(output, "widget", None)
    return kind if isinstance(kind, str) and kind in _KINDS else None


def widgets(output: object, texts: Texts) -> list[Component]:
    """Return the components that show a tool's result, or none if it isn't a widget.

    Raises InvalidProps if it names a widget and doesn't fit it.
    """
    if not (kind := widget_kind(output)):
        return []
    try:
        # Not by way of JSON, where a Decimal or a date would turn into a string of another form.
        widget = DataWidget.model_validate(_ANYTHING.dump_python(output, by_alias=True))
        return list(widget.components(texts))
    except ValidationError as error:
        raise InvalidProps(f"Invalid {kind} widget. {explain(error)}") from None


def _note(text: str) -> Text:
    return Text(text=text, muted=True)
