"""Styles as `*bold*`, `_italic_` and `~struck~`, for WhatsApp and for mrkdwn."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from channels_core.text.tree import Span, Spans

_STYLE = {"*": attrgetter("bold"), "_": attrgetter("italic"), "~": attrgetter("strike")}


def lines_of(spans: Spans) -> Iterator[list[Span]]:
    """The spans of each line: a marker has to close on the line where it opened."""
    line: list[Span] = []
    for span in spans:
        if "\n" not in span.text:
            if span.text:
                line.append(span)
            continue
        for index, text in enumerate(span.text.split("\n")):
            if index:
                yield line
                line = []
            if text:
                line.append(span.with_text(text))
    yield line


def with_markers(line: Sequence[Span], write: Callable[[Span], str], markers: str = "*_~") -> str:
    """One of `lines_of`, each span written by `write`, with those of `markers` that will be read.

    A marker has to touch its text and have no letter or digit outside. Where it can't, the style
    is left out, since the marker would show as a stray character.
    """
    for span in line:
        if span.bold or span.italic or span.strike:
            return _nest(line, write, markers, " ", " ")
    return "".join(map(write, line))


def _nest(
    spans: Sequence[Span], write: Callable[[Span], str], markers: str, before: str, after: str
) -> str:
    while markers and not any(map(_STYLE[markers[0]], spans)):
        markers = markers[1:]
    if not markers:
        return "".join(map(write, spans))
    marker, parts = markers[0], []
    groups = [(styled, list(group)) for styled, group in groupby(spans, _STYLE[marker])]
    for index, (styled, group) in enumerate(groups, 1):
        following = groups[index][1][0].text[0] if index < len(groups) else after
        lone = len(group) == 1 and not (group[0].italic or group[0].strike)
        text = write(group[0]) if lone else _nest(group, write, markers[1:], before, following)
        if styled and (core := text.strip()):
            left, _, right = text.partition(core)
            if not ((left or before).isalnum() or (right or following).isalnum()):
                text = f"{left}{marker}{core}{marker}{right}"
        parts.append(text)
        before = group[-1].text[-1]
    return "".join(parts)
