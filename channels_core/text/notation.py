"""The blocks that Markdown and mrkdwn spell alike."""

import re
from collections.abc import Callable

from channels_core.text.tree import Item, Spans, Table

_DASHES = {"left": "---", "center": ":-:", "right": "--:"}


def backticks(code: str, *, least: int) -> str:
    """Enough of them to go around the code."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def fenced(code: str, language: str = "") -> str:
    """A block of code."""
    fence = backticks(code, least=3)
    return f"{fence}{language}\n{code}\n{fence}"


def quoted(body: str) -> str:
    """A quote around blocks that are already written."""
    return "> " + body.replace("\n", "\n> ")


def list_item(item: Item, body: str, *, label: str = "") -> str:
    """An item around its written blocks. A `label` takes the place of its number."""
    marker = "- " if item.number is None else f"{label or f'{item.number}.'} "
    box = "" if item.checked is None else "[x] " if item.checked else "[ ] "
    return marker + box + body.replace("\n", "\n" + " " * len(marker))


def pipe_table(table: Table, cell: Callable[[Spans], str]) -> str:
    """A table, with each of its cells written by `cell`."""
    header, *rows = ([*map(cell, row)] for row in (table.header, *table.rows))
    dashes = [_DASHES[align] for align in table.align]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, dashes, *rows))
