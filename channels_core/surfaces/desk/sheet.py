"""A person's export as a sheet of what was said."""

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Any

_WHO = {"user": "Customer", "assistant": "Bot", "staff": "Staff"}


def sheet(export: Mapping[str, Any]) -> bytes:
    """CSV, with the mark that tells Excel that it is UTF-8."""
    text = io.StringIO()
    rows = [("Time", "From", "Message"), *sorted(_rows(export), key=lambda row: row[0])]
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _rows(export: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    for row in export.get("history", ()):
        for entry in row["body"]:
            if entry["role"] in _WHO and (text := entry.get("text") or entry.get("note")):
                yield row["at"], entry.get("by") or _WHO[entry["role"]], text
    for row in export.get("notes", ()):
        if row["kind"] == "note":
            yield row["at"], f"Note by {row['body']['by']}", row["body"]["text"]


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.lstrip().startswith((*"=+-@＝＋－＠",)) else cell
