"""A document as GitHub's Markdown, for clients that draw that themselves."""

import re
from itertools import groupby
from typing import assert_never
from urllib.parse import quote

from channels_core.text import tree

_TOUCHING = re.compile(r"[\w*~]{2}")
_WORD_JOINER = "&#8288;"
_MARKUP = re.compile(
    r"[\\`*_~\[<|]|&(?=#?\w+;)|(?<=\S )#(?=#*$)"
    r"|^ *\d+(?=[.)](\s|$))|^ *(?=>|#+(\s|$)|[-+=]+(\s|$))",
    re.MULTILINE,
)
_DASHES = {"left": "---", "center": ":-:", "right": "--:"}


def to_markdown(document: tree.Document) -> str:
    """Text that only looks like markup is escaped."""
    return "\n\n".join(filter(None, map(_block, document)))


def inline(spans: tree.Spans, *, links: bool = True) -> str:
    """Running text. Without `links`, an address is written out."""
    written, was_marked = "", False
    for style, run in groupby(spans, lambda span: span.with_text("")):
        whole = "".join(span.text for span in run)
        words = whole.strip()
        before, _, after = whole.partition(words) if words else (whole, "", "")
        body = f"{fence(words, 1)} {words} {fence(words, 1)}" if style.code else escape(words)
        marks = "~~" * style.strike + "**" * style.bold + "*" * style.italic
        body = marks + body + marks[::-1] if words else ""
        if style.url and links:
            label = body if style.code else body.replace("]", "\\]")
            body = f"[{label}]({quote(style.url, safe='%/:?#@!$&*+,;=')})"
        elif style.url and style.url != words:
            body += f" ({escape(style.url)})"
        piece = before + body + after
        # CommonMark may take a marker for text if it touches a letter or another marker, and it
        # takes a link for a picture after "!".
        seam = written[-1:] + piece[:1]
        touches = seam == "![" or ((was_marked or marks) and _TOUCHING.fullmatch(seam))
        written += _WORD_JOINER + piece if touches else piece
        was_marked = bool(marks)
    return written.strip().replace("\n", "  \n")


def escape(words: str) -> str:
    """A sign gets a backslash before it. What leads up to a block's marker gets one after it."""

    def escaped(found: re.Match[str]) -> str:
        leads_up = not found[0].strip(" ") or found[0][-1].isdigit()
        return f"{found[0]}\\" if leads_up else f"\\{found[0]}"

    return _MARKUP.sub(escaped, words)


def fence(code: str, least: int) -> str:
    """Enough backticks to go around the code."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _block(block: tree.Block) -> str:
    match block:
        case tree.Paragraph():
            return inline(block.spans)
        case tree.Heading():
            return f"{'#' * block.level} {_one_line(block.spans)}"
        case tree.Code():
            return f"{fence(block.text, 3)}{block.language}\n{block.text}\n{fence(block.text, 3)}"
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
    return _one_line(tuple(safe))


def _one_line(spans: tree.Spans) -> str:
    return inline(spans).replace("  \n", " ")
