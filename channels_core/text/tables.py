"""Tables on a phone: a monospace grid if they fit, else one labelled block for each row."""

import re
from collections.abc import Iterable
from itertools import zip_longest

import wcwidth

from channels_core.text.characters import sendable
from channels_core.text.tree import Document, Paragraph, Span, Spans, Table, text_of

PHONE_COLUMNS = 32
_GUTTER = "  "
# A grid has no second line in a cell and no links, and right-to-left text swaps its columns.
_NOT_FOR_A_GRID = re.compile("[\n\t\u2028\u2029\u0590-\u08ff]|://|```")


def fits_phone(table: Table) -> bool:
    """Whether a monospace grid shows all that the table says, without wrapping on a phone."""
    if len(table.header) * len(_GUTTER) > PHONE_COLUMNS:
        return False
    for row in (table.header, *table.rows):
        for cell in row:
            for span in cell:
                too_long = len(span.text) > 4 * PHONE_COLUMNS
                if span.url or span.strike or too_long or _NOT_FOR_A_GRID.search(span.text):
                    return False
    widths = _widths(_texts(table))
    return sum(widths) + len(_GUTTER) * (len(widths) - 1) <= PHONE_COLUMNS


def as_grid(table: Table) -> str:
    """The table as aligned lines, for a monospace block."""
    rows = _texts(table)
    widths = _widths(rows)
    aligns = table.align + ("left",) * len(widths)
    lines = [_GUTTER.join(map(_pad, row, widths, aligns)).rstrip() for row in rows]
    rule = _GUTTER.join("-" * width for width in widths)
    return "\n".join([lines[0], rule, *lines[1:]] if lines[0] else lines[1:])


def as_records(table: Table) -> Document:
    """One paragraph for each row, with a `label: value` line for each cell; the first is bold."""
    rows = [row for row in table.rows if any(row)]
    labels = _size(table.header)
    # Long labels over many short rows would multiply the reply.
    if not rows or labels * len(rows) > 10_000 + 20 * sum(map(_size, rows)):
        lines = (_joined(row, " | ") for row in (table.header, *rows) if any(row))
        return tuple(map(Paragraph, lines))
    filled = {index for row in rows for index, cell in enumerate(row) if cell}
    records = []
    for row in rows:
        fields = [
            _field(label, cell)
            for index, (label, cell) in enumerate(zip_longest(table.header, row, fillvalue=()))
            if cell or (label and index not in filled)
        ]
        if row[0] and len(fields) > 1:
            fields[0] = tuple(span._replace(bold=True) for span in fields[0])
        records.append(Paragraph(_joined(fields, "\n")))
    return tuple(records)


def _field(label: Spans, cell: Spans) -> Spans:
    if not label:
        return cell
    colon = "" if label[-1].text.endswith((":", "：", "?")) else ":"
    return (*label, Span(f"{colon} " if cell else colon), *cell)


def _joined(parts: Iterable[Spans], separator: str) -> Spans:
    between = Span(separator)
    return tuple([span for part in parts for span in (between, *part)][1:])


def _size(row: tuple[Spans, ...]) -> int:
    return sum(len(span.text) + len(span.url or "") for cell in row for span in cell)


def _texts(table: Table) -> list[list[str]]:
    return [[sendable(text_of(cell)) for cell in row] for row in (table.header, *table.rows)]


def _widths(rows: list[list[str]]) -> list[int]:
    return [max(map(_width, column)) for column in zip_longest(*rows, fillvalue="")]


def _width(text: str) -> int:
    return len(text) if text.isascii() else wcwidth.width(text)


def _pad(text: str, width: int, align: str) -> str:
    room = width - _width(text)
    left = {"left": 0, "center": room // 2, "right": room}[align]
    return " " * left + text + " " * (room - left)
