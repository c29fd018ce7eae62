"""Numbers as bars, lines or areas."""

from dataclasses import replace
from decimal import Decimal
from typing import Literal, Self

from pydantic import Field, model_validator

from channels_core.catalog.builtins.base import Builtin, Props
from channels_core.catalog.builtins.table import label_of
from channels_core.catalog.builtins.values import MISSING, Cell, grouped, number, write
from channels_core.catalog.component import titled
from channels_core.text import Align, Document, Span, Table, fits_phone

COLOR = r"^#([0-9a-fA-F]{3}){1,2}$"


class Series(Props):
    """One field of `data` to plot."""

    key: str
    label: str | None = None
    color: str | None = Field(default=None, pattern=COLOR)

    @property
    def name(self) -> str:
        """What the legend calls the series: its label, or else its key in words."""
        return self.label or label_of(self.key)


class Chart(Builtin):
    """Bars to compare, a line or area for a trend. `xKey` and each `key` are fields of `data`."""

    type: Literal["bar", "line", "area"]
    title: str | None = None
    x_key: str
    series: list[Series] = Field(min_length=1, max_length=8)
    data: list[dict[str, Cell]] = Field(min_length=1, max_length=5000)
    unit: str | None = Field(default=None, description="Such as $, % or kg.")

    @model_validator(mode="after")
    def _check_data(self) -> Self:
        keys = [self.x_key, *(each.key for each in self.series)]
        for key in keys:
            if not any(key in point for point in self.data):
                raise ValueError(f"no point in `data` has the field {key!r}")
        for index, point in enumerate(self.data):
            for key in keys[1:]:
                amount = number(value := point.get(key))
                if value is not None and (amount is None or abs(amount.adjusted()) > 100):
                    raise ValueError(f"data.{index}.{key} must be a number, or null for a gap")
        self.data = [{key: point[key] for key in keys if key in point} for point in self.data]
        return self

    def labels(self) -> list[str]:
        """Return the text of each point on the x axis."""
        return [write(point.get(self.x_key)) for point in self.data]

    def values(self, series: Series) -> list[Decimal | None]:
        """Return a series' value at each point, with None for a gap."""
        return [number(point.get(series.key)) for point in self.data]

    def figure(self, value: Decimal | None) -> str:
        """Write a value with thousands separators and the chart's unit. A gap is a dash."""
        return MISSING if value is None else self.with_unit(grouped(value))

    def with_unit(self, digits: str) -> str:
        """Put a currency sign before a written number, or any other unit after it."""
        unit = self.unit or ""
        if unit.endswith(tuple("$€£¥₹")):
            return f"-{unit}{digits[1:]}" if digits.startswith("-") else unit + digits
        return f"{digits} {unit}" if unit[:1].isalpha() else digits + unit

    def document(self) -> Document:
        """Return the title and the data as a table, with bars in it where they fit a phone."""
        columns = [self.labels(), *(map(self.figure, self.values(e)) for e in self.series)]
        names = [label_of(self.x_key), *(each.name for each in self.series)]
        numbers: list[Align] = ["right"] * len(self.series)
        table = Table(
            header=tuple((Span(name),) for name in names),
            rows=tuple(tuple((Span(e),) for e in row) for row in zip(*columns, strict=True)),
            align=("left", *numbers),
        )
        return (*titled(self.title), self._with_bars(table))

    def _with_bars(self, table: Table) -> Table:
        values = [each or 0 for each in self.values(self.series[0])]
        if (
            self.type != "bar"
            or len(self.series) > 1
            or min(values) < 0
            or not (top := max(values))
        ):
            return table
        bars = ("█" * round(8 * each / top) or ("▏" if each else "") for each in values)
        rows = tuple((*row, (Span(bar),)) for row, bar in zip(table.rows, bars, strict=True))
        drawn = replace(table, header=(*table.header, ()), rows=rows, align=(*table.align, "left"))
        return drawn if fits_phone(drawn) else table
