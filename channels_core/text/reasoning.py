"""Removing the reasoning that some models put in their answer, between tags."""

import re

from channels_core.text.fences import MARGIN

_NAMES = ("think", "thinking", "thought", "reasoning", "scratchpad")
_TAG = rf"</?(?:{'|'.join(_NAMES)})>"
_ANY_TAG = re.compile(_TAG, re.IGNORECASE | re.ASCII)
_TOKEN = re.compile(rf"{_TAG}|`{{1,16}}|~{{3,16}}|\n", re.IGNORECASE | re.ASCII)
_TAG_STARTS = frozenset(
    tag[:length]
    for name in _NAMES
    for tag in (f"<{name}", f"</{name}")
    for length in range(1, len(tag) + 1)
)
# An answer may speak of a tag. It is then inside a sentence, which goes on after it.
_IN_SENTENCE = re.compile(r"""(?:[^\W\d] |[\u3040-\u9fff]|(?<!\S)(?:["'“‘«(]|\*\*?))\Z""")
_GOES_ON = re.compile(r"""[.,;:!?"'”’»)*]+(?!\S)| [a-zà-ÿа-я]""")
# Between a tag and its closing one, only these show that they hold no reasoning.
_NAMED = re.compile(
    r""" (?:tag|block|token|element|marker)s?\b| ?(?:标签|タグ|태그)|["'”’»)*]+\s"""
    r"| ?(?:\.\.\.|…|and|or|[ye]|et|und|и) ?\Z"
)


def strip_reasoning(text: str) -> str:
    """Remove `<think>` and its like with what they hold, closed or not.

    A tag stays where it is code, or where a sentence speaks of it.
    """
    if not _ANY_TAG.search(text):
        return text
    return ReasoningFilter()._read(text, last=True)


class ReasoningFilter:
    """`strip_reasoning` for a stream.

    Some chat templates open the tag in the prompt, so that the answer holds only the closing one.
    All that precedes it is reasoning too, but a stream can't take back what it has passed on.
    """

    def __init__(self) -> None:
        self._shown: list[str] = []
        self._tail = ""  # may be the start of a token
        self._held: list[str] = []  # from a tag after a backtick, until it proves to be code or not
        self._awaited = ""  # the tag that ends the reasoning we are in
        self._doubted: list[str] = []  # from a tag inside a sentence, up to the next tag
        self._before = ""  # the last three characters on this line
        self._seen_tag = False
        self._spoke_of_tag = False
        self._ticks = ""  # the run that opened code on this line
        self._ticks_in_margin = False
        self._fence = ""
        self._in_margin = True

    def feed(self, delta: str) -> str:
        """What can be shown now."""
        return self._read(delta, last=False)

    def close(self) -> str:
        """What was held back and proved not to be reasoning."""
        return self._read("", last=True)

    def _read(self, delta: str, *, last: bool) -> str:
        text = self._tail + delta
        end = len(text) if last else _settled(text)
        self._tail = text[end:]
        self._scan(text[:end])
        while last and (self._held or self._doubted):
            if self._doubted:
                self._judge("")
            else:
                self._rescan()
        shown, self._shown = self._shown, []
        return "".join(shown)

    def _scan(self, text: str) -> None:
        position = 0
        for match in _TOKEN.finditer(text):
            self._text(text[position : match.start()])
            self._token(match[0])
            position = match.end()
        self._text(text[position:])

    def _text(self, text: str) -> None:
        if self._doubted:
            self._doubted.append(text)
        elif text and not self._awaited:
            (self._held or self._shown).append(text)
            self._before = (self._before + text[-3:])[-3:]
            self._in_margin = self._in_margin and bool(MARGIN.fullmatch(text))

    def _token(self, token: str) -> None:
        if self._doubted and token[0] == "<":
            self._judge(token)
        if self._doubted:
            self._doubted.append(token)
        elif self._awaited:
            if token.lower() == self._awaited:
                self._awaited = ""
        elif token == "\n":
            self._end_line()
        elif self._fence:
            if self._in_margin and token.startswith(self._fence):
                self._fence = ""
            self._text(token)
        elif token[0] == "<":
            self._tag(token)
        else:
            if token == self._ticks:
                self._shown += self._held
                self._held, self._ticks = [], ""
            elif not self._ticks and (token[0] == "`" or self._in_margin):
                self._ticks, self._ticks_in_margin = token, self._in_margin
            self._text(token)

    def _tag(self, tag: str) -> None:
        if self._ticks:
            self._held.append(tag)
        elif tag[1] == "/" and self._spoke_of_tag:
            self._text(tag)
        elif _IN_SENTENCE.search(self._before):
            self._doubted.append(tag)
        else:
            self._obey(tag)

    def _judge(self, next_tag: str) -> None:
        """Decide whether the doubted tag was spoken of, and read on from it."""
        tag, after = self._doubted[0], "".join(self._doubted[1:])
        self._doubted = []
        closed = next_tag.lower() == _closing(tag)
        if _NAMED.match(after) or (not closed and _GOES_ON.match(after)):
            self._spoke_of_tag = True
            self._text(tag)
        else:
            self._obey(tag)
        self._scan(after)

    def _obey(self, tag: str) -> None:
        if tag[1] != "/":
            self._awaited = _closing(tag)
        elif not self._seen_tag:
            self._shown.clear()
        self._seen_tag, self._before = True, ""

    def _end_line(self) -> None:
        if self._held:
            self._held.append("\n")
            self._rescan()
            return
        if len(self._ticks) >= 3 and self._ticks_in_margin:
            self._fence = self._ticks
        self._shown.append("\n")
        self._ticks, self._before, self._in_margin = "", "", True

    def _rescan(self) -> None:
        """The backtick was never closed, so the tag after it counts."""
        held, self._held, self._ticks = self._held, [], ""
        self._scan("".join(held))


def _closing(tag: str) -> str:
    return "</" + tag[1:].lower()


def _settled(text: str) -> int:
    """How much of the text reads the same whatever comes next."""
    if text.endswith(("`", "~")):
        run = len(text) - len(text.rstrip(text[-1]))
        return len(text) - run % 16
    start = text.rfind("<", -16)
    return start if start >= 0 and text[start:].lower() in _TAG_STARTS else len(text)
