"""Text with entities as HTML that looks as it does in the app."""

import html
from collections.abc import Sequence
from itertools import pairwise

from channels_telegram.entities import Entity

# Outermost first.
_TAGS = {
    "blockquote": "blockquote",
    "expandable_blockquote": "blockquote",
    "pre": "pre",
    "text_link": "a",
    "bold": "b",
    "italic": "i",
    "underline": "u",
    "strikethrough": "s",
    "code": "code",
}


def to_html(text: str, entities: Sequence[Entity]) -> str:
    """The message as HTML. Only a web address becomes a link."""
    units = text.encode("utf-16-le")
    shown = [each for kind in _TAGS for each in entities if each["type"] == kind]
    edges = {edge for each in shown for edge in (each["offset"], each["offset"] + each["length"])}
    out: list[str] = []
    opened: list[Entity] = []
    for start, end in pairwise(sorted(edges | {0, len(units) // 2})):
        active = [each for each in shown if 0 <= start - each["offset"] < each["length"]]
        while opened != active[: len(opened)]:
            out.append(f"</{_TAGS[opened.pop()['type']]}>")
        out += map(_open, active[len(opened) :])
        opened = active
        out.append(html.escape(units[2 * start : 2 * end].decode("utf-16-le", "replace")))
    return "".join(out + [f"</{_TAGS[each['type']]}>" for each in reversed(opened)])


def _open(entity: Entity) -> str:
    if entity["type"] == "text_link" and entity["url"].startswith(("http://", "https://")):
        return f'<a href="{html.escape(entity["url"])}" rel="noreferrer" target="_blank">'
    return f"<{_TAGS[entity['type']]}>"
