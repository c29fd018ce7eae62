"""Rows and columns."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from channels_core.catalog.builtins.base import WEB_URL, Builtin, Props
from channels_core.catalog.builtins.values import Cell, Scalar, grouped, number, write
from channels_core.catalog.component import titled
from channels_core.errors import InvalidProps
from channels_core.text import Align, Document, Paragraph, Span, Table
from channels_core.texts import Texts

_AMOUNT = re.compile(r"[-+−]?(?:[A-Z]{0,2}[$€£¥₹] ?)?[-+−]?\d[\d,.]*(?: ?[%€])?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d(?=[T ]\d\d:)")


class Column(Props):
    """Shows the field `key` of each row."""

    key: str
    label: str
    align: Align | None = None
    format: Literal["text", "number", "currency", "percent", "date", "link"] | None = Field(
        default=None, description="percent takes a fraction: 0.25 is 25%."
    )
    currency: str | None = Field(default=None, description="The sign or code, such as $ or EUR.")
    decimals: int | None = Field(default=None, ge=0, le=20, description="Round to this many.")

    def cell(self, value: Scalar) -> Span:
        """Write a value in this column's format. One that doesn't suit it stays as it is."""
        if self.format in ("number", "currency", "percent"):
            if (amount := number(value)) is not None:
                return Span(self._amount(amount))
        elif isinstance(value, str):
            if self.format == "link" and WEB_URL.fullmatch(value):
                return Span(value, url=value)
            if self.format == "date" and (day := _DAY.match(value)):
                return Span(day[0])
        return Span(write(value))

    def _amount(self, amount: Decimal) -> str:
        text = grouped(amount, self.decimals, "%" if self.format == "percent" else "f")
        if self.format != "currency":
            return text
        if self.decimals is None and len(text.partition(".")[2]) < 2:
            text = grouped(amount, 2)
        sign = self.currency or ""
        sign += " " if sign[-1:].isalpha() else ""
        return f"-{sign}{text[1:]}" if text.startswith("-") else sign + text


class DataTable(Builtin):
    """Records with the same fields, as a table."""

    title: str | None = None
    columns: list[Column] = Field(max_length=100)
    rows: list[dict[str, Cell]] = Field(max_length=10_000)
    empty_text: str | None = Field(default=None, description="Said when there are no rows.")

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[Any],
        *,
        title: str | None = None,
        columns: Sequence[str | Column] | None = None,
    ) -> Self:
        """Make a table from dicts, dataclasses, named tuples or pydantic models.

        `columns` picks the fields and their order, each by its key or as a `Column` with a format.
        By default every field is shown.
        """
        records = [_record(each) for each in rows]
        if columns is None:
            columns = list(dict.fromkeys(key for each in records for key in each))
        chosen = [Column(key=e, label=label_of(e)) if isinstance(e, str) else e for e in columns]
        table = cls(title=title, columns=chosen, rows=records)
        table.columns = [e.model_copy(update={"align": table._align(e)}) for e in table.columns]
        return table

    @model_validator(mode="after")
    def _keep_what_is_shown(self) -> Self:
        # A field that no column shows would still reach a web client, among the props.
        keys = {each.key for each in self.columns}
        rows = [{key: value for key, value in row.items() if key in keys} for row in self.rows]
        if rows and not any(rows):
            raise ValueError("no row has any column's `key`")
        self.rows = rows
        return self

    @property
    def when_empty(self) -> str:
        """The sentence that is shown if there are no rows."""
        return self.empty_text or Texts()("no_rows")

    def table(self) -> Table:
        """Return the header and the formatted cells, without the title."""
        return Table(
            header=tuple((Span(each.label),) for each in self.columns),
            rows=tuple(
                tuple((each.cell(row.get(each.key)),) for each in self.columns) for row in self.rows
            ),
            align=tuple(self._align(each) for each in self.columns),
        )

    def document(self) -> Document:
        """Return the title, and the table or else the sentence for an empty one."""
        body = self.table() if self.rows else Paragraph((Span(self.when_empty, italic=True),))
        return (*titled(self.title), body)

    def _align(self, column: Column) -> Align:
        if column.align:
            return column.align
        if column.format:
            return "right" if column.format in ("number", "currency", "percent") else "left"
        if column is self.columns[0] and len(self.columns) > 1:
            return "left"  # It names the row, even when it is a number.
        values = [value for row in self.rows if (value := row.get(column.key)) is not None]
        return "right" if values and all(_AMOUNT.fullmatch(write(e)) for e in values) else "left"


def label_of(key: str) -> str:
    """`unit_price` and `unitPrice` are "Unit price". A key with a space is a label already."""
    if " " in key:
        return key
    words = re.sub(r"(?<=[a-z]{2})[A-Z](?=[a-z])", lambda m: f" {m[0].lower()}", key)
    words = re.sub(r"\b(id|url|sku)\b", lambda m: m[0].upper(), words.replace("_", " ").strip())
    return words[:1].upper() + words[1:]


def _record(row: Any) -> dict[str, Any]:
    if isinstance(row, BaseModel):
        return row.model_dump()
    if dataclasses.is_dataclass(row):
        return {each.name: getattr(row, each.name) for each in dataclasses.fields(row)}
    if hasattr(row, "_asdict"):
        return dict(row._asdict())
    if hasattr(row, "keys"):  # A database driver's row is often no Mapping.
        return {str(key): value for key, value in dict(row).items()}
    raise InvalidProps(f"A row is a dict, a dataclass or a model, not {type(row).__name__}.")
