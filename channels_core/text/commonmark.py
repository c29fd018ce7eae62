"""A document as GitHub's Markdown, for clients that draw that themselves."""

import re
from itertools import groupby
from typing import assert_never
from urllib.parse import quote

from channels_core.text import tree
from channels_core.text.markers import lines_of

_MARKUP = re.compile(
    r"[\\`*_~\[\]<|]|&(?=#?\w+;)|^ *\d+(?=[.)](\s|$))|^ *(?=>|#+(\s|$)|[-+=]+(\s|$))", re.MULTILINE
)
_DASHES = {"left": "---", "center": ":-:", "right": "--:"}


def to_markdown(document: tree.Document) -> str:
    """Text that only looks like markup is escaped."""
    return "\n\n".join(filter(None, map(_block, document)))


def _block(block: tree.Block) -> str:
    match block:
        case tree.Paragraph():
            return "  \n".join(_lines(block.spans))
        case tree.Heading():
            return f"{'#' * block.level} {' '.join(_lines(block.spans))}"
        case tree.Code():
            return f"{_fence(block.text, 3)}{block.language}\n{block.text}\n{_fence(block.text, 3)}"
        case tree.Blockquote():
            return "> " + to_markdown(block.blocks).replace("\n", "\n> ")
        case tree.Items():
            return "\n".join(map(_item, block.items))
        case tree.Table():
            header, *rows = ([*map(_cell, row)] for row in (block.header, *block.rows))
            dashes = [_DASHES[align] for align in block.align]
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, dashes, *rows))
        case tree.Rule():
            return "___"
        case _:
            assert_never(block)


def _item(item: tree.Item) -> str:
    marker = "- " if item.number is None else f"{item.number}. "
    box = "" if item.checked is None else "[x] " if item.checked else "[ ] "
    return marker + box + to_markdown(item.blocks).replace("\n", "\n" + " " * len(marker))


def _cell(spans: tree.Spans) -> str:
    # A bar ends the cell even within code, where nothing else is escaped.
    safe = (span.with_text(span.text.replace("|", "\\|")) if span.code else span for span in spans)
    return " ".join(_lines(tuple(safe)))


def _lines(spans: tree.Spans) -> list[str]:
    return [_line(each).strip() for each in lines_of(spans)]


def _line(spans: list[tree.Span]) -> str:
    written, linked = "", any(span.url for span in spans)
    for marks, group in groupby(spans, lambda s: "~~" * s.strike + "**" * s.bold + "*" * s.italic):
        text = "".join(_span(each, linked) for each in group)
        words = text.strip()
        written += text.replace(words, marks + words + marks[::-1], 1) if words else text
    return written


def _span(span: tree.Span, linked: bool) -> str:
    fence = _fence(span.text, 1)
    words = f"{fence} {span.text} {fence}" if span.code else _MARKUP.sub(_escaped, span.text)
    if linked and words.endswith("!"):  # Before a link, it would make that a picture.
        words = words[:-1] + "\\!"
    return f"[{words}]({quote(span.url, safe='%/:?#@!$&*+,;=')})" if span.url else words


def _escaped(found: re.Match[str]) -> str:
    """A sign gets a backslash before it. What leads up to a block's marker gets one after it."""
    leads_up = not found[0].strip(" ") or found[0][-1].isdigit()
    return f"{found[0]}\\" if leads_up else f"\\{found[0]}"


def _fence(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])
