"""Documents as WhatsApp text, whose clients read markers themselves and know no escapes."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import attrgetter

from channels_core.text import (
    Code,
    Document,
    Markup,
    Span,
    is_visible,
    lay_out,
    lines_of,
    sendable,
    text_of,
    utf16_length,
    with_markers,
)

_URL = re.compile(r"((?:https?://|www\.)[^\s\u2e80-\uffff]+)")
_IS_STRUCK, _IS_CODE = attrgetter("strike"), attrgetter("code")
_SIGNED = re.compile(r"[-*] [$€£]?\d|\* \*")
_MARKER = re.compile(r"[*_~]")
# Characters of the text that a client could take for the start of a style, its end, or both.
# A marker is punctuation too, so the second star of x**2 may open a style.
_OPENER = r"(?<![^\W_])([*_~])(?<!\1\1\1)\1*+(?=\S)"
_CLOSER = r"(?<=\S)([*_~])(?!\1)(?![^\W_])"
_LOOSE_OPENER, _LOOSE_CLOSER = re.compile(_OPENER), re.compile(_CLOSER)
_LOOSE_PAIR = re.compile(
    _OPENER + r"(?=\W{0,8}[^\W_])(?:(?!\W\1\w).){1,200}?(?<=\S)(?<!\1)\1+(?![^\W_])"
    r"(?:[.,;:!?]{0,3}[^\s.,;:!?])*"
)
_LOOSE_PAIR_OR_TILDE = re.compile(rf"{_LOOSE_PAIR.pattern}|(?<![^\W_])~\S*\w")
_OPENING_WORD = re.compile(r"(?<![^\W_])([*_~])(?!\1)(?=\S)(?:[.,;:!?]{0,3}[^\s.,;:!?])*")
_LAST_CLOSERS = {mark: re.compile(rf".*\S\{mark}(?![^\W_])") for mark in "*_~"}


class WhatsAppMarkup(Markup[str]):
    """Writes messages with WhatsApp's markers, each only where a client will read it."""

    billed = True

    def write(self, document: Document) -> str:
        """The document as the body of a text message."""
        parts: list[str] = []
        for passage in lay_out(document, bullet="-"):
            if isinstance(passage.content, Code):
                parts += passage.gap, _code_block(passage.content.text)
                continue
            text = passage.margin + "\n".join(map(_line, lines_of(passage.content)))
            if passage.quoted:
                text = "\n".join(line and f"> {line}" for line in text.split("\n"))
            parts += passage.gap, text
        return sendable("".join(parts))

    def load(self, part: str, limit: int) -> float:
        """By length in UTF-16 units, markers included."""
        return utf16_length(part) / limit if is_visible(part) else 0


def _code_block(code: str) -> str:
    # A fence can't hold another: the text between the two would be outside both.
    if "```" not in code:
        return f"```\n{code}\n```"
    parts = code.split("```")
    parts[::2] = ["\n".join(map(_line, lines_of((Span(part),)))) for part in parts[::2]]
    return "```".join(parts)


def _line(line: list[Span]) -> str:
    text = text_of(line)
    if struck := any(map(_IS_STRUCK, line)):
        line = list(_struck_apart(line))
    if "://" in text or "www." in text:
        line = [piece for span in line for piece in _bare_urls(span)]
    if any(map(_IS_CODE, line)):
        line = list(_code_between_words(line))
    markers = "*_~"
    if _MARKER.search(text):
        loose = _LOOSE_PAIR_OR_TILDE if struck else _LOOSE_PAIR
        line = [piece for span in line for piece in _as_code(span, loose.finditer(span.text))]
        line = list(_without_far_pairs(line))
        for span in line:
            markers = _unambiguous(markers, span)
    written = with_markers(line, _span, markers)
    # After an invisible word joiner, a client doesn't take a minus for a bullet.
    return f"\u2060{written}" if _SIGNED.match(written) else written


def _span(span: Span) -> str:
    code = span.text.strip() if span.code else ""
    if not code or "```" in code or "`" in (code[0], code[-1]):
        return span.text
    ticks = "```" if "`" in code else "`"
    return span.text.replace(code, f"{ticks}{code}{ticks}")


def _bare_urls(span: Span) -> Iterator[Span]:
    """A marker that touches a URL becomes a part of it when it is tapped."""
    if span.code:
        yield span
        return
    for index, text in enumerate(_URL.split(span.text)):
        if text:
            yield Span(text, url=text) if index % 2 else span.with_text(text)


def _struck_apart(line: list[Span]) -> Iterator[Span]:
    """Make room for the tildes: without its line, an old price would read as the price."""
    yield line[0]
    for before, span in pairwise(line):
        outside = span.text[0] if before.strike else before.text[-1]
        if before.strike != span.strike and outside.isalnum():
            yield Span(" ")
        yield span


def _code_between_words(line: list[Span]) -> Iterator[Span]:
    """Backticks that touch a word are not read, and would show."""
    for index, span in enumerate(line):
        before = line[index - 1].text[-1] if index else ""
        after = line[index + 1].text[0] if index + 1 < len(line) else ""
        yield (
            span._replace(code=False)
            if span.code and (before.isalnum() or after.isalnum())
            else span
        )


def _without_far_pairs(line: list[Span]) -> Iterator[Span]:
    """Where a pair is too far apart to be set as code whole, its first word is enough."""
    text = "".join([" " * len(span.text) if span.url else span.text for span in line])
    last = {mark: m.end() for mark, closer in _LAST_CLOSERS.items() if (m := closer.match(text))}
    offset = 0
    for span in line:
        words = _OPENING_WORD.finditer(span.text) if last else ()
        yield from _as_code(span, [w for w in words if offset + w.start() + 2 < last.get(w[1], 0)])
        offset += len(span.text)


def _as_code(span: Span, matches: Iterable[re.Match[str]]) -> Iterator[Span]:
    """Set as code the words in which a client would find a pair of markers: __init__.py."""
    text, position = span.text, 0
    for match in () if span.code or span.url else matches:
        start = max(position, text.rfind(" ", position, match.start()) + 1)
        if start > position:
            yield span.with_text(text[position:start])
        yield span._replace(text=text[start : match.end()], code=True)
        position = match.end()
    if position < len(text):
        yield span.with_text(text[position:]) if position else span


def _unambiguous(markers: str, span: Span) -> str:
    """Leave out a style whose marker would pair with a character of the text."""
    if span.code or span.url:
        return markers
    styles = "*" * span.bold + "_" * span.italic + "~" * span.strike
    loose = {*_LOOSE_OPENER.findall(span.text), *set(_LOOSE_CLOSER.findall(span.text)) & {*styles}}
    return "".join(marker for marker in markers if marker not in loose)
