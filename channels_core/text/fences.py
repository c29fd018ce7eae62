"""Mending the fences that models misplace. One wrong fence turns all after it inside out."""

import re
from collections.abc import Callable

_FENCE = re.compile(r"(?P<before>[^`]*+)(?P<ticks>`{3,}+)(?P<info>[^`]*+)")
_MARGIN = re.compile(r"[ \t>*+\-\d.)]*")
_NAME = re.compile(r"[\w+#-]* *", re.ASCII)
_WIDE_SPACES = re.compile(r"^[ \t]*+[^\S\n]++(?=```)", re.MULTILINE)
_FENCED = re.compile(
    r"^[ \t>*+\-\d.)]*+(`{3,}+|~{3,}+)[^`\n]*+$(?:\n(?![ \t>]*+\1[`~]*+[ \t]*+$).*+)*+\n?.*",
    re.MULTILINE,
)
CODE_SPAN = r"(?<!`)(?P<ticks>`{1,3}+)[^\n]{1,500}?(?P=ticks)"


def outside_fences(text: str, change: Callable[[str], str]) -> str:
    """Pass each stretch of text between fenced blocks through `change`."""
    if "```" not in text and "~~~" not in text:
        return change(text)
    parts: list[str] = []
    position = 0
    for block in _FENCED.finditer(text):
        parts += change(text[position : block.start()]), block[0]
        position = block.end()
    return "".join([*parts, change(text[position:])])


def mend_fences(text: str) -> str:
    """Put each fence on a line of its own, and let a block of markdown hold other blocks."""
    if "```" not in text:
        return text
    lines = (text if text.isascii() else _WIDE_SPACES.sub("", text)).split("\n")
    ticked = ((at, line) for at, line in enumerate(lines) if "```" in line)
    fences = [(at, match) for at, line in ticked if (match := _FENCE.fullmatch(line))]
    opened: list[tuple[int, re.Match[str]]] = []
    nested = False
    for index, (at, fence) in enumerate(fences, 1):
        before, ticks, info = fence.groups()
        alone = _MARGIN.fullmatch(before)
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
            if not opened and _leaves_margin(lines[start + 1 : at], opener["before"]):
                lines[start], lines[at] = lines[start].lstrip(), lines[at].lstrip()
            if nested and not opened:
                for each in start, at:
                    lines[each] = lines[each].replace(ticks, f"{ticks}`")
    return "\n".join(lines)


def _leaves_margin(code: list[str], margin: str) -> bool:
    """Whether the fence is indented and its code is not, which would end the block at once."""
    return margin.isspace() and any(line[:1].strip() for line in code)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
