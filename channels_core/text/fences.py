"""Mending the fences that models misplace. One wrong fence turns all after it inside out."""

import re

_FENCE = re.compile(r"(?P<before>[^`]*+)(?P<ticks>`{3,}+)(?P<info>[^`]*+)")
MARGIN = re.compile(r"[ \t>*+\-\d.)]*")
_NAME = re.compile(r"[\w+#-]* *", re.ASCII)


def mend_fences(text: str) -> str:
    """Put each fence on a line of its own, and let a block of markdown hold other blocks."""
    if "```" not in text:
        return text
    lines = text.split("\n")
    fences = [(at, match) for at, line in enumerate(lines) if (match := _FENCE.fullmatch(line))]
    opened: list[tuple[int, re.Match[str]]] = []
    nested = False
    for index, (at, fence) in enumerate(fences, 1):
        before, ticks, info = fence.groups()
        alone = MARGIN.fullmatch(before)
        closed_below = index < len(fences) and fences[index][1][0].strip() == ticks
        if not opened:
            # With no language, it may be backticks spoken of, and the next fence an opening one.
            opens = closed_below and (info.strip() or (len(fences) - index) % 2)
            if not alone and opens and _NAME.fullmatch(info):
                lines[at] = f"{before}\n{_indent(fences[index][1][0])}{ticks}{info}"
            elif not alone:
                continue
            opened, nested = [(at, fence)], False
        elif ticks != opened[0][1]["ticks"]:
            continue
        elif info.strip():
            if alone and opened[0][1]["info"].strip() in ("markdown", "md"):
                opened.append((at, fence))
                nested = True
        elif alone or not closed_below:
            start, opener = opened.pop()
            if not alone:
                lines[at] = f"{before}\n{_indent(opener[0])}{ticks}"
            if nested and not opened:
                for each in start, at:
                    lines[each] = lines[each].replace(ticks, f"{ticks}`")
    return "\n".join(lines)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
