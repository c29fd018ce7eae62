"""Writing mrkdwn. It is also shown raw, so only what would be misread is escaped."""

import re
from typing import assert_never

from channels_core.text.block_rules import LANGUAGE
from channels_core.text.characters import sendable
from channels_core.text.inline import ANGLED, ENTITY, PATH_TAIL, URL_TAIL, read_spans
from channels_core.text.links import spell_out_links
from channels_core.text.markers import lines_of, with_markers
from channels_core.text.notation import backticks, fenced, list_item, pipe_table, quoted
from channels_core.text.tree import (
    Block,
    Blockquote,
    Code,
    Document,
    Heading,
    Items,
    Paragraph,
    Rule,
    Span,
    Spans,
    Table,
    text_of,
)

_MISREAD = (
    r"(?P<mark>`|(?:(?<![a-zA-Z0-9])[*~]|[*~](?![a-zA-Z0-9]))(?<!\S .(?= \S))"
    r"|(?:(?<![^\W_])_|_(?![^\W_]))|\](?=\()|<(?=[bB][rR] ?/?>|[\w+.-]{2,32}:))"
    rf"|(?P<entity>(?={ENTITY})&|\\)"
)
_INLINE = re.compile(rf"{URL_TAIL}|{PATH_TAIL}|{_MISREAD}")
_INLINE_AND_PATHS = re.compile(rf"{URL_TAIL}|{_MISREAD}")
_LINE_START = re.compile(
    r"^[ \t]*+(?:\d{1,9}(?=[.)]\s)"
    r"|(?=>|#{1,6}(?:\s|$)|[-+*]\s|(?<=\s)[-+]$|[-=|:][-=|: \t]++$|\[[ xX]\]|\[!))",
    re.MULTILINE,
)
# White space that the parser would trim, or that would part a marker from its text.
_EDGE_SPACE = re.compile(r"\A\s|\s\Z|[^\S\n](?=\n)|\n(?=[^\S\n]*+\n)")
# Punctuation that keeps a marker next to it from being read as one.
_EDGE_PUNCTUATION = re.compile(r"\A[,;)\]}]|[(\[{（「『【]\Z")
_ANGLED = re.compile(ANGLED)
_LINK_PIPE = re.compile(r"(<(?:https?://|mailto:|tel:)[^\s<>|\\]++)\\(?=\|[^<>]*+>)")


def escape(value: str) -> str:
    """Return mrkdwn that shows exactly `value`, on its own or between markers.

    Use it for each value that you put into a component's fallback text.
    """
    text = _escape_inline(sendable(value.replace("\r\n", "\n")))
    return _EDGE_PUNCTUATION.sub(_entity, _escape_lines(text))


def to_mrkdwn(document: Document) -> str:
    """The document as text that `parse_mrkdwn` reads back to the same content."""
    return sendable("\n\n".join(filter(None, map(_block, document))))


def _entity(match: re.Match[str]) -> str:
    return {"&": "&amp;", "<": "&lt;", ">": "&gt;"}.get(match[0]) or f"&#{ord(match[0])};"


def _escape_inline(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        if match["mark"]:
            return "\\" + match[0]
        return _entity(match) if match["entity"] else match[0]

    # A path may stay as it is only if no escape of ours could be taken for a part of it.
    if _INLINE.sub(escaped, text) == text:
        return text
    return _INLINE_AND_PATHS.sub(escaped, text)


def _escape_lines(text: str) -> str:
    return _EDGE_SPACE.sub(_entity, _LINE_START.sub(r"\g<0>\\", text))


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            return _escape_lines(_spans(block.spans).strip())
        case Heading():
            return _block(Paragraph(tuple(span._replace(bold=True) for span in block.spans)))
        case Code():
            return fenced(block.text, block.language if LANGUAGE.fullmatch(block.language) else "")
        case Blockquote():
            return quoted(to_mrkdwn(block.blocks))
        case Items():
            return "\n".join(
                list_item(each, to_mrkdwn(each.blocks), label=each.label) for each in block.items
            )
        case Table():
            return pipe_table(block, _cell)
        case Rule():
            return "___"
        case _:
            assert_never(block)


def _cell(spans: Spans) -> str:
    text = _spans(spans).strip().replace("\n", "<br>").replace("|", "\\|")
    return _LINK_PIPE.sub(r"\1", text)


def _spans(spans: Spans) -> str:
    spans = spell_out_links(spans, keep=lambda url: bool(_ANGLED.fullmatch(f"<{_target(url)}>")))
    text = "\n".join(with_markers(line, _span) for line in lines_of(spans))
    # Whether a marker is read depends on its neighbours. If one isn't, the content comes first.
    if text_of(read_spans(text, mrkdwn=True)) == text_of(spans):
        return text
    return _escape_inline(text_of(spell_out_links(spans)))


def _span(span: Span) -> str:
    if span.url:
        label = (
            ""
            if span.text == span.url
            else "|" + re.sub(rf"[<>]|(?={ENTITY})&", _entity, span.text)
        )
        return f"<{_target(span.url)}{label}>"
    if span.code:
        ticks = backticks(span.text, least=1)
        pad = " " if {span.text[0], span.text[-1]} & {"`", " "} and span.text.strip() else ""
        return f"{ticks}{pad}{span.text}{pad}{ticks}"
    return _escape_inline(span.text)


def _target(url: str) -> str:
    return re.sub(rf"[\s<>|]|(?={ENTITY})&", _entity, url)
