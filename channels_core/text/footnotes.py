"""Footnotes as a chat can show them: `[1]` in the text, and `[1]` again before the source."""

import re
from itertools import count

from channels_core.text.fences import CODE_SPAN, outside_fences

_LABEL = r"\[\^(?P<label>[\w.-]{1,40})\^?\]"
_DEFINITION = re.compile(rf"^ {{0,3}}{_LABEL}:", re.MULTILINE)
_USE = re.compile(
    rf"{CODE_SPAN}|(?P<space>^ {{0,3}}| ?){_LABEL}(?P<colon>:?)(?![*+?{{])", re.MULTILINE
)
_CLAUSE_END = re.compile(r"[.,;!](?!\S)|\[\^|$", re.MULTILINE)


def number_footnotes(text: str) -> str:
    """Number the footnotes, and drop a mark that has no source. `[^0-9]` is a pattern."""
    if "[^" not in text:
        return text
    labels = dict.fromkeys(_DEFINITION.findall(text))
    free = (str(number) for number in count(1) if str(number) not in labels)
    numbers = {label: label if label.isdigit() else next(free) for label in labels}

    def write(match: re.Match[str]) -> str:
        label, source, start = match["label"] or "", match.string, match.start()
        starts_line = source[start - 1 : start] in ("", "\n")
        if label in numbers:
            # The entities keep it from being read as a link.
            return (
                f"{match['space']}&#91;{numbers[label]}&#93;{'' if starts_line else match['colon']}"
            )
        attached = not (match["space"] or starts_line or source[start - 1] in "\"'(/^")
        if label.isdigit() and (attached or _CLAUSE_END.match(source, match.end())):
            return match["colon"]
        return match[0]

    return outside_fences(text, lambda prose: _USE.sub(write, prose))
