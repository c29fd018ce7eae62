"""Links where they can't be tapped: the label, then the target."""

import re
from collections.abc import Callable
from itertools import groupby
from operator import attrgetter

from channels_core.text.tree import Span, Spans, text_of

_SCHEME = re.compile(r"^(?:mailto|tel):", re.IGNORECASE)
_URL = attrgetter("url")


def address(url: str) -> str:
    """The target as a person would write it. Nobody would write out a file's bytes."""
    return "📎" if url.startswith("data:") else _SCHEME.sub("", url)


def spell_out_links(spans: Spans, *, keep: Callable[[str], bool] | None = None) -> Spans:
    """Turn each link into `label (target)`, except those whose target passes `keep`."""
    if not any(map(_URL, spans)):
        return spans
    result: list[Span] = []
    for url, group in groupby(spans, _URL):
        link = list(group)
        label = text_of(link).strip()
        if not url or (label and keep and keep(url)):
            result += link
            continue
        target = address(url)
        if label in ("", url) or label == target.partition("://")[2].rstrip("/"):
            result += _spaces_around(link, Span(target))
            continue
        result += (Span(s.text, s.bold, s.italic, s.strike, s.code) for s in link)
        # A place in a page, or a picture's bytes, is nothing that a person can open.
        if not (url.startswith(("#", "data:")) or _says(label, target)):
            result.append(Span(f" ({target})"))
    return tuple(result)


def _spaces_around(link: list[Span], target: Span) -> list[Span]:
    before = [Span(" ")] if link[0].text[:1].isspace() else []
    return [*before, target, *([Span(" ")] if link[-1].text[-1:].isspace() else [])]


def _says(label: str, target: str) -> bool:
    """Whether the label is the target already, as a phone number is with spaces in it."""
    return target in (label, re.sub(r"[\s().-]", "", label))
