"""A document as GitHub's Markdown, for clients that draw that themselves."""

import re
from itertools import groupby
from typing import assert_never
from urllib.parse import quote

from channels_core.text import tree
from channels_core.text.notation import backticks, fenced, list_item, pipe_table, quoted

_TOUCHING = re.compile(r"[\w*~]{2}")
_WORD_JOINER = "&#8288;"
_MARKUP = re.compile(
    r"[\\`*_~\[<|]|\$(?=[^$\n]*\$)|&(?=#?\w+;)|(?<=\S )#(?=#*$)"
    r"|^ *\d+(?=[.)](\s|$))|^ *(?=>|#+(\s|$)|[-+=]+(\s|$))",
    re.MULTILINE,
)


def to_markdown(document: tree.Document) -> str:
    """Text that only looks like markup is escaped."""
    return "\n\n".join(filter(None, map(_block, document)))


def inline(spans: tree.Spans, *, links: bool = True) -> str:
    """Running text. Without `links`, an address is written out."""
    written, was_marked = "", False
    for style, run in groupby(spans, lambda span: span.with_text("")):
        whole = tree.text_of(run)
        words = whole.strip()
        before, _, after = whole.partition(words) if words else (whole, "", "")
        body = _code(words) if style.code else escape(words)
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
        # Readers of tags, formulas and unfenced code, ours too, take these despite a backslash.
        if found[0] in ("<", "$", "\\"):
            return f"&#{ord(found[0])};"
        leads_up = not found[0].strip(" ") or found[0][-1].isdigit()
        return f"{found[0]}\\" if leads_up else f"\\{found[0]}"

    return _MARKUP.sub(escaped, words)


def _code(words: str) -> str:
    ticks = backticks(words, least=1)
    return f"{ticks} {words} {ticks}"


def _block(block: tree.Block) -> str:
    match block:
        case tree.Paragraph():
            return inline(block.spans)
        case tree.Heading():
            return f"{'#' * block.level} {_one_line(block.spans)}"
        case tree.Code():
            return fenced(block.text, block.language)
        case tree.Blockquote():
            return quoted(to_markdown(block.blocks))
        case tree.Items():
            return "\n".join(list_item(each, to_markdown(each.blocks)) for each in block.items)
        case tree.Table():
            return pipe_table(block, _cell)
        case tree.Rule():
            return "___"
        case _:
            assert_never(block)


def _cell(spans: tree.Spans) -> str:
    # A bar ends the cell even within code, where nothing else is escaped.
    safe = (span.with_text(span.text.replace("|", "\\|")) if span.code else span for span in spans)
    return _one_line(tuple(safe))


def _one_line(spans: tree.Spans) -> str:
    return inline(spans).replace("  \n", " ")
