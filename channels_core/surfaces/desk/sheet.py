"""A person's export as a sheet of what was said."""

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Any

from channels_core.store import codec
from channels_core.store.history import Entries
from channels_core.surfaces.desk.reading import file_names, plain, remark
from channels_core.surfaces.desk.words import Words

_WHO = {"user": "Customer", "assistant": "Bot", "staff": "Staff"}


def sheet(export: Mapping[str, Any], words: Words) -> bytes:
    """CSV, with the mark that tells Excel that it is UTF-8."""
    text, head = io.StringIO(), map(words, ("Time", "From", "Message", "Files"))
    rows = [head, *sorted(_rows(export, words), key=lambda row: row[0])]
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _rows(export: Mapping[str, Any], words: Words) -> Iterator[tuple[str, str, str, str]]:
    for row in export.get("history", ()):
        for entry in codec.load(codec.dump(row["body"]), Entries):
            if entry.role in _WHO:
                text, files = plain(entry) or remark(entry, words), file_names(entry)
                if text or files:
                    yield row["at"], entry.by or words(_WHO[entry.role]), text, files
    for row in export.get("notes", ()):
        if row["kind"] == "note":
            author = words("Private note by {name}", name=row["body"]["by"])
            yield row["at"], author, row["body"]["text"], ""


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.lstrip().startswith((*"=+-@＝＋－＠",)) else cell
